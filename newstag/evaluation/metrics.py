"""What a model's probabilities and the true labels say together."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_Z = 1.959964
_BINS = 10


def wilson(right: float, total: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def precision_recall_f1(right: float, predicted: float, true: float) -> dict[str, float]:
    return {
        "precision": right / (predicted or 1),
        "recall": right / (true or 1),
        "f1": 2 * right / (predicted + true or 1),
    }


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the rows that just one of two models gets right."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))


@dataclass
class Predictions:
    labels: list[str]
    scores: np.ndarray
    truth: np.ndarray

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.scores.argmax(1)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.scores.max(1).round(4)

    @cached_property
    def right(self) -> np.ndarray:
        return self.predicted == self.truth

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    def take(self, rows: Any) -> "Predictions":
        return Predictions(self.labels, self.scores[rows], self.truth[rows])

    @cached_property
    def confusion(self) -> np.ndarray:
        """A row for each true label, a column for each predicted one."""
        size = len(self.labels)
        return np.bincount(self.truth * size + self.predicted, minlength=size**2).reshape(
            size, size
        )

    def pooled(self, labels: Any) -> dict[str, float]:
        """Micro-averaged over those labels."""
        chosen, counts = np.isin(self.labels, labels), self.confusion
        true = int(counts[chosen].sum())
        right, predicted = int(counts.diagonal()[chosen].sum()), int(counts[:, chosen].sum())
        return precision_recall_f1(right, predicted, true) | {"support": true}

    def summary(self) -> dict[str, Any]:
        occurring = [self.labels[i] for i in np.union1d(self.truth, self.predicted)]
        return {
            "rows": len(self.truth),
            "accuracy": self.accuracy,
            "accuracy_interval": wilson(int(self.right.sum()), len(self.truth)),
            "macro_f1": float(np.mean([self.pooled([label])["f1"] for label in occurring])),
        }

    def reliability(self) -> list[tuple[float, float, int]]:
        """Mean confidence, accuracy and rows, in ten bins of equal width."""
        bins = np.minimum(self.confidence * _BINS, _BINS - 1).astype(int)
        return [
            (float(self.confidence[rows].mean()), float(self.right[rows].mean()), int(rows.sum()))
            for rows in (bins == each for each in np.unique(bins))
        ]

    def calibration_error(self) -> float:
        return sum(abs(said - was) * rows for said, was, rows in self.reliability()) / len(
            self.truth
        )

    def by_threshold(self) -> list[dict[str, Any]]:
        """What --min-confidence would keep, and how much of that is right."""
        return [
            {
                "threshold": threshold,
                "coverage": float(kept.mean()),
                "precision": float(self.right[kept].mean()) if kept.any() else None,
            }
            for threshold in THRESHOLDS
            for kept in [self.confidence >= threshold]
        ]

    def mistakes(self) -> np.ndarray:
        """Their rows, most confident first."""
        wrong = np.flatnonzero(~self.right)
        return wrong[np.argsort(-self.confidence[wrong], kind="stable")]
