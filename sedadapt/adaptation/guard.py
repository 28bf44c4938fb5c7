"""The guard: whether a stage has improved a detector, decided on the target's own audio with no labels.

A detector that has learnt a target's sounds decides the same when the microphone is changed a little. One that is
guessing, or has learnt something else, does not.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sedadapt.adaptation.problem import Problem
from sedadapt.models.detector import Detector
from sedadapt.training.scoring import class_f1, scores_of

LEAST_TARGET_SECONDS = 60
"""Less audio than this can neither be learnt from nor judged on."""

LEAST_FIRED_SECONDS = 2
"""A class that is reported for less than this is taken to be absent from the target."""

LEAST_GAIN = 0.05
"""The share of the unsteadiness before it that a stage must remove."""

TIE = 0.15
"""A stage that adds less than this share of unsteadiness is about as steady: seeds differ by as much."""


@dataclass(frozen=True, eq=False)
class Signals:
    """What can be measured of a detector without target labels, for each class.

    Attributes:
        steadiness: The agreement, as Cohen's kappa, of its decisions on the target and on the same audio recoloured.
            A detector that is always on, or always off, has none.
        fired: The share of the target in which it reports the class.
        present: Whether that is enough to judge.
        source_f1, probe_f1: Its F1 by frames on the source's validation audio, as it is and remixed.
    """

    steadiness: np.ndarray
    fired: np.ndarray
    present: np.ndarray
    source_f1: np.ndarray
    probe_f1: np.ndarray

    @classmethod
    def of(cls, detector: Detector, problem: Problem) -> Self:
        on, again = (scores_of(detector, each) > detector.thresholds for each in (problem.target, problem.recoloured))
        chance = on.mean(0) * (1 - again.mean(0)) + again.mean(0) * (1 - on.mean(0))
        steadiness = np.divide(chance - (on != again).mean(0), chance, where=chance > 0, out=0 * chance)
        present = on.sum(0) >= detector.timing.frames_in(LEAST_FIRED_SECONDS)
        known = (class_f1(detector, each) for each in (problem.validation, problem.probe.features))
        return cls(steadiness, on.mean(0), present, *known)

    @property
    def score(self) -> float:
        return float(self.steadiness[self.present].mean()) if self.present.any() else 0.0

    def objection(self, before: Self, preference: int = 0) -> str | None:
        """Why this detector should not replace the one before it, if there is a reason.

        A ``preference`` of held-out target labels, for or against, outweighs steadiness.
        """
        if self._has_lost_a_class(before):
            return "it has lost a class"
        if preference:
            return "it does worse on held-out target labels" if preference < 0 else None
        if not self.present.any():
            return "it finds too little in the target to be judged"
        if not self._steadier(before, LEAST_GAIN):
            return "its decisions on the target are not clearly steadier"
        return None

    def wins_a_tie(self, before: Self) -> bool:
        """Whether this detector is about as steady as the one before it, and better on the probe."""
        tied = self.present.any() and not self._has_lost_a_class(before) and self._steadier(before, -TIE)
        return bool(tied and self.probe_f1.mean() > before.probe_f1.mean())

    def _has_lost_a_class(self, before: Self) -> bool:
        on_source, on_probe = self.source_f1 < before.source_f1 / 2, self.probe_f1 < before.probe_f1 / 2
        return bool(on_source.any() or on_probe[~self.present].any())

    def _steadier(self, before: Self, gain: float) -> bool:
        return bool(1 - self.score < (1 - gain) * (1 - before.steadiness[self.present].mean()))
