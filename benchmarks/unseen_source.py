"""Accuracy on one publisher's stories, with and without that publisher in training.

Retraining the transformer twice takes too long, so this uses the cheap stages, without a teacher.
"""

from functools import partial

from benchmarks.common import arguments, points, remembered, score, show
from newstag.dataset import Dataset
from newstag.training.plan import Plan
from newstag.training.trainer import train
from recipes.corpus import read, training_records

SETTINGS = {"stages": "ngram,rnn-plus", "rnn-plus.epochs": 3, "rnn-plus.batch_size": 128}


def main():
    args = arguments(__doc__, source={"default": "business-press"})
    records = training_records(args.data)
    dev = read(args.data, "news/dev") + read(args.data, "news/feed-dev")
    theirs = {
        name: Dataset.of(r for r in read(args.data, f"news/{name}") if r["source"] == args.source)
        for name in ("test", "feed-test")
    }

    def measure(left_out):
        kept, kept_dev = (
            Dataset.of(r for r in rs if r.get("source", "") != left_out) for rs in (records, dev)
        )
        glove = args.data / "glove/glove.6B.50d.txt.gz"
        train(
            kept,
            args.work / "unseen",
            Plan("cascade", SETTINGS, kept_dev, vectors=glove, force=True),
        )
        return {name: score(args.work / "unseen", data).accuracy for name, data in theirs.items()}

    rows = []
    for title, left_out in (("in training", None), ("left out", args.source)):
        result = remembered(
            args.work, f"unseen-{left_out}-{args.source}", partial(measure, left_out)
        )
        rows.append([title, *map(points, result.values())])
    show(args.source, ["", *(f"{name}, {len(data):,} rows" for name, data in theirs.items())], rows)


if __name__ == "__main__":
    main()
