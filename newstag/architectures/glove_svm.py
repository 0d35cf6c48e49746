"""Wei and Chen's (2018, section 3.3) baseline: an SVM on the mean of a text's word vectors."""

from collections import Counter
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from newstag.architectures.base import Job, Model
from newstag.architectures.english import read_words, write_words
from newstag.architectures.svm import Svm, SvmSettings, fit_svm
from newstag.architectures.vocabulary import VOCABULARY, WordVectors
from newstag.features.kim import kim_words
from newstag.features.stories import Stories

_VECTORS = "vectors.npy"
_COMMON_WORDS = 50_000


class _MeanVector:
    def __init__(self, folder: Path) -> None:
        self._index = {word: row for row, word in enumerate(read_words(folder / VOCABULARY))}
        self._vectors = np.load(folder / _VECTORS).astype(np.float32)

    def __call__(self, stories: Stories) -> np.ndarray:
        known = (
            [self._index[w] for w in kim_words(t) if w in self._index] for t in stories.texts()
        )
        return np.array([self._vectors.take(k, axis=0).sum(0) / (len(k) or 1) for k in known])


class GloveSvm(Model):
    """An SVM on the mean of a text's word vectors: Wei and Chen's baseline."""

    Settings = SvmSettings
    options = ("vectors",)
    calibrates_itself = cross_validates = True

    @classmethod
    def fit(cls, job: Job) -> dict[str, Any]:
        counts = Counter(chain.from_iterable(map(kim_words, job.train.stories.texts())))
        words = WordVectors.load(job.vectors).covering(counts, _COMMON_WORDS, 1, 2, job.seed)
        write_words(job.folder / VOCABULARY, words.words)
        np.save(job.folder / _VECTORS, words.vectors.astype(np.float16))
        return fit_svm(job, _MeanVector(job.folder)(job.train.stories))

    def logits(self, stories: Stories) -> np.ndarray:
        return self._svm.logits(self.features(stories))

    def features(self, stories: Stories) -> np.ndarray:
        return self._mean_vector(stories)

    @cached_property
    def _mean_vector(self) -> _MeanVector:
        return _MeanVector(self.bundle.folder)

    @cached_property
    def _svm(self) -> Svm:
        return Svm(self.bundle.folder)
