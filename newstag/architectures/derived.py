"""What the architectures share that put a new head on a frozen model."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from newstag.architectures import open_model
from newstag.architectures.base import Job, Model
from newstag.features.stories import Stories

SOURCE = "source"


class DerivedModel(Model):
    options: ClassVar[tuple[str, ...]] = ("from",)
    needs_source = calibrates_itself = cross_validates = True

    @staticmethod
    def adopt(job: Job, source: Model) -> Model:
        """Copies the frozen model in, so that the new one outlives it."""
        source.bundle.copy_to(job.folder / SOURCE)
        return source

    @cached_property
    def source(self) -> Model:
        return open_model(self.bundle.parts[SOURCE], self.device)

    def features(self, stories: Stories) -> np.ndarray:
        return self.source.features(stories)

    @property
    def multilingual(self) -> bool:
        return self.source.multilingual

    @property
    def in_torch(self) -> bool:
        return self.source.in_torch

    @property
    def batch_size(self) -> int:
        return self.source.batch_size
