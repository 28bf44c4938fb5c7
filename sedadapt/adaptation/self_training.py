"""Self-training: the detector labels the target where it is sure, and learns from that."""

from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.ndimage import binary_propagation, maximum_filter1d
from scipy.special import expit, logit
from scipy.stats import rankdata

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

EDGE_FRAMES = 24
"""Around a likely event, and mostly after it, so many stay unlabelled: in noise, an event's edges are faint."""

COMMON_SHARE, LEAST_TRUST = 0.2, 1 / 3
"""Where the mean class fills less of the target, more of the detections are other sounds. Trust in them falls in
proportion, as far as the second figure."""


@dataclass(frozen=True, kw_only=True)
class SelfTraining:
    """Trains on the target's audio with the detector's own labels, and on the source.

    Attributes:
        steps: Updates in all.
        rounds: How many times the target is labelled.
        rate_share: The peak learning rate, as a share of that in source training.
        hearings: A label comes from the mean logit over so many recolourings of the target, and the target itself.
        sharpness: The factor by which labels are surer, in logits, than the scores that they come from.
        sure_share, unsure_share: After remixing, labels go by rank, or each round would learn more of the site's other
            sounds as events. As multiples of the frames that a class fills at the start, the first is how many of the
            highest are labelled as events, and the second how many are not labelled as background. Where events are
            rare, only the runs of frames that peak highest count, and the sure ones count whole.
    """

    name: ClassVar[str] = "self-training"

    steps: int = 600
    rounds: int = 3
    rate_share: float = 0.3
    hearings: int = 3
    sharpness: float = 2.0
    sure_share: float = 0.7
    unsure_share: float = 1.6

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted, frames = detector.copy(), detector.sequence_frames
        class_shares = problem.probe.class_shares(detector) if is_remixed(detector) else None

        def relabelled(number: int) -> Batches:
            logits = self._logits(adapted, problem.target, number)
            if class_shares is not None:
                labels = self._by_rank(logits, class_shares)
            else:  # They cross 0.5 where the detector decides: at first at its thresholds, and then as it learnt.
                labels = expit(self.sharpness * (logits - (0 if number else logit(detector.thresholds))))
            target, eventless = problem.target.labelled(labels), (labels == 0).all(1)
            # Where most of the target is eventless, sounds are mixed over that part: it holds the look-alikes.
            behind = target.where(eventless) if eventless.mean() > 0.5 else target

            def batch(rng: Generator) -> Arrays:
                if not is_remixed(detector):
                    return filled(varied(target, rng, OWN_EXAMPLES, frames, STRONG), problem, adapted, rng)
                own = BATCH_EXAMPLES - SOURCE_EXAMPLES - REMIXED_EXAMPLES
                more = varied(behind, rng, own, frames, MILD, on_events=0).only(rng.random(own) < 0.5)
                noisier = mixed(varied(target, rng, own, frames, STRONG), more, rng)
                pasted = remixed(problem, behind, rng, REMIXED_EXAMPLES, frames)
                return filled(stacked(noisier, pasted), problem, adapted, rng)

            return batch

        trainer = Supervised(adapted, learning_rate=self.rate_share * adapted.learning_rate, steps=self.steps)
        curve = fit_rounds(trainer, relabelled, job, steps=self.steps, rounds=self.rounds)
        adapted.decision.thresholds.assign([0.5] * len(adapted.classes))
        adapted = adapted.with_curve(self.name, curve)
        return problem.probe.calibrated(adapted) if is_remixed(detector) else adapted

    def _logits(self, detector: Detector, target: Features, number: int) -> np.ndarray:
        others = (through_other_devices(target, seed=1 + number * self.hearings + n) for n in range(self.hearings))
        return np.mean([logits_of(detector, each) for each in chain([target], others)], 0)

    def _by_rank(self, logits: np.ndarray, class_shares: np.ndarray) -> np.ndarray:
        ranks = rankdata(-logits, "max", axis=0) / len(logits)
        trust = np.clip(class_shares.mean() / COMMON_SHARE, LEAST_TRUST, 1)

        def runs(peak_share: float, share: float) -> np.ndarray:
            peaks, high = ranks <= trust * peak_share * class_shares, ranks <= share * class_shares
            return binary_propagation(peaks, np.ones((3, 1)), high)

        sure = runs(self.sure_share, 1 - trust * (1 - self.sure_share))
        unsure = maximum_filter1d(runs(self.unsure_share, self.unsure_share), EDGE_FRAMES, 0, origin=EDGE_FRAMES // 4)
        return np.where(sure, 1, np.where(unsure, np.nan, 0))
