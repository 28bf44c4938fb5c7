"""How far answers move each class's threshold, in logits. A move must gain more than chance would."""

import numpy as np
from scipy.special import expit

from sedadapt.learning.answers import Answers
from sedadapt.training.scoring import frame_f1, on_and_off
from sedadapt.training.stretches import Stretches

ANSWERS_PER_LOGIT = 2
"""How many more answers a move must get right, for each logit that it goes."""

CHANCE_F1 = 0.1
"""Likewise in F1, for a class with one event. With more, it falls as their square root."""

TRUE_FRAME_WEIGHT = 2
"""Against a false one. A detection adds to F1 if its chance is over half of F1, or about a third (Lipton, Elkan and
Naryanaswamy, ECML 2014)."""

NEW_FALSE_ALARM_WEIGHT = 4
"""Against a near miss that is right, which is often a part of an event that is found anyway."""

BLUR_LOGITS = 0.25
"""So near to a threshold, an answer counts partly for each side."""

KEPT_SHARE = 0.95
"""Of the confirmed sound, which was asked about because the old detector found it. No other would find it all."""

SHARED_ANSWERS = 10
"""In keeping recall, what all classes need counts for as much as so many of a class's own yeses."""

_MOVES = np.arange(-80, 81) / 10


def shifts(answers: Answers, margins: np.ndarray, *, by_frames: bool) -> np.ndarray:
    """What to add to each threshold: first to all classes that have answers, and then to each.

    Args:
        answers: They did not teach the detector.
        margins: Its scores of their frames, in logits above its thresholds.
        by_frames: Count frames as much as events, since a higher threshold also cuts the ends off true events.
    """
    gains = np.stack([_gains(*each, by_frames) for each in zip(answers.stretches, margins.T, strict=True)], 1)
    answered = np.array([len(each.heard) > 0 for each in answers.stretches])
    shared = _best(gains.sum(1, keepdims=True), ANSWERS_PER_LOGIT * np.sqrt(max(answered.sum(), 1)))
    moves = _best(gains, ANSWERS_PER_LOGIT, start=shared * answered)
    # Full labels show what is missed too, so F1 can be counted.
    on, off = on_and_off(answers.features.active)
    events = np.array([max(each.heard.sum(), 1) for each in answers.stretches])
    in_full = (on[1:] & off[:-1]).sum(0) + (on[:-1] & off[1:]).sum(0) > events
    by_f1 = _best(frame_f1(margins, answers.features.active, _MOVES), CHANCE_F1 / np.sqrt(events))
    return np.where(in_full, by_f1, moves)


def keeping_recall(answers: Answers, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """How far each threshold must fall for ``new`` margins to detect the confirmed sound that ``old`` did."""
    yes, columns = np.abs(answers.features.active) > 0.5, np.arange(old.shape[1])

    def fall(where: np.ndarray) -> float:
        found = old[where] > 0
        return float(np.quantile(new[where], 1 - KEPT_SHARE * found.mean())) if found.any() else 0

    own = np.array([fall(yes & (columns == column)) for column in columns])
    counts = np.array([each.heard.sum() for each in answers.stretches])
    return np.minimum(0, (counts * own + SHARED_ANSWERS * fall(yes)) / (counts + SHARED_ANSWERS))


def _gains(stretches: Stretches, margins: np.ndarray, by_frames: bool) -> np.ndarray:
    """For each move of one class's threshold, how many more answers it gets right."""

    def passing(values: np.ndarray) -> np.ndarray:
        return (expit((values[:, None] - _MOVES) / BLUR_LOGITS) - expit(values[:, None] / BLUR_LOGITS)).sum(0)

    peaks, heard = stretches.highest(margins), stretches.heard
    right, wrong = passing(peaks[heard]), passing(peaks[~heard])
    worth = max(1, (~heard).sum() / max(heard.sum(), 1))  # Or many noes would outvote all of a class's few events.
    rising = worth * right - wrong
    if by_frames and len(heard):
        weights = np.where(heard, max(TRUE_FRAME_WEIGHT, worth), -1) / np.diff(stretches.spans).mean()
        rising = (rising + weights @ [passing(margins[start:stop]) for start, stop in stretches.spans]) / 2
    return np.where(_MOVES > 0, rising, right - NEW_FALSE_ALARM_WEIGHT * wrong)


def _best(gains: np.ndarray, cost: np.ndarray | float, start: np.ndarray | float = 0) -> np.ndarray:
    """By column of ``[moves, columns]``, the move that gains most, less a cost for each logit from a start."""
    return _MOVES[(gains - cost * np.abs(_MOVES[:, None] - start)).argmax(0)]
