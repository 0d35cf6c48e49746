"""Adapts a frozen model to a user's feed or rules, by learning a correction to its scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import orjson

from newstag import shipped
from newstag.architectures.base import Classes, Examples, Job, Model
from newstag.architectures.calibration import softmax
from newstag.architectures.derived import DerivedModel
from newstag.architectures.mixed_head import MixedHead, fit_mixed_head
from newstag.architectures.ngram import TableSettings
from newstag.architectures.settings import setting
from newstag.architectures.splits import story_keys
from newstag.features.stories import Stories
from newstag.labels import DEAL_LABELS

_FLOOR = 3e-3  # No label is so unlikely that a few corrections cannot lift it.


@dataclass(frozen=True)
class CorrectionSettings(TableSettings):
    rehearsal: float = setting(0.5, "weight of the sample stories that guard against forgetting")


def widened(source: Classes, labels: list[str]) -> Classes:
    """The source's classes, and one for each new label. A label named after one of the source's
    events (fund_close, say) takes that event over."""
    label_of = {**source.label_of, **{new: new for new in labels if new not in source.labels}}
    return Classes(label_of | {k: k for k in labels if k not in label_of.values()})


def _by_class(source: Model, classes: Classes, probabilities: np.ndarray) -> np.ndarray:
    """The source's probabilities over the wider classes."""
    wide = np.zeros((len(probabilities), len(classes)))
    wide[:, [classes.names.index(name) for name in source.classes.names]] = probabilities
    return wide


def _offset(by_class: np.ndarray, classes: Classes) -> np.ndarray:
    return np.log(by_class @ classes.membership + _FLOOR)


def _rehearsed(source: Model, labelled: Stories) -> Stories:
    """Users do not have the corpus, so the sample stands in for what must not be forgotten."""
    if not set(DEAL_LABELS) <= set(source.classes.labels):
        return Stories([], [])
    records = list(map(orjson.loads, shipped.LABELLED_SAMPLE.read_bytes().splitlines()))
    sample = Stories.clean([r["headline"] for r in records], [r["synopsis"] for r in records])
    overruled = set(story_keys(labelled))
    return sample.take(row for row, key in enumerate(story_keys(sample)) if key not in overruled)


def _compared(before: np.ndarray, after: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    was_right, is_right = (each.argmax(1) == truth.argmax(1) for each in (before, after))
    return {
        "dev rows": len(truth),
        "dev accuracy before": round(was_right.mean(), 4),
        "dev accuracy": round(is_right.mean(), 4),
        "fixed": int((is_right & ~was_right).sum()),
        "broken": int((was_right & ~is_right).sum()),
    }


class Correction(DerivedModel):
    """A correction on top of the frozen --from model, for your own feed, rules or new labels."""

    Settings = CorrectionSettings

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        source, membership = cls.adopt(job, job.sources[0]), job.classes.membership
        stories, own = job.train.stories + _rehearsed(source, job.train.stories), len(job.train)
        before = job.compute(f"Asking {source.bundle.name}", source.probabilities, stories)
        before = _by_class(source, job.classes, before)
        offset = _offset(before, job.classes)
        truth = job.train.targets @ membership
        targets = np.vstack([truth, job.settings.rehearsal * (before @ membership)[own:]])
        new = [at for at, k in enumerate(job.classes.labels) if k not in source.classes.labels]
        if truth[:, new].sum() >= own / 2:  # Then the rows say little of where not to give it.
            new = []
        tested, logits, _ = fit_mixed_head(
            job, Examples(stories, targets), before, offset, (2, 8, 32), lifted=new
        )
        # Corrections are picked for being hard, so a calibration on them would mislead elsewhere.
        facts = {"source": source.bundle.name, "calibrated": "as its source"}
        head = MixedHead(job.folder, job.settings)
        if len(stories) > own:
            after = offset + head.logits(stories, before)
            changed = (after.argmax(1) != offset.argmax(1))[own:]
            facts["sample stories relabelled"] = f"{changed.sum()} of {len(changed)}"
        offset, truth = offset[tested], truth[tested]
        if job.dev:
            held = job.compute("Scoring dev rows", source.probabilities, job.dev.stories)
            held = _by_class(source, job.classes, held)
            offset, truth = _offset(held, job.classes), job.dev.targets @ membership
            logits = offset + head.logits(job.dev.stories, held)
        return facts | (_compared(offset, logits, truth) if len(truth) else {})

    def decide(self, stories: Stories) -> tuple[np.ndarray, np.ndarray]:
        before, deciders = self.source.decide(stories)
        return self._corrected(stories, before), deciders

    def probabilities(self, stories: Stories) -> np.ndarray:
        return self.decide(stories)[0]

    def logits(self, stories: Stories) -> np.ndarray:
        return np.log(self.probabilities(stories) + 1e-9)

    @property
    def deciders(self) -> list[Callable[[Stories], np.ndarray]]:
        def through(ask: Callable[[Stories], np.ndarray], stories: Stories) -> np.ndarray:
            return self._corrected(stories, ask(stories))

        return [partial(through, ask) for ask in self.source.deciders]

    def _corrected(self, stories: Stories, before: np.ndarray) -> np.ndarray:
        """The labels move; within a label, the events keep the source's proportions."""
        membership, before = self.classes.membership, _by_class(self.source, self.classes, before)
        labels = softmax(_offset(before, self.classes) + self._head.logits(stories, before))
        before += 1e-12
        return before * ((labels / (before @ membership)) @ membership.T)

    @cached_property
    def _head(self) -> MixedHead:
        return MixedHead(self.bundle.folder, self.settings)
