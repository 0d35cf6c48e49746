"""`train` with no options on other tasks, beside its peers; and adapting `default` to a feed."""

import numpy as np

from benchmarks.common import arguments, cpu_seconds, dataset, points, remembered, score, show
from benchmarks.peers import few_labels
from newstag.dataset import Dataset
from newstag.training.plan import Plan
from newstag.training.trainer import train

RUNS = [
    ("finance-tweets", 200),
    ("finance-tweets", 1_000),
    ("finance-tweets", None),
    ("sst2", 200),
    ("trec", 200),
]
PEERS = {
    "fastText": few_labels.fasttext,
    "TF-IDF, linear SVM": few_labels.tfidf,
    "frozen MiniLM": few_labels.frozen_minilm,
    "SetFit's recipe": few_labels.setfit,
}
ADAPTING_ROWS = 300


def measure(args, method, task, size):
    data, test = (dataset(args.data, f"topics/{task}.{part}") for part in ("train", "test"))
    data, folder = data.take(range(size or len(data))), args.work / "own-labels"
    if method == "newstag train":
        trained = []
        seconds = cpu_seconds(lambda: trained.append(train(data, folder, Plan(force=True))))
        known = test.only_labels(data.labels)  # A label that it never saw counts as wrong.
        accuracy = score(folder, known).right.sum() / len(test)
        return {
            "accuracy": accuracy,
            "seconds": seconds,
            "chose": trained[0].manifest["training"]["chose"],
        }
    predictors = []
    seconds = cpu_seconds(lambda: predictors.append(PEERS[method](data.stories.leads, data.labels)))
    return {
        "accuracy": np.mean(np.array(predictors[0](test.stories.leads)) == test.labels),
        "seconds": seconds,
    }


def cell(args, method, task, size):
    if "SetFit" in method and (task, size) not in RUNS[:2]:  # It is slow, and meant for few labels.
        return ""
    key = f"own-{method.split()[0]}-{task}-{size}"
    result = remembered(args.work, key, lambda: measure(args, method, task, size))
    chose = f", {result['chose']}" if "chose" in result else ""
    return f"{points(result['accuracy'])} ({result['seconds']:.0f} s{chose})"


def adapt(args):
    reuters, test = dataset(args.data, "news/reuters-1987"), dataset(args.data, "news/test")
    rest = Dataset.of(reuters.records[ADAPTING_ROWS:])
    folder = args.work / "adapted"
    train(reuters.take(range(ADAPTING_ROWS)), folder, Plan(sources=["default"], force=True))
    rows = [
        [name, int((~score(model, rest).right).sum()), points(score(model, test).accuracy)]
        for name, model in (("default", "default"), ("adapted", folder))
    ]
    show("Adapting", ["", f"errors on the other {len(rest):,} rows", "accuracy on news/test"], rows)


def main():
    args = arguments(__doc__, only={"choices": ["tasks", "adapting"]})
    if args.only != "adapting":
        rows = [[m, *(cell(args, m, *run) for run in RUNS)] for m in ("newstag train", *PEERS)]
        show(
            "Accuracy (CPU seconds of training)",
            ["", *(f"{t}, {n or 'all'}" for t, n in RUNS)],
            rows,
        )
    if args.only != "tasks":
        adapt(args)


if __name__ == "__main__":
    main()
