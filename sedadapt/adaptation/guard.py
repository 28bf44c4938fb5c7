"""The guard: whether a stage has improved a detector, decided on the target's own audio with no labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sedadapt.adaptation.problem import Problem
from sedadapt.models.detector import Detector
from sedadapt.training.scoring import class_f1, scores_of

LEAST_TARGET_SECONDS = 60
"""Less audio than this can neither be learnt from nor judged on."""


@dataclass(frozen=True, eq=False)
class Signals:
    """What can be measured of a detector without target labels, for each class.

    Attributes:
        stability: The agreement, as Cohen's kappa, of its decisions on the target and on the same audio recoloured.
        fired: The share of the target in which it reports the class.
        source_f1: Its F1 by frames on the source's validation audio.
    """

    stability: np.ndarray
    fired: np.ndarray
    source_f1: np.ndarray

    @classmethod
    def of(cls, detector: Detector, problem: Problem) -> Self:
        on, again = (scores_of(detector, each) > detector.thresholds for each in (problem.target, problem.recoloured))
        chance = on.mean(0) * (1 - again.mean(0)) + again.mean(0) * (1 - on.mean(0))
        stability = np.where(chance > 0, 1 - (on != again).mean(0) / np.maximum(chance, 1e-9), 0)
        return cls(stability, on.mean(0), class_f1(detector, problem.validation))

    @property
    def score(self) -> float:
        return float(self.stability.mean())

    def objection(self, best: Self) -> str | None:
        """Why this detector should not replace the best so far, if there is a reason."""
        if (self.source_f1 < best.source_f1 / 2).any():
            return "it has lost a class"
        if self.score <= best.score:
            return "its decisions on the target are no steadier"
        return None
