"""One linear layer over n-grams and dense features, with its penalty cross-validated."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from newstag.architectures.base import Examples, Job
from newstag.architectures.calibration import Calibration
from newstag.architectures.linear import condense, fit_softmax
from newstag.architectures.ngram_table import NgramMatrix, NgramTable
from newstag.architectures.splits import FEWEST_DEV_ROWS, folds
from newstag.features.stories import Stories

_DENSE = "dense.npy"
_ROWS_TO_CONDENSE = 2_500
_MOST_LIFT, _SINGLES_OF_LIFTED = 3.0, 0.3


def _lift(logits: np.ndarray, targets: np.ndarray, lifted: Sequence[int]) -> np.ndarray:
    """A rare class fits its own few rows closely, and so scores too low on other ones."""
    is_lifted = np.isin(np.arange(targets.shape[1]), lifted)
    biases = fit_softmax(np.zeros((len(targets), 0)), targets, 20.0, logits)[1]
    usual = np.average(biases, weights=targets.sum(0) * ~is_lifted + 1e-9)
    return np.clip(biases - usual, 0, _MOST_LIFT) * is_lifted


def fit_mixed_head(
    job: Job,
    examples: Examples,
    dense: np.ndarray,
    offset: np.ndarray,
    grid: tuple[float, ...],
    prototypes: float = 0.0,
    lifted: Sequence[int] = (),
) -> tuple[np.ndarray, np.ndarray, Calibration]:
    """Writes the head. Gives the rows that were tested, their held-out logits, and a calibration.

    `examples` start with `job.train`. Any further ones only teach, and are never tested.
    `prototypes` adds a story's likeness to each class's mean, which few rows estimate better than
    they do a boundary. The `lifted` classes are new and rare. They are learned from the words that
    their rows share, and get the bias that held-out rows ask for.
    """
    from scipy import sparse

    ngrams = NgramMatrix(
        examples.stories,
        job.settings.bits,
        job.settings.max_words,
        len(job.classes),
        _SINGLES_OF_LIFTED if lifted else 1,
    )
    features = sparse.hstack([dense.astype(np.float32), ngrams.rows], format="csr")
    few = len(examples) <= _ROWS_TO_CONDENSE
    features, expand = condense(features) if few else (features, lambda weights: weights)
    fold = np.full(len(examples), -1)
    fold[: len(job.train)] = folds(
        job.train.stories, job.train.targets.argmax(1).tolist(), job.seed
    )
    fold[(fold > 0) & (not few)] = -1  # With many rows, one fold is test enough.
    tested = np.flatnonzero(fold >= 0)

    def fit(rows: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
        return fit_softmax(features[rows], examples.targets[rows], c, offset[rows])

    def directions(rows: np.ndarray) -> np.ndarray:
        means = dense[rows].T @ examples.targets[rows]
        return prototypes * means / (np.linalg.norm(means, axis=0) + 1e-9)

    best_c, best_score = grid[len(grid) // 2], np.inf
    best = tested[:0], offset[:0], Calibration()
    with job.progress.task("Fitting the head", len(grid)) as advance:
        for c in grid if len(tested) >= FEWEST_DEV_ROWS else ():
            logits = offset.copy()
            for held in (fold == k for k in np.unique(fold[tested])):
                weights, biases = fit(~held, c)
                logits[held] += features[held] @ weights + dense[held] @ directions(~held) + biases
            targets = examples.targets[tested]
            calibration = Calibration.fit([logits[tested]], targets, np.eye(targets.shape[1]))
            score = ((calibration.apply([logits[tested]]) - targets) ** 2).sum()
            if score < best_score:
                best_c, best_score, best = c, score, (tested, logits[tested], calibration)
            advance(1)
        weights, biases = fit(every := np.arange(len(examples)), best_c)
    if lifted and len(best[0]):
        lift = _lift(best[1], examples.targets[tested], lifted)
        biases, best = biases + lift, (tested, best[1] + lift, best[2])
    weights = expand(weights)
    np.save(job.folder / _DENSE, (weights[: dense.shape[1]] + directions(every)).astype(np.float32))
    ngrams.save(job.folder, weights[dense.shape[1] :], biases)
    return best


class MixedHead:
    def __init__(self, folder: Path, settings: Any) -> None:
        self._ngrams, self._dense = NgramTable(folder, settings.max_words), np.load(folder / _DENSE)

    def logits(self, stories: Stories, dense: np.ndarray) -> np.ndarray:
        return self._ngrams.logits(stories) + dense @ self._dense
