"""Hui (2020): tables 5 to 9, with RNN-Plus's ablations, and what each model costs."""

import time
from functools import cache
from statistics import mean, stdev
from unittest.mock import patch

import numpy as np

from benchmarks.common import arguments, cpu_seconds, dataset, points, remembered, score, show
from benchmarks.timing import NEWSTAG, timed, write_feed
from newstag.architectures import use
from newstag.architectures.vocabulary import WordVectors
from newstag.dataset import Dataset
from newstag.training.plan import Plan
from newstag.training.trainer import train

PAPER_COUNTS = {"fundraising": 2885, "m_and_a": 522, "general": 2925}
LABELS = ("general", "fundraising", "m_and_a")
PAPER = {"preset": "paper"}
MODELS = {  # The architecture, its settings, and the paper's accuracy.
    "RNN-Plus": ("rnn-plus", PAPER, 91.8),
    "no context branch": ("rnn-plus", PAPER | {"context_units": 0}, ""),
    "character embeddings": ("rnn-plus", PAPER | {"characters": True}, ""),
    "USE+Dense": ("use-dense", {}, 84.6),
    "USE+Attention": ("use-attention", {}, 83.3),
    "ELMo+Dense": ("elmo-dense", {}, 81.5),
}


class EmbeddingMemo:
    """Embeds each text once for all runs, and charges every run what its texts cost then."""

    def __init__(self):
        self.embed, self.known, self.saved_seconds = use.embed_texts, {}, 0.0

    def __call__(self, encoder, texts):
        self.saved_seconds += sum(self.known[text][1] for text in texts if text in self.known)
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            started = time.process_time()
            vectors = self.embed(encoder, new)
            rate = (time.process_time() - started) / sum(map(len, new))
            self.known |= {t: (v, rate * len(t)) for t, v in zip(new, vectors, strict=True)}
        return np.array([self.known[text][0] for text in texts])


def three_labels(data):
    """The paper has no events."""
    return Dataset.of({**record, "event": None} for record in data.records)


def paper_sized(data):
    order = np.random.default_rng(0).permutation(len(data))
    labels = np.array(data.labels)[order]
    return data.take(row for k, count in PAPER_COUNTS.items() for row in order[labels == k][:count])


def run(args, memo, name, data, seed):
    arch, settings, _ = MODELS[name]
    folder = args.work / f"hui-{name.replace(' ', '-')}"

    def measure():
        plan = Plan(
            arch, settings, three_labels(dataset(args.data, "news/dev")), seed=seed, force=True
        )
        plan.vectors = args.data / "glove/glove.6B.50d.txt.gz" if arch == "rnn-plus" else None
        plan.encoder = args.elmo if arch == "elmo-dense" else None
        memo.saved_seconds = 0.0
        seconds = cpu_seconds(lambda: train(data, folder, plan)) + memo.saved_seconds
        found = score(folder, dataset(args.data, "news/test"))
        return {"accuracy": found.accuracy, "seconds": seconds} | {
            k: found.pooled([k]) for k in LABELS
        }

    return remembered(args.work, f"{folder.name}-{len(data)}-{seed}", measure)


def spread(runs):
    accuracies = [each["accuracy"] for each in runs]
    return points(mean(accuracies)) + (f" ± {points(stdev(accuracies))}" if len(runs) > 1 else "")


def main():
    args = arguments(
        __doc__,
        elmo={"help": "a folder with ELMo's released weights"},
        seeds={"type": int, "default": 1, "help": "on all rows; the small runs have three"},
        costs={"action": "store_true", "help": "time tagging too; needs an idle machine"},
    )
    names = [name for name in MODELS if args.elmo or "ELMo" not in name]
    whole, memo = three_labels(dataset(args.data, "news/train")), EmbeddingMemo()
    with (
        patch.object(use, "embed_texts", memo),
        patch.object(WordVectors, "load", cache(WordVectors.load)),
    ):
        small, large = (
            {name: [run(args, memo, name, data, seed) for seed in range(seeds)] for name in names}
            for data, seeds in ((paper_sized(whole), 3), (whole, args.seeds))
        )
    rows = [
        [name, MODELS[name][2], spread(small[name]), spread(large[name])]
        + [f"{mean(each['seconds'] for each in runs[name]):,.0f}" for runs in (small, large)]
        for name in names
    ]
    show("Table 5", ["", "paper", "6,332 rows", "all rows", "CPU s, 6,332", "CPU s, all"], rows)
    rows = [
        [name, size]
        + [
            " / ".join(
                points(mean(each[k][m] for each in runs[name]))
                for m in ("precision", "recall", "f1")
            )
            for k in LABELS
        ]
        for name in names
        if MODELS[name][2]
        for size, runs in (("6,332", small), ("all", large))
    ]
    show("Tables 6 to 9: precision / recall / F1", ["", "rows", *LABELS], rows)
    if args.costs:
        rows, test = [], dataset(args.data, "news/test").records
        for name in names:
            records = test * 20 if MODELS[name][0] == "rnn-plus" else test[:600]
            feed = write_feed(args.work / f"hui-{len(records)}.jsonl", records)
            timing = timed(
                [*NEWSTAG, "tag", feed, "-m", args.work / f"hui-{name.replace(' ', '-')}"]
            )
            rows.append([name, f"{len(records) / timing.seconds:,.0f}", timing.megabytes])
        show("Tagging", ["", "records a second", "peak MB"], rows)


if __name__ == "__main__":
    main()
