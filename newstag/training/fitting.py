"""Fits one architecture, then calibrates and measures the model as it was saved."""

import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from newstag.architectures import architecture, open_model
from newstag.architectures.base import Job, Model
from newstag.architectures.calibration import Calibration
from newstag.architectures.english import English
from newstag.bundle import Bundle, seal
from newstag.features.language import keep_english
from newstag.training.card import write_card
from newstag.training.enrich import augmented

_MOST_FOREIGN = 0.1  # Any feed has a few.
_MEASURED = ("calibrated", "dev rows", "dev accuracy", "dev accuracy before", "fixed", "broken")


def fit_model(name: str, job: Job, about: dict[str, Any]) -> Model:
    """`about` is what the card says of the data and the command."""
    model_class = architecture(name)

    def train_part(arch: str, part: str | None = None, **settings: Any) -> Model:
        part = part or arch
        (job.folder / part).mkdir()
        chosen = replace(job.part_settings.get(arch) or architecture(arch).Settings(), **settings)
        earlier = job.earlier.parts[part] if job.earlier else None
        inner = replace(job, folder=job.folder / part, settings=chosen, sources=(), earlier=earlier)
        return fit_model(arch, inner, about)

    train = augmented(job.train, getattr(job.settings, "augment", 0), job.seed)
    facts = model_class.fit(replace(job, train=train, train_part=train_part))
    entries: dict[str, Any] = {
        "architecture": name,
        "labels": job.classes.labels,
        "classes": dict(job.classes.label_of),
        "settings": asdict(job.settings),
        "calibration": asdict(facts.pop("calibration", Calibration())),
    }
    model = open_model(seal(job.folder, **entries), job.device)
    training = {**about, "seed": job.seed, "calibrated": False, **facts}
    if job.earlier:
        entries["calibration"] = job.earlier.manifest["calibration"]
        measured = job.earlier.manifest["training"]
        training |= {key: measured[key] for key in _MEASURED if key in measured}
    elif job.dev and (model_class.cross_validates or not model_class.calibrates_itself):
        membership = job.classes.membership
        logits = job.compute("Scoring dev rows", model.logits, job.dev.stories)
        calibration = model.calibration
        if not model_class.calibrates_itself:
            calibration = Calibration.fit([logits], job.dev.targets, membership)
            entries["calibration"], training["calibrated"] = asdict(calibration), True
        training |= job.accuracy(calibration.apply([logits]), job.dev.targets)
    entries["english_only"] = _english_only(model, job)
    return open_model(finish(job.folder, entries, training), job.device)


def refit_model(name: str, job: Job, about: dict[str, Any], earlier: Bundle | None = None) -> Model:
    """Validates on the dev rows (unless `earlier` did), then trains again with them."""
    if not job.dev:
        return fit_model(name, job, about)
    with tempfile.TemporaryDirectory(dir=job.folder.parent) as scratch:
        earlier = earlier or fit_model(name, replace(job, folder=Path(scratch)), about).bundle
        job.progress.note("Training again, with the dev rows too.")
        return fit_model(
            name, replace(job, train=job.train + job.dev, dev=None, earlier=earlier), about
        )


def finish(folder: Path, entries: dict[str, Any], training: dict[str, Any]) -> Bundle:
    bundle = seal(folder, **entries, training=training)
    write_card(bundle)
    return bundle


def describe(folder: Path, facts: dict[str, Any]) -> Bundle:
    """Adds to a finished bundle's card. Its digest stays as it is."""
    entries = dict(Bundle(folder).manifest)
    training = entries.pop("training", {}) | facts
    for made_by_seal in ("format", "files", "parts", "digest"):
        del entries[made_by_seal]
    return finish(folder, entries, training)


def _english_only(model: Model, job: Job) -> bool:
    """A model that was taught other languages, or that knows them, must not refuse them."""
    _, foreign = keep_english(job.train.stories, English.of(model.bundle).lexicon)
    if not model.multilingual and len(foreign) > _MOST_FOREIGN * len(job.train):
        job.progress.note(
            f"{len(foreign):,} rows are not English, so the model will refuse no language."
        )
        return False
    return not model.multilingual and all(s.bundle.manifest["english_only"] for s in job.sources)
