"""Models in a row: each settles the stories that it is sure of, and passes on the rest."""

import itertools
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from newstag.architectures import architecture, open_model
from newstag.architectures.base import Classes, Job, Model
from newstag.architectures.calibration import Calibration
from newstag.architectures.settings import Settings, setting
from newstag.errors import UsageError
from newstag.features.stories import Stories

_STAGES = "stages.json"
_THRESHOLDS = (0, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.88, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97,
               0.98, 0.99, 0.995, 0.999, 1.01)  # fmt: skip
_UNTUNED_THRESHOLD = 0.95
_COST_RATIO = 30  # About how much dearer each stage is than the one before.
_MOST_STAGES = 4


@dataclass(frozen=True)
class CascadeSettings(Settings):
    stages: str = setting("ngram,rnn-plus", "architectures to train, cheapest first; or use --from")
    max_loss: float = setting(0.2, "points of dev accuracy to give up for speed", high=100)


def _scores(model: Model, classes: Classes, stories: Stories) -> np.ndarray:
    """A stage's log-probabilities, over the cascade's classes."""
    probabilities = model.probabilities(stories)
    if model.classes != classes:
        probabilities = probabilities @ model.classes.membership
    return np.log(probabilities + 1e-9)


def choose_thresholds(
    by_stage: list[np.ndarray], truth: np.ndarray, max_loss: float
) -> tuple[list[float], list[float], float]:
    """The cheapest thresholds within `max_loss` of asking every stage about every story.

    Also the share of stories that reach each stage, and the accuracy. The loss is the mean of the
    one counted against the labels and the one that the last stage expects: the count alone rests
    on a handful of stories, and the search would fit their luck.
    """
    rows = np.arange(len(truth))
    confidence = [each.max(1) for each in by_stage]
    right = np.array([each.argmax(1) == truth for each in by_stage], float)
    worth = (right + [by_stage[-1][rows, each.argmax(1)] for each in by_stage]) / 2
    options = []
    for thresholds in itertools.product(_THRESHOLDS, repeat=len(by_stage) - 1):
        sure = [each >= t for each, t in zip(confidence, (*thresholds, 0), strict=True)]
        decider = np.argmax(sure, axis=0)
        if worth[-1].mean() - worth[decider, rows].mean() <= max_loss / 100:
            reach = [float((decider >= stage).mean()) for stage in range(len(by_stage))]
            cost = sum(share * _COST_RATIO**stage for stage, share in enumerate(reach))
            options.append((cost, [*thresholds, 0], reach, float(right[decider, rows].mean())))
    return min(options)[1:]


