"""The shipped models on a real feed's mix, on other people's news, and on altered text."""

from dataclasses import replace

import numpy as np

from benchmarks.common import arguments, dataset, points, score, show
from newstag import shipped
from newstag.evidence import Words, find_evidence
from newstag.features.stories import Stories
from newstag.labels import DEAL_LABELS, GENERAL
from newstag.tagger import Tagger


def altered(data, change):
    pairs = [change(row, *pair) for row, pair in enumerate(data.stories.pairs())]
    return replace(data, stories=Stories.clean(*map(list, zip(*pairs, strict=True))))


def measure(model, data):
    test, feed = dataset(data, "news/test"), dataset(data, "news/feed-test")
    on_test, on_feed = score(model, test), score(model, feed)
    deals, general = on_feed.pooled(DEAL_LABELS), on_feed.labels.index(GENERAL)
    alarms = (on_feed.truth == general) & ~on_feed.right
    missed = (on_feed.truth != general) & (on_feed.predicted == general)
    rows = np.flatnonzero([bool(rest) for rest in test.stories.rests])
    both = test.take(rows)
    filler = " ".join(
        r for r, label in zip(feed.stories.rests, feed.labels, strict=True) if label == GENERAL
    )
    changes = {
        "headline alone": lambda _, lead, rest: (lead, ""),
        "synopsis alone": lambda _, lead, rest: ("", rest),
        "3,000 more characters": lambda n, lead, rest: (lead, f"{rest} {filler[300 * n :][:3000]}"),
    }
    return {
        "test: accuracy": points(on_test.accuracy),
        "test: calibration error": points(on_test.calibration_error()),
        "test, upper case": points(
            score(model, altered(test, lambda _, *p: [t.upper() for t in p])).accuracy
        ),
        "test, lower case": points(
            score(model, altered(test, lambda _, *p: [t.lower() for t in p])).accuracy
        ),
        f"the {len(both):,} test stories with both parts": points(on_test.take(rows).accuracy),
        **{
            f"the same, {name}": points(score(model, altered(both, how)).accuracy)
            for name, how in changes.items()
        },
        "feed-test: deal precision / recall / F1": " / ".join(
            points(deals[k]) for k in ("precision", "recall", "f1")
        ),
        "feed-test: calibration error": points(on_feed.calibration_error()),
        "feed-test: false alarms per 1,000": f"{1000 * alarms.mean():.1f}",
        "feed-test: missed deals per 1,000": f"{1000 * missed.mean():.1f}",
        "reuters-1987: M and A F1": points(
            score(model, dataset(data, "news/reuters-1987")).pooled(["m_and_a"])["f1"]
        ),
        "confidence lost without the top 3 words / 3 at random": faithfulness(model, test),
    }


def faithfulness(model, test, count=200):
    """On the first deals of the test set."""
    model, random = Tagger(model).model, np.random.default_rng(0)
    stories = test.stories.take(
        [r for r, label in enumerate(test.labels) if label != GENERAL][:count]
    )
    by_class, deciders = model.decide(stories)
    before = by_class @ model.classes.membership
    evidence = find_evidence(model, stories, before.argmax(1), deciders)
    words, falls = [Words(*pair) for pair in stories.pairs()], []
    top = [[word["text"].lower() for word in story[:3]] for story in evidence]
    for cuts in (top, [random.permutation(list(each.written))[:3] for each in words]):
        pairs = [each.without(*cut) for each, cut in zip(words, cuts, strict=True)]
        after = (
            model.probabilities(Stories.of(*zip(*pairs, strict=True))) @ model.classes.membership
        )
        falls.append(points((before - after)[np.arange(count), before.argmax(1)].mean()))
    return " / ".join(falls)


def main():
    args = arguments(__doc__)
    columns = [measure(model, args.data) for model in shipped.MODEL_NAMES]
    show(
        "Robustness",
        ["", *shipped.MODEL_NAMES],
        [[k, *(c[k] for c in columns)] for k in columns[0]],
    )


if __name__ == "__main__":
    main()
