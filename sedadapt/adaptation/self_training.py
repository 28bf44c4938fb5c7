"""Self-training: the detector labels the target where it is sure, and learns from that."""

from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from sedadapt.adaptation.problem import Problem
from sedadapt.adaptation.remix import filled, is_remixed, remixed
from sedadapt.models.detector import Detector
from sedadapt.training.augment import STRONG, stacked, through_other_devices, varied
from sedadapt.training.features import Features
from sedadapt.training.loop import Arrays, Batches, Job, fit_rounds
from sedadapt.training.scoring import logits_of
from sedadapt.training.supervised import Supervised


@dataclass(frozen=True, kw_only=True)
class SelfTraining:
    """Trains on the target's audio with the detector's own labels, and on the source.

    Attributes:
        steps: Updates in all.
        rounds: How many times the target is labelled.
        rate_share: The peak learning rate, as a share of that in source training.
        hearings: A label comes from the mean logit over so many recolourings of the target, and the target itself.
        sharpness: The factor by which labels are surer, in logits, than the scores that they come from.
        doubt: After remixing, the frames that come closest to passing stay unlabelled: so many for each that passes.
            In noise, they are often the faint part of an event.
    """

    name: ClassVar[str] = "self-training"

    steps: int = 600
    rounds: int = 3
    rate_share: float = 0.3
    hearings: int = 3
    sharpness: float = 2.0
    doubt: float = 0.6

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted, frames = detector.copy(), detector.sequence_frames

        def relabelled(number: int) -> Batches:
            target = problem.target.labelled(self._labels(adapted, problem.target, number))

            def batch(rng: Generator) -> Arrays:
                if is_remixed(detector):
                    both = stacked(varied(target, rng, 7, frames, STRONG), remixed(problem, target, rng, 6, frames))
                    return filled(both, problem, adapted, rng)
                return filled(varied(target, rng, 10, frames, STRONG), problem, adapted, rng)

            return batch

        trainer = Supervised(adapted, learning_rate=self.rate_share * adapted.learning_rate, steps=self.steps)
        curve = fit_rounds(trainer, relabelled, job, steps=self.steps, rounds=self.rounds)
        adapted.decision.thresholds.assign([0.5] * len(adapted.classes))
        adapted = adapted.with_curve(self.name, curve)
        return problem.probe.calibrated(adapted) if is_remixed(detector) else adapted

    def _labels(self, detector: Detector, target: Features, number: int) -> np.ndarray:
        """Soft labels that cross 0.5 where the detector decides: at first at its thresholds, and then as it learnt."""
        others = (through_other_devices(target, seed=1 + number * self.hearings + n) for n in range(self.hearings))
        logits = np.mean([logits_of(detector, each) for each in chain([target], others)], 0)
        logits -= 0 if number else logit(detector.thresholds)
        labels = expit(self.sharpness * logits)
        if is_remixed(detector):
            for column in labels.T:
                passed = (column > 0.5).mean()
                unsure = min(self.doubt * passed, (1 - passed) / 2)
                column[(column <= 0.5) & (column > np.quantile(column, 1 - passed - unsure))] = np.nan
        return labels