class Cascade(Model):
    """Any models in a row, cheapest first; only doubtful stories go on to the next."""

    Settings = CascadeSettings
    options = ("from", "vectors", "encoder")
    calibrates_itself = True

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        names, models = cls._gather(job)
        stages = [
            {"part": name, "threshold": _UNTUNED_THRESHOLD, "reach": 1.0}
            | asdict(Calibration([0.0] * at + [1.0]))
            for at, name in enumerate(names)
        ]
        facts: dict[str, Any] = {}
        if job.earlier:
            stages = json.loads((job.earlier.folder / _STAGES).read_bytes())
        elif job.dev:
            membership, scores, by_stage = job.classes.membership, [], []
            for stage, model in zip(stages, models, strict=True):
                ask = partial(_scores, model, job.classes)
                scores.append(job.compute(f"Asking {stage['part']}", ask, job.dev.stories))
                # The cheaper stages have been paid for, so each stage blends them in.
                blend = Calibration.fit(scores, job.dev.targets, membership)
                stage |= asdict(blend)
                by_stage.append(blend.apply(scores) @ membership)
            truth = (job.dev.targets @ membership).argmax(1)
            thresholds, reach, accuracy = choose_thresholds(by_stage, truth, job.settings.max_loss)
            for stage, threshold, share in zip(stages, thresholds, reach, strict=True):
                stage |= {"threshold": threshold, "reach": round(share, 4)}
                facts[f"dev rows that reach {stage['part']}"] = f"{share:.1%}"
            facts |= {
                "calibrated": True,
                "dev rows": len(truth),
                "dev accuracy": round(accuracy, 4),
            }
        stages[-1]["threshold"] = 0
        (job.folder / _STAGES).write_text(json.dumps(stages, indent=1) + "\n")
        return facts

    @staticmethod
    def _gather(job: Job) -> tuple[list[str], list[Model]]:
        """Trains the stages, or copies in the ones that --from names."""
        names = [model.bundle.name for model in job.sources] or job.settings.stages.split(",")
        if not 2 <= len(set(names)) == len(names) <= _MOST_STAGES:
            raise UsageError(f"A cascade takes 2 to {_MOST_STAGES} stages, with different names.")
        if not job.sources:
            assert job.train_part
            for name in names:
                if architecture(name).needs_source or name == "cascade":
                    raise UsageError(f"Train {name} on its own, and give it with --from.")
            return names, [job.train_part(name) for name in names]
        for name, model in zip(names, job.sources, strict=True):
            if job.classes != model.classes and job.classes.names != model.classes.labels:
                raise UsageError(
                    f"{name} knows {', '.join(model.classes.names)}, but the data has "
                    f"{', '.join(job.classes.names)}. Every stage must know the data's classes."
                )
            model.bundle.copy_to(job.folder / name)
        return names, list(job.sources)

    def decide(self, stories: Stories) -> tuple[np.ndarray, np.ndarray]:
        result = np.empty((len(stories), len(self.classes)))
        decider = np.zeros(len(stories), int)
        rows, scores = np.arange(len(stories)), []
        for at, (model, blend, threshold) in enumerate(self._stages):
            scores.append(_scores(model, self.classes, stories))
            result[rows] = probabilities = blend.apply(scores)
            decider[rows] = at
            confidence = (self.classes.membership.T @ probabilities.T).max(0)
            doubtful = np.flatnonzero(confidence < threshold)
            if not len(doubtful):
                break
            rows, stories = rows[doubtful], stories.take(doubtful)
            scores = [each[doubtful] for each in scores]
        return result, decider

    def probabilities(self, stories: Stories) -> np.ndarray:
        return self.decide(stories)[0]

    def logits(self, stories: Stories) -> np.ndarray:
        return np.log(self.probabilities(stories) + 1e-9)

    def features(self, stories: Stories) -> np.ndarray:
        return self.feature_model.features(stories)

    @property
    def feature_model(self) -> Model:
        return self.models[-1].feature_model

    @property
    def deciders(self) -> list[Callable[[Stories], np.ndarray]]:
        def through(last: int, stories: Stories) -> np.ndarray:
            asked = self._stages[: last + 1]
            return asked[-1][1].apply([_scores(each[0], self.classes, stories) for each in asked])

        return [partial(through, last) for last in range(len(self._stages))]

    @property
    def models(self) -> list[Model]:
        return [model for model, _, _ in self._stages]

    @property
    def multilingual(self) -> bool:
        return all(model.multilingual for model in self.models)

    @property
    def in_torch(self) -> bool:
        return any(model.in_torch for model in self.models)

    @property
    def batch_size(self) -> int:
        reach = (max(stage["reach"], 1e-4) for stage in self._plan)
        return int(min(m.batch_size / share for m, share in zip(self.models, reach, strict=True)))

    @cached_property
    def _plan(self) -> list[dict[str, Any]]:
        return json.loads((self.bundle.folder / _STAGES).read_bytes())

    @cached_property
    def _stages(self) -> list[tuple[Model, Calibration, float]]:
        return [
            (
                open_model(self.bundle.parts[stage["part"]], self.device),
                Calibration(stage["scales"], stage["biases"]),
                stage["threshold"],
            )
            for stage in self._plan
        ]
