"""What to add to a class's last weights, so that it agrees with its answers and changes little elsewhere."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Whitening:
    """Measures features by how unusual they are at a site, so that a small change leaves its usual sounds alone."""

    centre: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, usual: np.ndarray) -> Self:
        """From ``[frames, features]``. They are few, so their covariance is shrunk halfway to a sphere."""
        covariance = np.atleast_2d(np.cov(usual.T, bias=True, dtype=np.float32))
        covariance += (covariance.diagonal().mean() + 1e-9) * (unit := np.eye(len(covariance), dtype=np.float32))
        return cls(usual.mean(0), linalg.solve_triangular(linalg.cholesky(covariance), unit))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return ((features - self.centre).reshape(-1, len(self.centre)) @ self.matrix).reshape(features.shape)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The answers about one class, each as a few of its frames.

    Attributes:
        margins: Logits above the threshold, ``[answers, frames]``.
        features: What the last layer was given, whitened, ``[answers, frames, features]``.
        heard: True for a yes.
        groups: Answers that share audio have one number.
    """

    margins: np.ndarray
    features: np.ndarray
    heard: np.ndarray
    groups: np.ndarray

    def peaks(self, change: np.ndarray | None = None) -> np.ndarray:
        """Each answer's highest margin, with a change to the weights."""
        return (self.margins + (0 if change is None else self.features @ change)).max(1)

    def change(self, freedom: float, taught: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Logistic regression on each answer's highest frame. ``freedom`` is the prior's spread there, in logits."""
        margins, features, heard = self.margins[taught], self.features[taught], self.heard[taught]
        rows, size = np.arange(len(heard)), features.shape[-1]
        if not freedom or not len(heard):
            return np.zeros(size, np.float32)
        scale = freedom / np.sqrt(np.square(features[rows, margins.argmax(1)]).sum(1).mean() + 1e-9)

        def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
            new = margins + features @ (scale * weights).astype(np.float32)
            top = rows, new.argmax(1)
            slope = scale * (expit(new[top]) - heard).astype(np.float32) @ features[top]
            return log_loss(new[top], heard).sum() + weights @ weights / 2, slope + weights

        found = optimize.minimize(cost, np.zeros(size), jac=True, method="L-BFGS-B", tol=1e-5)
        return (scale * found.x).astype(np.float32)

    def held_out(self, freedom: float) -> np.ndarray:
        """Each answer's peak after a change that was taught neither that answer nor any that shares its audio."""
        folds, peaks = np.unique(self.groups, return_inverse=True)[1] % FOLDS, self.peaks()
        for fold in np.unique(folds):
            peaks[folds == fold] = self.peaks(self.change(freedom, folds != fold))[folds == fold]
        return peaks


def log_loss(logits: np.ndarray, heard: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, np.where(heard, -logits, logits), dtype=np.float64)
