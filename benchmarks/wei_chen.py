"""Wei and Chen (2018): tables 2 and 3 and figure 2; and the CNN against Kim's (2014) figures."""

from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np

from benchmarks.common import arguments, dataset, points, remembered, score, show
from newstag.architectures.vocabulary import WordVectors
from newstag.training.plan import Plan
from newstag.training.trainer import train

TARGETS = ("yelp-binary", "yelp-full")
SIZES = (21, 210, 2_100, 21_000, None)
SEEDS = {21: 5, 210: 5, 2_100: 1, 21_000: 1, None: 1}
PAPER = {  # Table 3, at 0.005%, 0.05%, 0.5%, 5% and 100%.
    "yelp-binary": (86.4, 89.1, 91.7, 93.1, 93.1),
    "yelp-full": (35.7, 39.1, 47.6, 50.6, 51.3),
}
SOURCES = {"paper": {}, "source": {"preset": "source"}}  # Settings of the CNN trained on Amazon.
METHODS = {  # The architecture, its settings, and its source.
    "transfer, L1": ("transfer-svm", {}, "source"),
    "transfer, L2": ("transfer-svm", {"penalty": "l2"}, "source"),
    "transfer, L1, from the paper's settings": ("transfer-svm", {}, "paper"),
    "glove-svm": ("glove-svm", {}, ""),
    "cnn": ("cnn", {}, ""),
}


def subset(data, size, seed):
    """A random draw with the classes as even as the size allows."""
    if size is None:
        return data
    order, labels = np.random.default_rng(seed).permutation(len(data)), np.array(data.labels)
    in_turn = zip_longest(*(order[labels[order] == label] for label in np.unique(labels)))
    return data.take([row for row in chain.from_iterable(in_turn) if row is not None][:size])


def run(args, name, arch, settings=None, source="", size=None, seed=0):
    """The test accuracy of one training run."""
    settings = settings or {}
    key = "-".join(map(str, [Path(name).name, arch, *settings.values(), source, size, seed]))
    amazon_cnn = args.work / f"amazon-cnn-{source}"
    folder = amazon_cnn if "amazon" in name else args.work / "wei-chen"

    def measure():
        plan = Plan(arch, settings, seed=seed, force=True)
        if arch == "transfer-svm":
            plan.sources = [amazon_cnn]
        else:
            plan.vectors = args.data / "glove/glove.6B.50d.txt.gz"
        train(subset(dataset(args.data, f"{name}.train"), size, seed), folder, plan)
        return {"accuracy": score(folder, dataset(args.data, f"{name}.test")).accuracy}

    return remembered(args.work, key, measure)["accuracy"]


def plot(curves, sizes, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(1, 2, figsize=(9, 3.9), layout="constrained")
    for axis, target in zip(axes, TARGETS, strict=True):
        for method, accuracies in curves[target].items():
            axis.semilogx(sizes[target], 100 * np.array(accuracies), "o-", label=method)
        axis.set(title=target, xlabel="labels", ylabel="test accuracy, %")
        axis.grid(alpha=0.3)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=110)


def main():
    args = arguments(__doc__, plot={"default": "docs/images/wei-chen.png"})
    rows = [
        [source, points(run(args, "reviews/amazon-binary", "cnn", settings, source))]
        for source, settings in SOURCES.items()
    ]
    show("The source CNN on Amazon", ["settings", "accuracy"], rows)
    curves = {target: {} for target in TARGETS}
    for method, how in METHODS.items():
        for target in TARGETS:
            name = f"reviews/{target}"
            curves[target][method] = [
                mean(run(args, name, *how, size, seed) for seed in range(SEEDS[size]))
                for size in SIZES
            ]
    for target in TARGETS:
        rows = [[method, *map(points, curve)] for method, curve in curves[target].items()]
        rows.append(["the paper's transfer", *PAPER[target]])
        show(f"Table 3: {target}", ["labels", *(size or "all" for size in SIZES)], rows)
    rows = [
        [target, points(curves[target]["glove-svm"][-1])]
        + [points(run(args, f"reviews/{target}", "glove-svm", {"kernel": "rbf"}))]
        for target in TARGETS
    ]
    show("Table 2", ["", "linear", "RBF, on 5,000 rows"], rows)
    rows = [
        [name, *(points(run(args, f"topics/{name}", "cnn", each)) for each in SOURCES.values())]
        for name in ("sst2", "trec")
    ]
    show("Kim's sets", ["", *SOURCES], rows)
    sizes = {t: [*SIZES[:-1], len(dataset(args.data, f"reviews/{t}.train"))] for t in TARGETS}
    plot(curves, sizes, args.plot)


if __name__ == "__main__":
    with patch.object(WordVectors, "load", cache(WordVectors.load)):  # Read GloVe once.
        main()
