"""`train`, from Python: checks all that it can before the long work, then writes the bundle."""

import tempfile
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from newstag.architectures import open_model
from newstag.architectures.base import Job
from newstag.architectures.cascade import CascadeSettings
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
from newstag.training.plan import EXTRACTOR, Plan
from newstag.training.preparing import choose_classes, examples_of, split


def train(data: Dataset, folder: Path, plan: Plan, progress: Progress | None = None) -> Bundle:
    progress = progress or Progress()
    plan.check()
    if plan.device == "cuda":
        from newstag.networks.loop import pick_device

        pick_device(plan.device)
    if plan.arch == EXTRACTOR:
        data, plan = data.with_deals(), replace(plan, dev=plan.dev and plan.dev.with_deals())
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
        if isinstance(settings, CascadeSettings) and sources:  # So that the card names them.
            settings = replace(settings, stages=",".join(model.bundle.name for model in sources))
        classes = choose_classes(data, plan, sources, progress)
        job = Job(
            scratch,
            classes,
            *split(data, classes, plan, progress),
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
            choose_and_fit(job, plan, about, examples_of(data, classes))
    return Bundle(folder)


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
