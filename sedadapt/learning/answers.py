"""Labels from a site as answers, in folds, and how a detector's scores agree with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from sedadapt.models.detector import Detector
from sedadapt.training.features import TAGGED, LabelledFeatures
from sedadapt.training.scoring import decided
from sedadapt.training.stretches import Stretches

PART_SECONDS = 30
"""Longer recordings are shared among folds in parts."""


@dataclass(frozen=True, eq=False)
class Answers:
    """Audio whose labels may be unknown anywhere.

    Attributes:
        features: The audio and its labels.
        parts: A number for each frame. Frames with one number are held out together.
    """

    features: LabelledFeatures
    parts: np.ndarray

    @classmethod
    def of(cls, features: LabelledFeatures, groups: Sequence[int] | None = None) -> Self:
        """``groups`` has a number for each recording, which is the same for those that share audio."""
        if groups is None and (features.active == TAGGED).any():  # Half of a tag says nothing.
            groups = range(len(features.edges) - 1)
        if groups is not None:
            return cls(features, np.repeat(groups, np.diff(features.edges)))
        parts = list(features.stretches(min(PART_SECONDS, features.timing.seconds(len(features)) / 6)))
        return cls(features, np.repeat(np.arange(len(parts)), [part.stop - part.start for part in parts]))

    @cached_property
    def stretches(self) -> list[Stretches]:
        """By class."""
        return [Stretches.of(self.features, column) for column in range(self.features.active.shape[1])]

    def folds(self, count: int, *, seed: int = 0) -> np.ndarray:
        """Each frame's fold. The parts are dealt in order of their labels, so that each fold gets some of each kind."""
        active, (_, parts) = self.features.active, np.unique(self.parts, return_inverse=True)
        holds = np.zeros((parts.max() + 1, 2 * active.shape[1]), bool)
        np.logical_or.at(holds, parts, np.concatenate([np.abs(active) > 0.5, active == 0], 1))
        rarest_last = holds.T[np.argsort(-holds.sum(0), stable=True)]
        order = np.lexsort([np.random.default_rng(seed).random(len(holds)), *~rarest_last])
        return (np.argsort(order) % count)[parts]

    def peaks(self, margins: np.ndarray) -> list[np.ndarray]:
        """By class, each answer's highest margin."""
        return [each.highest(own) for each, own in zip(self.stretches, margins.T, strict=True)]


def margins_of(detector: Detector, logits: np.ndarray) -> np.ndarray:
    """How far the scores of logits ``[frames, classes]`` are above a detector's thresholds, in logits."""
    scores, thresholds = (
        each.clip(1e-7, 1 - 1e-7) for each in (decided(detector.decision, logits), detector.thresholds)
    )
    return logit(scores) - logit(thresholds)
