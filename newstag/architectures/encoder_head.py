"""A linear head on a frozen encoder and on n-grams: the method for few labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from newstag.architectures.base import Job
from newstag.architectures.derived import SOURCE, DerivedModel
from newstag.architectures.mixed_head import MixedHead, fit_mixed_head
from newstag.architectures.ngram import TableSettings
from newstag.architectures.settings import setting
from newstag.features.stories import Stories

_PROTOTYPES = 4.0
_CENTRE = "centre.npy"


@dataclass(frozen=True)
class EncoderHeadSettings(TableSettings):
    bits: int = setting(16, "the table has 2**bits rows for each part", low=4, high=22)
    encoder_weight: float = setting(1.5, "of the encoder's vector against the n-grams")
    label_names: bool = setting(True, "also learn from each label's own name, as a story")


def _scaled(features: np.ndarray, centre: np.ndarray, weight: float) -> np.ndarray:
    centred = features - centre
    return weight * centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)


class EncoderHead(DerivedModel):
    """A linear head on n-grams and a frozen encoder (--encoder, or the one in a --from model)."""

    Settings = EncoderHeadSettings
    options = ("encoder", "from")
    needs_source = False

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        if job.sources:
            source = cls.adopt(job, job.sources[0].feature_model)
        else:
            assert job.train_part
            source = job.train_part("transformer", SOURCE, epochs=0)
        examples = job.train.with_names(job.classes) if job.settings.label_names else job.train
        features = job.compute("Reading features", source.features, examples.stories)
        np.save(job.folder / _CENTRE, centre := features.mean(0))
        dense = _scaled(features, centre, job.settings.encoder_weight)
        offset = np.zeros(examples.targets.shape)
        tested, logits, calibration = fit_mixed_head(
            job, examples, dense, offset, (20,), _PROTOTYPES
        )
        return job.cross_validated(tested, logits, calibration)

    def logits(self, stories: Stories) -> np.ndarray:
        dense = _scaled(self.features(stories), self._centre, self.settings.encoder_weight)
        return self._head.logits(stories, dense)

    @cached_property
    def _centre(self) -> np.ndarray:
        return np.load(self.bundle.folder / _CENTRE)

    @cached_property
    def _head(self) -> MixedHead:
        return MixedHead(self.bundle.folder, self.settings)
