"""Self-training: the detector labels the target where it is sure, and learns from that."""

from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from sedadapt.adaptation.problem import Problem
from sedadapt.adaptation.remix import SOURCE_EXAMPLES, filled, is_remixed, remixed
from sedadapt.models.detector import Detector
from sedadapt.training.augment import MILD, STRONG, mixed, stacked, through_other_devices, varied
from sedadapt.training.features import Features
from sedadapt.training.loop import Arrays, Batches, Job, fit_rounds
from sedadapt.training.scoring import logits_of
from sedadapt.training.supervised import BATCH_EXAMPLES, Supervised

OWN_EXAMPLES = 10
"""Of each batch, from the target. The rest are the source's."""

REMIXED_EXAMPLES = 6
"""After remixing, so many have source events over the target, and half of its own have more of its audio added."""


@dataclass(frozen=True, kw_only=True)
class SelfTraining:
    """Trains on the target's audio with the detector's own labels, and on the source.

    Attributes:
        steps: Updates in all.
        rounds: How many times the target is labelled.
        rate_share: The peak learning rate, as a share of that in source training.
        hearings: A label comes from the mean logit over so many recolourings of the target, and the target itself.
        sharpness: The factor by which labels are surer, in logits, than the scores that they come from.
        rare_share: After remixing, frames a little below the threshold stay unlabelled, as in noise they are often the
            faint part of an event. That band is the log of how much commoner than this share of the time a class is.
    """

    name: ClassVar[str] = "self-training"

    steps: int = 600
    rounds: int = 3
    rate_share: float = 0.3
    hearings: int = 3
    sharpness: float = 2.0
    rare_share: float = 0.02

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted, frames = detector.copy(), detector.sequence_frames

        def relabelled(number: int) -> Batches:
            target = problem.target.labelled(self._labels(adapted, problem.target, number))

            def batch(rng: Generator) -> Arrays:
                if not is_remixed(detector):
                    return filled(varied(target, rng, OWN_EXAMPLES, frames, STRONG), problem, adapted, rng)
                own = BATCH_EXAMPLES - SOURCE_EXAMPLES - REMIXED_EXAMPLES
                more = varied(target, rng, own, frames, MILD, on_events=0).only(rng.random(own) < 0.5)
                noisier = mixed(varied(target, rng, own, frames, STRONG), more, rng)
                pasted = remixed(problem, target, rng, REMIXED_EXAMPLES, frames)
                return filled(stacked(noisier, pasted), problem, adapted, rng)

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
        band = is_remixed(detector) * np.log1p((logits > 0).mean(0) / self.rare_share)
        return np.where((-band < logits) & (logits < 0), np.nan, expit(self.sharpness * logits))
