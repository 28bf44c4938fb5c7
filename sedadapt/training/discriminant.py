"""Scores for a pretrained network's features, solved for in one step: a linear discriminant, and what it knows.

The freer a classifier is, the more false alarms it learns from a few clips. This one uses only each class's mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

LIKENESSES = 5
"""How many of the network's known classes stand for a class: those that its clips raise, and nothing else does."""

SITE_WEIGHT = 10
"""How much it counts against a likeness that the site raises it, where another class that does so counts 1."""

EVENT_WEIGHT, NOISE_WEIGHT = 2, 0.1
"""How much the events, and steady noise, count in the covariance, against the site."""

HEARD_SHARES, BARS = (0.07, 0.18), (0.87, 0.2)
"""Where a class turns on, from the site's mean score at 0 to its examples' at 1, by the share of the site that is
nearer to the examples. A rare class must be plain to be believed; a common one need not."""

_PASSES = 8


@dataclass(frozen=True, kw_only=True)
class Moments:
    """What is kept of examples' features. The network's own come first, and then its known classes' evidence.

    Attributes:
        negatives: ``[examples, features]``: the site's frames, and then other sounds pasted into it.
        heard: How many of those are the site's frames.
        noise: Steady noise and silence.
        means: Of each class's pasted events, ``[classes, features]``.
        scatter: The mean over classes of their second moments about the negatives' mean, in the own features.
    """

    negatives: np.ndarray
    heard: int
    noise: np.ndarray
    means: np.ndarray
    scatter: np.ndarray


@dataclass(frozen=True)
class Discriminant:
    """``features @ kernel - centres`` is 0 for the site and 1 for a class's events. It is on above its bar."""

    kernel: np.ndarray
    centres: np.ndarray
    bars: np.ndarray


def likenesses(clips: np.ndarray, site: np.ndarray, named: Sequence[Sequence[int]]) -> np.ndarray:
    """Weights ``[classes, known]`` on the known classes that are named for each class, or else are most like it.

    Args:
        clips: The mean probability of each known class on each class's clips, ``[classes, known]``.
        site: The same on the site, ``[known]``.
        named: For each class, any known classes that the user chose.
    """
    merits, weights = clips**1.5 / (clips.sum(0) + SITE_WEIGHT * site + 1e-9), np.zeros(clips.shape)
    for row, merit, chosen in zip(weights, merits, named, strict=True):
        best = np.argsort(-merit)[:LIKENESSES]
        row[list(chosen) or best] = 1 if chosen else merit[best]
    return weights


def discriminant(moments: Moments, like: np.ndarray, known_share: float) -> Discriminant:
    """Two scores, by the own features and by the likenesses, weighted by how well each parts events from the site."""
    own, negatives = len(moments.scatter), moments.negatives
    noise = (moments.noise - negatives.mean(0))[:, :own]
    covariance = np.cov(negatives[:, :own].T, bias=True, dtype=np.float32) + EVENT_WEIGHT * moments.scatter
    covariance += NOISE_WEIGHT * noise.T @ noise / len(noise)
    factor = linalg.cho_factor(covariance + (np.trace(covariance) / own + 1e-9) * np.eye(own))
    learnt, known = np.zeros((2, *moments.means.T.shape), np.float32)
    known[own:], kept = like.T, np.ones((len(negatives), len(like)), np.float32)
    for _ in range(_PASSES):  # The site may hold the classes too. What a pass takes for them, the next leaves out.
        shares = kept / kept.sum(0)
        gaps = moments.means.T - (centres := negatives.T @ shares)
        learnt[:own], kernel = linalg.cho_solve(factor, gaps[:own]), np.zeros_like(learnt)
        for part, share in ((learnt, 1 - known_share), (known, known_share)):
            values = negatives @ part
            variance = (shares * np.square(values - (shares * values).sum(0))).sum(0)
            kernel += share * part * np.maximum((part * gaps).sum(0), 0) / (variance + 1e-12)
        kernel /= np.maximum((kernel * gaps).sum(0), 1e-9)
        centre = (kernel * centres).sum(0)
        kept = (negatives @ kernel - centre < 0.5).astype(np.float32)
    bars = np.interp(1 - kept[: moments.heard].mean(0), HEARD_SHARES, BARS)
    return Discriminant(kernel, centre, np.maximum(bars, (moments.noise @ kernel - centre).max(0)))
