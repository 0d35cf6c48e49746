"""Wei and Chen's (2018, section 2) transfer model: a frozen network, and an SVM on its features."""

from functools import cached_property
from typing import Any

import numpy as np

from newstag.architectures.base import Job
from newstag.architectures.derived import DerivedModel
from newstag.architectures.svm import Svm, SvmSettings, fit_svm
from newstag.features.stories import Stories


class TransferSvm(DerivedModel):
    """Wei and Chen's transfer: an L1 linear SVM on the features of the frozen --from model."""

    Settings = SvmSettings

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        source = cls.adopt(job, job.sources[0].feature_model)
        return fit_svm(job, job.compute("Reading features", source.features, job.train.stories))

    def logits(self, stories: Stories) -> np.ndarray:
        return self._svm.logits(self.features(stories))

    @cached_property
    def _svm(self) -> Svm:
        return Svm(self.bundle.folder)
