"""Scores to probabilities that mean what they say."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

_BIAS_PENALTY, _SCALE_PENALTY = 5.0, 0.5


def softmax(logits: np.ndarray) -> np.ndarray:
    # Reducing along a short last axis is slow, so the classes go first.
    by_class = np.array(logits.T, np.float64, order="C")
    by_class -= by_class.max(0)
    np.exp(by_class, out=by_class)
    by_class /= by_class.sum(0)
    return by_class.T


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling with a bias a class. With several scales it blends several models."""

    scales: list[float] = field(default_factory=lambda: [1.0])
    biases: list[float] = field(default_factory=lambda: [0.0])

    def apply(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        blend = sum(scale * each for scale, each in zip(self.scales, logits, strict=True))
        return softmax(blend + np.array(self.biases))

    @classmethod
    def fit(
        cls, logits: Sequence[np.ndarray], targets: np.ndarray, membership: np.ndarray
    ) -> "Calibration":
        """Maximises the likelihood of both classes and labels on held-out rows."""
        from scipy.optimize import minimize

        rows, classes = targets.shape
        # Platt's smoothing: a few rows, all right, do not justify certainty.
        targets = (targets * rows + 1 / classes) / (rows + 1)
        label_targets = targets @ membership
        models = len(logits)

        def candidate(values: np.ndarray) -> "Calibration":
            return cls(np.exp(values[:models]).tolist(), values[models:].tolist())

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            calibration = candidate(values)
            by_class = np.maximum(calibration.apply(logits), 1e-300)
            by_label = by_class @ membership
            total = -(targets * np.log(by_class)).sum() - (label_targets * np.log(by_label)).sum()
            slope = by_class * (2 - (label_targets / by_label) @ membership.T) - targets
            pairs = zip(calibration.scales, logits, strict=True)
            slopes = [*(scale * (slope * each).sum() for scale, each in pairs), *slope.sum(0)]
            shift = values - start
            return total + (penalty * shift**2).sum(), slopes + 2 * penalty * shift

        start = np.r_[np.full(models, -np.log(models)), np.zeros(classes)]
        penalty = np.r_[np.full(models, _SCALE_PENALTY), np.full(classes, _BIAS_PENALTY)]
        best = candidate(minimize(loss, start, jac=True, bounds=[(-8, 8)] * len(start)).x)
        return cls(np.round(best.scales, 5).tolist(), np.round(best.biases, 5).tolist())
