"""How far answers move each class's threshold."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from sedadapt.learning.correction import log_loss

LEAST_RIGHT, MOST_RIGHT = 0.4, 2 / 3
"""Of the stretches that score at a threshold, the share that are right should lie between these.

A further detection raises F1 if its chance is over half of F1 (Lipton, Elkan and Naryanaswamy, ECML 2014). But a near
miss is often part of an event that is found anyway, so it takes better odds to lower a threshold than to keep one.
"""

NEAR_LOGITS = 2.0
"""A stretch that is further below the threshold says nothing of it, as it was not chosen by its score."""

SHARED_SPREAD, OWN_SPREAD, SLOPE_SPREAD = 0.7, 0.7, 0.5
"""The prior: in logits, how far the odds at the thresholds are from even, in all classes and in each; and, as a
logarithm, how far their slope is from that of the scores."""


def shifts(peaks: Sequence[np.ndarray], heard: Sequence[np.ndarray]) -> np.ndarray:
    """What to add to each class's threshold, in logits, from its answers and their peaks above that threshold.

    A threshold stays within the scores that were asked about, and a class with no answers keeps its own.
    """
    near = [each > -NEAR_LOGITS for each in peaks]
    x, y = (np.concatenate([own[kept] for own, kept in zip(each, near, strict=True)]) for each in (peaks, heard))
    columns = np.repeat(np.arange(len(near)), [kept.sum() for kept in near])

    def curves(values: np.ndarray) -> tuple[float, np.ndarray]:
        return np.exp(SLOPE_SPREAD * values[0]), SHARED_SPREAD * values[1] + OWN_SPREAD * values[2:]

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        slope, odds = curves(values)
        errors = expit(logits := slope * x + odds[columns]) - y
        shared = [SLOPE_SPREAD * slope * errors @ x, SHARED_SPREAD * errors.sum()]
        gradient = np.append(shared, OWN_SPREAD * np.bincount(columns, errors, len(near)))
        return log_loss(logits, y).sum() + values @ values / 2, gradient + values

    slope, odds = curves(optimize.minimize(cost, np.zeros(2 + len(near)), jac=True, method="L-BFGS-B").x)
    wanted = (np.clip(odds, logit(LEAST_RIGHT), logit(MOST_RIGHT)) - odds) / slope
    lowest, highest = np.zeros((2, len(near)))
    np.minimum.at(lowest, columns, x)
    np.maximum.at(highest, columns[~y], x[~y] + 0.1)
    return np.clip(wanted, lowest, highest)
