"""Plain fine-tuning, the baseline for using a few target labels."""

from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from sedadapt.adaptation.problem import Problem
from sedadapt.errors import InputError
from sedadapt.models.detector import Detector
from sedadapt.training.augment import ROUGH, varied
from sedadapt.training.loop import Arrays, Job, fit_rounds
from sedadapt.training.supervised import BATCH_EXAMPLES, Supervised, lagged


@dataclass(frozen=True, kw_only=True)
class FineTuning:
    """Trains on the labelled target clips alone, varied as in training, and answers at 0.5."""

    name: ClassVar[str] = "fine-tuning"

    steps: int = 300
    learning_rate: float = 1e-3

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        if (clips := problem.labelled_target) is None:
            raise InputError(f"{self.name} needs --target-labels")
        adapted = detector.copy()

        def batch(rng: Generator) -> Arrays:
            return lagged(varied(clips, rng, BATCH_EXAMPLES, adapted.sequence_frames, ROUGH), adapted)

        trainer = Supervised(adapted, learning_rate=self.learning_rate, steps=self.steps)
        curve = fit_rounds(trainer, lambda _: batch, job, steps=self.steps, rounds=3)
        adapted.decision.thresholds.assign([0.5] * len(adapted.classes))
        return adapted.with_curve(self.name, curve)
