"""`train`, from Python: checks all that it can before the long work, then writes the bundle."""

import tempfile
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from newstag.architectures import open_model
from newstag.architectures.base import Classes, Examples, Job
from newstag.architectures.correction import widened
from newstag.architectures.english import freeze_english
from newstag.architectures.splits import hold_out
from newstag.architectures.vocabulary import WordVectors
from newstag.bundle import Bundle, writing
from newstag.dataset import Dataset
from newstag.errors import NewstagError
from newstag.features.featurizer import count_words
from newstag.progress import Progress
from newstag.training.choosing import choose_and_fit
from newstag.training.enrich import taught
from newstag.training.fitting import finish, fit_model, refit_model
from newstag.training.plan import EXTRACTOR, Plan, trainable

MOST_LABELS = 500


def train(data: Dataset, folder: Path, plan: Plan, progress: Progress | None = None) -> Bundle:
    progress = progress or Progress()
    plan.check()
    if plan.arch == EXTRACTOR:
        data, plan = (
            data.with_deals(),
            replace(plan, dev=plan.dev.with_deals() if plan.dev else None),
        )
        if not data:
            raise NewstagError(
                f"--arch {EXTRACTOR} needs rows with a `deal` object, and found none."
            )
    about = {
        "command": plan.command,
        "rows": dict(Counter(data.labels)),
        "data digest": data.digest(),
    }
    if data.left_out:
        about["left out"] = data.describe_left_out()
    with writing(folder, plan.force) as scratch, tempfile.TemporaryDirectory() as tables:
        settings, part_settings = plan.parsed_settings()
        sources = [open_model(Bundle.open(source), plan.device) for source in plan.sources]
        adapted = sources[0].classes if plan.arch == "correction" else None
        if plan.arch != EXTRACTOR:
            _check_labels(data, adapted, progress)
        classes = widened(adapted, data.labels) if adapted else _classes(data, plan)
        job = Job(
            scratch,
            classes,
            *_split(data, classes, plan, progress),
            settings,
            seed=plan.seed,
            device=plan.device,
            vectors=plan.vectors,
            encoder=plan.encoder,
            english=_english(data, plan, Path(tables)),
            sources=sources,
            progress=progress,
            part_settings=part_settings,
        )
        if plan.teacher and plan.unlabelled is not None:
            teacher = open_model(Bundle.open(plan.teacher), plan.device)
            pupils = taught(teacher, plan.unlabelled, job)
            about["teacher"] = f"{teacher.bundle.name}, which labelled {len(pupils):,} more rows"
            job = replace(job, train=job.train + pupils)
        if plan.arch == EXTRACTOR:
            _fit_extractor(data, plan, job, about)
        elif plan.arch:
            (refit_model if plan.refit else fit_model)(plan.arch, job, about)
        else:
            choose_and_fit(job, plan, about, _examples(data, classes))
    return Bundle(folder)


def _check_labels(data: Dataset, adapted: Classes | None, progress: Progress) -> None:
    counts = Counter(data.labels)
    if len(counts) < 2 and not adapted:
        raise NewstagError(
            f"Every row has the label '{data.labels[0]}'. Training needs at least two labels."
        )
    if len(counts) > MOST_LABELS:
        raise NewstagError(
            f"The data has {len(counts):,} different labels, and the limit is {MOST_LABELS}. "
            "Check that --label-field names the right field."
        )
    known = adapted.labels if adapted else []
    if single := [label for label, rows in counts.items() if rows == 1 and label not in known]:
        names = ", ".join(f"'{label}'" for label in single[:10])
        progress.warn(f"Only one example of {names}: it is learned, but cannot be validated.")


def _classes(data: Dataset, plan: Plan) -> Classes:
    """Events, where the data has them and everything else in the run knows the same ones."""
    events = data.events()
    if events and len(set(events)) > len(set(data.labels)):
        by_event = Classes(dict(zip(events, data.labels, strict=True)))
        others = [*(plan.sources if plan.arch == "cascade" else ()), *filter(None, [plan.teacher])]
        agreed = all(
            Bundle.open(model).manifest.get("classes") == by_event.label_of for model in others
        )
        dev_events = plan.dev.only_labels(data.labels).events() if plan.dev else events
        if agreed and dev_events and set(dev_events) <= set(events):
            return by_event
    return Classes({label: label for label in data.labels})


def _examples(data: Dataset, classes: Classes) -> Examples:
    """A row with no event gets an equal share of each of its label's."""
    events = data.events()
    if events and all(
        classes.label_of.get(e) == l for e, l in zip(events, data.labels, strict=True)
    ):  # noqa: E741
        return Examples(
            data.stories, np.eye(len(classes))[[classes.names.index(e) for e in events]]
        )
    shares = (classes.membership / classes.membership.sum(0)).T
    return Examples(data.stories, shares[[classes.labels.index(label) for label in data.labels]])


def _split(
    data: Dataset, classes: Classes, plan: Plan, progress: Progress
) -> tuple[Examples, Examples | None]:
    examples = _examples(data, classes)
    if plan.dev:
        dev = replace(plan.dev, left_out=Counter()).only_labels(classes.labels)
        if not dev:
            raise NewstagError("No row of --dev has one of the training data's labels.")
        if dev.left_out:
            progress.warn(f"--dev: {dev.describe_left_out()}")
        return examples, _examples(dev, classes)
    if plan.arch and getattr(trainable(plan.arch), "cross_validates", True):
        return examples, None
    rows, dev_rows = hold_out(data.stories, examples.targets.argmax(1).tolist(), plan.seed)
    return examples.take(rows), examples.take(dev_rows) if dev_rows else None


def _english(data: Dataset, plan: Plan, folder: Path) -> Bundle | None:
    if not (plan.dictionary or plan.pos_tagger):
        return None
    candidates = [*WordVectors.load(plan.vectors).words, *count_words(data.stories, 1000)]
    return freeze_english(folder, candidates, plan.dictionary, plan.pos_tagger)


def _fit_extractor(data: Dataset, plan: Plan, job: Job, about: dict[str, Any]) -> None:
    from newstag.deals.extractor import Extractor, LabelledDeals

    def labelled(rows: Dataset) -> LabelledDeals:
        return LabelledDeals(rows.stories, rows.labels, list(filter(None, rows.deals())))

    dev, about = plan.dev, about | {"seed": plan.seed}
    if not dev:
        data, dev = map(data.take, hold_out(data.stories, data.labels, plan.seed))
    facts = Extractor.fit(job, labelled(data), labelled(dev) if dev else None)
    finish(job.folder, {"architecture": EXTRACTOR, "settings": asdict(job.settings)}, about | facts)
