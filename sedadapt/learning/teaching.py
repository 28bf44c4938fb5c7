"""Teaching a detector its answers. Held-out ones set the thresholds, and decide whether the network changes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from sedadapt.adaptation.problem import Problem
from sedadapt.learning.answers import Answers, margins_of
from sedadapt.learning.correction import classified, corrected, embedded
from sedadapt.learning.retraining import retrained
from sedadapt.learning.thresholds import keeping_recall, shifts
from sedadapt.models.detector import Detector
from sedadapt.training.loop import Job
from sedadapt.training.scoring import logits_of

_SUREST = 1e-4


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A detector on answers that it was not taught.

    Attributes:
        shifts: What the answers would add to its thresholds, in logits.
        peaks: By class, how far each answer's highest score is then above the threshold.
        errors: Each answer's squared error, with its peak as log-odds.
    """

    shifts: np.ndarray
    peaks: list[np.ndarray]
    errors: np.ndarray

    @classmethod
    def of(cls, detector: Detector, answers: Answers, margins: np.ndarray, start: np.ndarray | float = 0) -> Self:
        """``start`` is a first shift. A pretrained network times events coarsely, so its frames are not counted."""
        moved = start + shifts(answers, margins - start, by_frames=not detector.pretrained)
        peaks, heard = answers.peaks(margins - moved), np.concatenate([each.heard for each in answers.stretches])
        return cls(moved, peaks, np.square(expit(np.concatenate(peaks)) - heard))

    def lead_over(self, other: Self) -> float:
        """How much nearer to the answers this is, in standard errors; NaN if they do not differ."""
        gains = other.errors - self.errors
        return float(gains.sum() / np.linalg.norm(gains)) if gains.any() else np.nan


def taught(detector: Detector, answers: Answers, problem: Problem | None, job: Job) -> Detector:
    """A copy that agrees better with ``answers``. Its ``history["answers"]`` says what they changed, by class.

    Args:
        detector: It was not trained on the answers.
        answers: From the target.
        problem: What the detector was adapted with. A pretrained one needs none.
        job: The seed and the progress report.
    """
    if problem is None or detector.pretrained:
        logits = classified(detector, features := embedded(detector, answers.features))
        pupil, held_out = corrected(detector, answers, logits, features, job)
    else:
        pupil, held_out = retrained(detector, answers, logits := logits_of(detector, answers.features), problem, job)
    old, new = margins_of(detector, logits), margins_of(detector, held_out)
    start = 0 if detector.pretrained else keeping_recall(answers, old, new)  # Training on noes lowers every score.
    plain, learnt = HeldOut.of(detector, answers, old), HeldOut.of(pupil, answers, new, start)
    retaught = learnt.lead_over(plain) > -1  # Each held-out score comes from only a part of the answers.
    result, judged = (pupil, learnt) if retaught else (detector.copy(), plain)
    before = detector.thresholds
    moved = expit(logit(before) + judged.shifts).clip(_SUREST, 1 - _SUREST)
    result.decision.thresholds.assign(np.where(judged.shifts, moved, before))
    thresholds = np.stack([before, result.thresholds], 1).tolist()
    rows = zip(detector.classes, answers.stretches, answers.peaks(old), judged.peaks, thresholds, strict=True)
    classes = {name: _counts(each.heard, was, now) | {"thresholds": bars} for name, each, was, now, bars in rows}
    return result.noting(answers={"network_changed": retaught, "classes": classes})


def _counts(heard: np.ndarray, *peaks: np.ndarray) -> dict[str, Any]:
    return {
        "yes": int(heard.sum()),
        "no": int((~heard).sum()),
        "found": [int((each[heard] > 0).sum()) for each in peaks],
        "false": [int((each[~heard] > 0).sum()) for each in peaks],
    }
