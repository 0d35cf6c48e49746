"""A linear model over hashed words and word pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from newstag.architectures.base import Job, Model
from newstag.architectures.linear import fit_softmax
from newstag.architectures.ngram_table import MOST_WORDS, NgramMatrix, NgramTable
from newstag.architectures.settings import Settings, augmenting, setting
from newstag.features.stories import Stories


@dataclass(frozen=True)
class TableSettings(Settings):
    bits: int = setting(18, "the table has 2**bits rows for each part", low=4, high=22)
    max_words: int = setting(
        64, "words read of the headline, and of the synopsis", low=1, high=MOST_WORDS
    )


@dataclass(frozen=True)
class NgramSettings(TableSettings):
    augment: float = augmenting()
    c: float = setting(20.0, "inverse strength of the L2 penalty", low=1e-6)


class Ngram(Model):
    """A hashed linear model over words and word pairs: the fastest, and needs no torch."""

    Settings = NgramSettings

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        with job.progress.task("Fitting n-grams"):
            matrix = NgramMatrix(
                job.train.stories, job.settings.bits, job.settings.max_words, len(job.classes)
            )
            matrix.save(job.folder, *fit_softmax(matrix.rows, job.train.targets, job.settings.c))
        return {}

    def logits(self, stories: Stories) -> np.ndarray:
        return self._table.logits(stories)

    def features(self, stories: Stories) -> np.ndarray:
        """Its only layer is its last, so a new head reads its scores."""
        return self.logits(stories)

    @property
    def batch_size(self) -> int:
        return 1500  # Few enough that their records stay in the CPU's cache.

    @cached_property
    def _table(self) -> NgramTable:
        return NgramTable(self.bundle.folder, self.settings.max_words)
