"""Wei and Chen's (2018, section 3.3) SVM, with C cross-validated and real probabilities."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from newstag.architectures.base import Job
from newstag.architectures.calibration import Calibration
from newstag.architectures.settings import Settings, setting
from newstag.architectures.splits import folds

C_GRID = (0.01, 0.1, 1, 10, 100)
_FILE = "svm.npz"
_ROWS_TO_CHOOSE_C = 3_000


@dataclass(frozen=True)
class SvmSettings(Settings):
    penalty: str = setting("l1", "of the linear SVM; l2 can suit very few labels", of=("l1", "l2"))
    kernel: str = setting("linear", "the SVM's kernel", of=("linear", "rbf"))
    rbf_rows: int = setting(5_000, "most rows for the RBF kernel, whose cost is quadratic", low=2)


def _rbf(features: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares = (features**2).sum(1)[:, None] + (centres**2).sum(1) - 2 * features @ centres.T
    return np.exp(-squares / features.shape[1])


def _margins(svm: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    basis = _rbf(features, svm["centres"]) if "centres" in svm else features
    return basis @ svm["weights"] + svm["biases"]


def _fit(features: np.ndarray, truth: np.ndarray, c: float, job: Job) -> dict[str, np.ndarray]:
    """One class against the rest."""
    from sklearn.svm import SVC, LinearSVC

    rbf, classes = job.settings.kernel == "rbf", len(job.classes)
    basis = _rbf(features, features) if rbf else features
    weights, biases = np.zeros((basis.shape[1], classes)), np.full(classes, -1.0)
    for label in np.unique(truth)[: 1 if classes == 2 else None] if np.ptp(truth) else ():
        if rbf:
            svm = SVC(C=c, kernel="precomputed").fit(basis, truth == label)
            weights[svm.support_, label] = svm.dual_coef_[0]
        else:  # liblinear has L1 only with the squared hinge.
            svm = LinearSVC(job.settings.penalty, C=c, dual=False, tol=1e-3, random_state=job.seed)
            with warnings.catch_warnings(action="ignore"):  # The paper stops at 1,000 steps too.
                weights[:, label] = svm.fit(basis, truth == label).coef_[0]
        biases[label] = svm.intercept_[0]
    if classes == 2:
        weights[:, 1], biases[1] = -weights[:, 0], -biases[0]
    return {"weights": weights, "biases": biases} | ({"centres": features} if rbf else {})


def fit_svm(job: Job, features: np.ndarray) -> dict[str, Any]:
    order = np.random.default_rng(job.seed).permutation(len(features))
    order = order[: job.settings.rbf_rows if job.settings.kernel == "rbf" else None]
    mean, spread = features.mean(0), features.std(0)
    spread += 0.1 * spread.mean() + 1e-9  # A feature that hardly varies must not be blown up.
    features = ((features - mean) / spread)[order].astype(np.float64)
    examples = job.train.take(order)
    truth = examples.targets.argmax(1)

    sample = min(len(truth), _ROWS_TO_CHOOSE_C)
    fold = folds(examples.stories.take(range(sample)), truth[:sample].tolist(), job.seed)
    x, y, tested = features[:sample], truth[:sample], fold >= 0
    best, facts = (np.inf, 1.0), {}
    with job.progress.task("Choosing C", len(C_GRID)) as advance:
        for c in C_GRID if tested.sum() >= 10 else ():
            margins = np.zeros((sample, len(job.classes)))
            for held in (fold == k for k in np.unique(fold[tested])):
                margins[held] = _margins(_fit(x[~held], y[~held], c, job), x[held])
            targets = examples.targets[:sample][tested]
            fitted = Calibration.fit([margins[tested]], targets, job.classes.membership)
            predicted = fitted.apply([margins[tested]])
            # Accuracy on a few rows ties at every C; the Brier score does not.
            if (score := (((predicted - targets) ** 2).sum(), c)) < best:
                best = score
                facts = job.cross_validated(order[:sample][tested], margins[tested], fitted)
            advance(1)
    with job.progress.task("Fitting the SVM"):
        svm = _fit(features, truth, best[1], job)
    np.savez_compressed(job.folder / _FILE, allow_pickle=False, mean=mean, spread=spread, **svm)
    return {"C": best[1], **facts}


class Svm:
    def __init__(self, folder: Path) -> None:
        with np.load(folder / _FILE) as arrays:
            self._arrays = dict(arrays)

    def logits(self, features: np.ndarray) -> np.ndarray:
        return _margins(self._arrays, (features - self._arrays["mean"]) / self._arrays["spread"])
