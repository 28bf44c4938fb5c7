"""The guard: which of several detectors to keep, decided without target labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sedadapt.adaptation.probe import Probe
from sedadapt.models.detector import Detector
from sedadapt.training.scoring import f1_scores

MARGIN = 0.005
"""By how much a candidate must beat the first, which is the unadapted detector."""

HANDICAP = 0.07
"""Taken off the scores of a candidate whose last training was on audio mixed just like the probe, which flatters it."""


@dataclass(frozen=True)
class Verdict:
    """What the guard found.

    Attributes:
        kept: The index of the candidate to keep.
        scores: Label-free scores, ``[candidates, classes]``. They rank candidates, and are not accuracies.
        fired: The share of the target's frames in which each candidate reports each class.
        density: The share that each class is estimated to fill.
    """

    kept: int
    scores: np.ndarray
    fired: np.ndarray
    density: np.ndarray


def judge(candidates: Sequence[Detector], probe: Probe, *, flattered: Collection[int] = ()) -> Verdict:
    """Keep the best of the candidates that beat the first, on the probe too, and have lost no class, or else the first.

    ``flattered`` holds the indices of those that get the handicap.
    """
    readings = [probe.read(candidate) for candidate in candidates]
    # All are held to one density: the highest among those that know a class best, so that going deaf does not pay.
    skill = np.array([f1_scores(np.nan_to_num(reading.probe), reading.active).max(0) for reading in readings])
    estimates = np.array([reading.density() for reading in readings])
    density = np.where(skill >= 0.95 * skill.max(0), estimates, 0).max(0)
    pairs = list(zip(readings, (candidate.thresholds for candidate in candidates), strict=True))
    scores = np.array([reading.score(thresholds, density) for reading, thresholds in pairs])
    handicaps = HANDICAP * np.isin(np.arange(len(candidates)), list(flattered))
    scores = np.maximum(scores - handicaps[:, None], 0)
    # A target with no events favours the deafest, so the probe, which is full of them, must not get worse either.
    busy = np.array([f1_scores(r.probe, r.active, thresholds[None]).mean() for r, thresholds in pairs]) - handicaps
    means = scores.mean(1)
    whole = (scores >= np.maximum.accumulate(scores) / 2 - 0.05).all(1)
    sound = whole & (busy >= busy[0]) & (means > means[0] + MARGIN)
    kept = int(np.where(sound, means, -1).argmax())
    fired = np.array([(reading.target > thresholds).mean(0) for reading, thresholds in pairs])
    return Verdict(kept, scores, fired, density)
