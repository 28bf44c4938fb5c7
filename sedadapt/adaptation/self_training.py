"""Self-training: the detector labels the target where it is sure, and learns from that."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from sedadapt.adaptation.problem import Problem
from sedadapt.adaptation.remix import filled, is_remixed, remixed
from sedadapt.models.detector import Detector
from sedadapt.training.augment import MILD, stacked, varied
from sedadapt.training.loop import Arrays, Batches, Job, fit_rounds
from sedadapt.training.scoring import scores_of
from sedadapt.training.supervised import Supervised


@dataclass(frozen=True, kw_only=True)
class SelfTraining:
    """Trains on the target's audio with the detector's own labels, and on the source.

    Attributes:
        steps: Updates in all.
        rounds: How many times the target is labelled.
        rate_share: The peak learning rate, as a share of that in source training.
        sure, doubtful: On a scale whose threshold is 0.5, scores over the first are events and under the second not.
    """

    name: ClassVar[str] = "self-training"

    steps: int = 600
    rounds: int = 3
    rate_share: float = 0.3
    sure: float = 0.55
    doubtful: float = 0.2

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted, frames = detector.copy(), detector.sequence_frames

        def relabelled(number: int) -> Batches:
            scores = expit(logit(scores_of(adapted, problem.target)) - logit(adapted.thresholds))
            labels = np.where(scores > self.sure, 1, np.where(scores > self.doubtful, np.nan, 0))
            target = problem.target.labelled(labels)

            def batch(rng: Generator) -> Arrays:
                if is_remixed(detector):
                    both = stacked(varied(target, rng, 7, frames, MILD), remixed(problem, target, rng, 6, frames))
                    return filled(both, problem, adapted, rng)
                return filled(varied(target, rng, 10, frames, MILD), problem, adapted, rng)

            return batch

        trainer = Supervised(adapted, learning_rate=self.rate_share * adapted.learning_rate, steps=self.steps)
        curve = fit_rounds(trainer, relabelled, job, steps=self.steps, rounds=self.rounds)
        adapted = adapted.with_curve(self.name, curve)
        return problem.probe.calibrated(adapted) if is_remixed(detector) else adapted
