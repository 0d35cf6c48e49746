"""Softmax regression on soft targets, for sparse or dense features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from newstag.architectures.calibration import softmax


def condense(features: Any) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """A few rows of many sparse columns, as no more columns than rows; and weights' way back.

    An L2-penalised solution lies in the span of the rows, so nothing is lost.
    """
    values, vectors = np.linalg.eigh((features @ features.T).toarray().astype(np.float64))
    kept = values > 1e-6 * values.max()
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    return (vectors * roots).astype(np.float32), lambda w: features.T @ (vectors / roots @ w)


def fit_softmax(
    features: Any, targets: np.ndarray, c: float, offset: np.ndarray | float = 0.0, steps: int = 150
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases under an L2 penalty of 1/c, as a correction to the scores in `offset`.

    A row counts for as much as its targets add up to.
    scikit-learn's takes neither a teacher's probabilities nor an offset.
    """
    from scipy.optimize import minimize

    classes, row_weights = targets.shape[1], targets.sum(1, keepdims=True)
    # Scaling each column by its curvature makes rare words converge as fast as common ones.
    squares = features.power(2) if hasattr(features, "power") else features**2
    sizes = np.r_[np.asarray(squares.sum(0)).ravel(), len(targets)]
    scale = (0.05 * sizes[:, None] + 1 / c) ** -0.5

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, classes) * scale
        predicted = softmax(features @ weights[:-1].astype(np.float32) + weights[-1] + offset)
        errors = np.ascontiguousarray(predicted * row_weights - targets, np.float32)
        slopes = np.vstack([features.T @ errors, errors.sum(0)]) + weights / c
        total = -(targets * np.log(predicted + 1e-300)).sum() + (weights**2).sum() / (2 * c)
        return total, (slopes * scale).ravel()

    options = {"maxiter": steps, "maxcor": 4, "ftol": 1e-5}
    best = minimize(
        loss, np.zeros(len(sizes) * classes), jac=True, method="L-BFGS-B", options=options
    )
    weights = (best.x.reshape(-1, classes) * scale).astype(np.float32)
    return weights[:-1], weights[-1]
