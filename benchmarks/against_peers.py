"""The shipped models against their peers: accuracy, and whole-process speed in one run."""

import subprocess
import sys
from statistics import median_high

import numpy as np
import orjson

from benchmarks.common import arguments, machine, points, show
from benchmarks.timing import NEWSTAG, feed_records, timed, write_feed
from newstag.evaluation.metrics import Predictions
from newstag.labels import DEAL_LABELS
from recipes.corpus import read

LABELS = ["fundraising", "general", "m_and_a"]
LIGHT, MINILM = ([sys.executable, "-m", f"benchmarks.peers.{m}"] for m in ("light", "minilm"))
FEED_SIZES = {  # Large enough that starting up is a small part of each run.
    "default": 100_000,
    "fast": 1_000_000,
    "rnn-plus": 200_000,
    "fastText": 1_000_000,
    "TF-IDF, linear SVM": 200_000,
    "MiniLM, fine-tuned": 20_000,
    "NLTK and pyenchant alone": 20_000,
}
# The short runs are repeated, and alternate so that a drift in the machine's speed hits both alike.
IN_TURN = [*FEED_SIZES, *["fast", "fastText"] * 6]
RATIOS = (
    ("default", "MiniLM, fine-tuned"),
    ("fast", "fastText"),
    ("rnn-plus", "NLTK and pyenchant alone"),
)


def commands(args):
    """By name, a function from a feed to the command that tags it. Trains the peers if need be."""
    corpus, work = args.data / "news/train.jsonl.gz", args.work
    for peer in ("fasttext", "tfidf", "minilm"):
        if not (work / peer).exists():
            trainer = [*MINILM, "train"] if peer == "minilm" else [*LIGHT, "train", peer]
            subprocess.run([*trainer, corpus, work / peer], check=True)
    trial = write_feed(work / "feed-64.jsonl", feed_records(args.data, 64))
    precision = min(
        ("float32", "bfloat16"), key=lambda p: timed([*MINILM, "tag", work / "minilm", trial, p])
    )
    print(f"{machine()}. MiniLM is faster in {precision}.")
    ours = {
        m: lambda feed, m=m: [*NEWSTAG, "tag", "-m", m, feed]
        for m in ("default", "fast", "rnn-plus")
    }
    return ours | {
        "fastText": lambda feed: [*LIGHT, "tag", "fasttext", work / "fasttext", feed],
        "TF-IDF, linear SVM": lambda feed: [*LIGHT, "tag", "tfidf", work / "tfidf", feed],
        "MiniLM, fine-tuned": lambda feed: [*MINILM, "tag", work / "minilm", feed, precision],
        "NLTK and pyenchant alone": lambda feed: [
            *LIGHT,
            "tag",
            "nltk",
            args.data / "nltk_data",
            feed,
        ],
    }


def scored(path):
    """The rows of news/test, then of news/feed-test. A refusal counts as `general`."""
    records = list(map(orjson.loads, path.read_bytes().splitlines()))
    said = [(r.get("peer") or r["newstag"]).get("label", "general") for r in records]
    scores = np.eye(len(LABELS))[[LABELS.index(label) for label in said]]
    return Predictions(LABELS, scores, np.array([LABELS.index(r["label"]) for r in records]))


def plot(accuracy, speed, path):
    from matplotlib import pyplot

    figure, axis = pyplot.subplots(figsize=(7, 3.6), layout="constrained")
    for name in accuracy:
        ours, at = name in ("default", "fast", "rnn-plus"), (speed[name], 100 * accuracy[name])
        axis.scatter(*at, s=70, color="#0072b2" if ours else "#888888", zorder=3)
        label = f"newstag {name}" if ours else name
        axis.annotate(
            label,
            at,
            (0, 9),
            textcoords="offset points",
            ha="center",
            weight="bold" if ours else None,
        )
    axis.set(
        xscale="log",
        xlabel="records a second, whole process (log scale)",
        ylabel="test accuracy, %",
    )
    axis.margins(0.13, 0.2)
    axis.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def main():
    args = arguments(__doc__, plot={"default": "docs/images/accuracy-speed.png"})
    test, feed_test = read(args.data, "news/test"), read(args.data, "news/feed-test")
    both, output = (
        write_feed(args.work / "tests.jsonl", test + feed_test),
        args.work / "tagged.jsonl",
    )
    tag, accuracy, speed, rows = commands(args), {}, {}, []
    timings = {name: [] for name in FEED_SIZES}
    for name in IN_TURN:
        size = FEED_SIZES[name]
        feed = write_feed(args.work / f"feed-{size}.jsonl", feed_records(args.data, size))
        timings[name].append(timed(tag[name](feed)))
    for name, size in FEED_SIZES.items():
        timing = median_high(timings[name])
        speed[name], quality = size / timing.seconds, ["", ""]
        if "NLTK" not in name:
            timed(tag[name](both), output)
            found = scored(output)
            accuracy[name] = found.take(slice(len(test))).accuracy
            quality = [
                points(accuracy[name]),
                points(found.take(slice(len(test), None)).pooled(DEAL_LABELS)["f1"]),
            ]
        rows.append([name, *quality, f"{speed[name]:,.0f}", f"{size:,}", timing.megabytes])
    show(
        "Against the peers",
        ["", "accuracy", "deal F1", "records a second", "timed on", "peak MB"],
        rows,
    )

    ten = write_feed(args.work / "feed-10.jsonl", feed_records(args.data, 10))
    dense = write_feed(
        args.work / "test-10000.jsonl", feed_records(args.data, 10_000, ["news/test"])
    )
    rows = [
        [
            name,
            f"{speed[name] / speed[peer]:.1f} times {peer}",
            f"{10_000 / timed(tag[name](dense)).seconds:,.0f}",
            f"{timed(tag[name](ten), repeats=5).seconds:.2f}",
        ]
        for name, peer in RATIOS
    ]
    show("Speed", ["", "on the feed", "records a second on news/test", "ten records, s"], rows)
    print(f"\nnewstag --help: {timed([*NEWSTAG, '--help'], repeats=9).seconds:.2f} s")
    plot(accuracy, speed, args.plot)


if __name__ == "__main__":
    main()
