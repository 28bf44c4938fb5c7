"""Keeping some of a target's labels from training, and judging detectors by them."""

import numpy as np

from sedadapt.learning.teaching import GROUP_SECONDS, margins_of
from sedadapt.learning.thresholds import shifts
from sedadapt.models.detector import Detector
from sedadapt.training.features import TAGGED, LabelledFeatures
from sedadapt.training.scoring import scores_of
from sedadapt.training.stretches import Stretches

EVERY = 3
"""One in so many parts is held out."""


def held_out(clips: LabelledFeatures) -> tuple[LabelledFeatures, LabelledFeatures | None]:
    """What to train on, and what to judge by if there is enough. Each class is shared out, the rarest first."""
    tagged = (clips.active == TAGGED).any()  # Half of a tag says nothing.
    seconds = clips.timing.seconds(len(clips))
    parts = list(clips.stretches(seconds if tagged else min(GROUP_SECONDS, seconds / EVERY)))
    parts = [part for part in parts if not np.isnan(clips.active[part]).all()]
    if len(parts) < EVERY:
        return clips, None
    holds = np.array([(np.abs(clips.active[part]) > 0.5).any(0) for part in parts])
    order, held = np.lexsort(holds.T[np.argsort(-holds.sum(0))] == 0), np.zeros(len(clips), bool)
    for index in order[EVERY - 1 :: EVERY]:
        held[parts[index]] = True
    return clips.where(~held), clips.where(held)


def preference(new: Detector, old: Detector, answers: LabelledFeatures) -> int:
    """1 if ``new`` agrees with more answers than ``old`` does, -1 if with fewer, and 0 if that is within chance.

    Each has the thresholds that the answers would give it. Chance is one standard error of McNemar's test.
    """
    gains = _right(new, answers).astype(int) - _right(old, answers)
    return int(np.sign(gains.sum())) if gains.sum() ** 2 > np.abs(gains).sum() else 0


def _right(detector: Detector, answers: LabelledFeatures) -> np.ndarray:
    margins = margins_of(detector, scores_of(detector, answers)).T
    stretches = [Stretches.of(answers, column) for column in range(len(margins))]
    peaks, heard = (
        [each.highest(own) for each, own in zip(stretches, margins, strict=True)],
        [s.heard for s in stretches],
    )
    return np.concatenate([(p > shift) == h for p, h, shift in zip(peaks, heard, shifts(peaks, heard), strict=True)])
