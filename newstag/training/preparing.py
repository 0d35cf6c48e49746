"""From a dataset to the classes and examples of a job, saying what was left out or is new."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from newstag.architectures.base import Classes, Examples, Model
from newstag.architectures.correction import widened
from newstag.architectures.splits import hold_out, story_keys
from newstag.bundle import Bundle
from newstag.dataset import Dataset
from newstag.errors import NewstagError, UsageError
from newstag.progress import Progress
from newstag.training.plan import EXTRACTOR, Plan, trainable

MOST_LABELS = 500


def _listed(labels: Sequence[str]) -> str:
    return ", ".join(f"'{label}'" for label in labels[:10])


def choose_classes(
    data: Dataset, plan: Plan, sources: Sequence[Model], progress: Progress
) -> Classes:
    counts = Counter(data.labels)
    known = sources[0].classes.labels if plan.arch == "correction" else []
    if len(counts) < 2 and not known and plan.arch != EXTRACTOR:
        raise NewstagError(
            f"Every row has the label '{data.labels[0]}'. Training needs at least two labels."
        )
    if len(counts) > MOST_LABELS:
        raise NewstagError(
            f"The data has {len(counts):,} different labels, and the limit is {MOST_LABELS}. "
            "Check that --label-field names the right field."
        )
    new = [label for label in counts if label not in known]
    if single := [label for label in new if counts[label] == 1]:
        progress.warn(
            f"Only one example of {_listed(single)}: it is learned, but cannot be validated."
        )
    if known:
        if new:
            progress.warn(f"Adding {_listed(new)} to the labels {_listed(known)}.")
        return widened(sources[0].classes, data.labels)
    return _by_event(data, plan) or Classes({label: label for label in counts})


def _by_event(data: Dataset, plan: Plan) -> Classes | None:
    """Events, where the data has them and everything else in the run knows the same ones."""
    events = data.events()
    if not events or len(set(events)) == len(set(data.labels)):
        return None
    classes = Classes(dict(zip(events, data.labels, strict=True)))
    others = [*(plan.sources if plan.arch == "cascade" else ()), *filter(None, [plan.teacher])]
    agreed = all(Bundle.open(m).manifest.get("classes") == classes.label_of for m in others)
    dev_events = plan.dev.only_labels(data.labels).events() if plan.dev else events
    return classes if agreed and dev_events and set(dev_events) <= set(events) else None


def examples_of(data: Dataset, classes: Classes) -> Examples:
    """A row with no event gets an equal share of each of its label's."""
    events = data.events() or []
    if list(map(classes.label_of.get, events)) == data.labels:
        return Examples(data.stories, np.eye(len(classes))[list(map(classes.names.index, events))])
    shares = (classes.membership / classes.membership.sum(0)).T
    return Examples(data.stories, shares[list(map(classes.labels.index, data.labels))])


def split(
    data: Dataset, classes: Classes, plan: Plan, progress: Progress
) -> tuple[Examples, Examples | None]:
    examples = examples_of(data, classes)
    # A cascade of finished models learns only from its dev rows, which they must not have seen.
    only_tunes = plan.arch == "cascade" and plan.sources
    if only_tunes:
        _refuse_seen(plan.dev or data, plan)
    if plan.dev:
        dev, trained = plan.dev.only_labels(classes.labels), set(story_keys(data.stories))
        if seen := [
            row
            for row, key in enumerate(story_keys(dev.stories))
            if key in trained and not only_tunes
        ]:
            dev = dev.without(seen, "also in the training data")
        if not dev:
            raise NewstagError(f"--dev has no usable row. {dev.describe_left_out()}")
        if dev.left_out:
            progress.warn(f"--dev: {dev.describe_left_out()}")
        return examples, examples_of(dev, classes)
    if only_tunes:
        return examples, examples
    if plan.arch and getattr(trainable(plan.arch), "cross_validates", True):
        return examples, None
    rows, dev_rows = hold_out(data.stories, examples.targets.argmax(1).tolist(), plan.seed)
    return examples.take(rows), examples.take(dev_rows) if dev_rows else None


def _refuse_seen(data: Dataset, plan: Plan) -> None:
    digest = data.digest()
    for stage in plan.sources:
        if Bundle.open(stage).manifest["training"].get("data digest") == digest:
            raise UsageError(
                f"{stage} was trained on these rows, so they cannot choose the cascade's "
                "thresholds. Give other rows with --dev."
            )
