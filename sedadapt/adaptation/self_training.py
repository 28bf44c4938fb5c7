"""Self-training: the detector labels the target, as strictly as the target's events are rare, and learns from that."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import logit

from sedadapt.adaptation.probe import Reading
from sedadapt.adaptation.problem import Problem
from sedadapt.adaptation.remix import TARGET_EXAMPLES, Examples, retrained
from sedadapt.models.detector import Detector
from sedadapt.training.augment import mixed, reverberated, stacked
from sedadapt.training.features import LabelledTape
from sedadapt.training.loop import Arrays, Batches, Job
from sedadapt.training.scoring import best_thresholds, f1_scores, frame_scores
from sedadapt.training.supervised import BATCH_EXAMPLES

_REMIXED_EXAMPLES = 6


def pseudo_labels(scores: np.ndarray, first: Reading, *, progress: float) -> np.ndarray:
    """Labels ``[frames, classes]`` from scores: 1 for the surest frames, NaN near or just below them, and 0 elsewhere.

    How many get each comes from the ``first`` reading alone; counted again, they would feed on their own errors. The
    zeros are what teach the site's other sounds: whatever outnumbers a class's events is not that class. A rare class
    starts with few ones, and gains more as ``progress`` goes from 0 to 1 and those sounds fall away.
    """
    rarity = first.rarity()

    def between(common: float, rare: float) -> np.ndarray:
        return common + rarity * (rare - common)

    def top(shares: np.ndarray) -> np.ndarray:
        return scores > [np.quantile(column, max(0, 1 - share)) for column, share in zip(scores.T, shares, strict=True)]

    density = np.minimum(first.density(), (first.target > between(0.5, 0.85)).mean(0))
    sure = top(density * between(0.9, 0.6 + 0.35 * progress)) & (scores > 0.5)
    unsure = top(np.minimum(density * between(2.2, 1.6), density + 0.25))
    unsure |= maximum_filter1d(sure, 24, 0, origin=7)  # From 4 frames before an event to 19 after: its tail is faint.
    return np.where(sure, 1, np.where(unsure, np.nan, 0)).astype(np.float16)


def _batch(make: Examples, target: LabelledTape, others: LabelledTape) -> Arrays:
    """Source events over the target, and the target's own events, half of them over more of its other sounds."""
    rng, own = make.rng, TARGET_EXAMPLES - _REMIXED_EXAMPLES
    # The channel reads low where few of the loudest frames are events, and knows nothing of the room.
    events = make.events(_REMIXED_EXAMPLES).scaled(np.array(2.5**make.strength))
    events = reverberated(events, rng, share=0.5 * make.strength)
    behind = stacked(make.heard(others, _REMIXED_EXAMPLES - 2), make.heard(target, 2))
    more = make.heard(others, own).only(rng.random(own) < 0.5)
    return make.with_source(stacked(mixed(events, behind, rng), mixed(make.heard(target, own), more, rng)))


@dataclass(frozen=True, kw_only=True)
class SelfTraining:
    """Trains on source events over all of the target's audio, and on that audio alone, with the detector's own labels.

    Attributes:
        steps: Updates in all.
        rounds: How many times the target is labelled.
        by_density: Label with :func:`pseudo_labels`. Otherwise, every score over 0.5 is an event and the rest are not.
    """

    name: ClassVar[str] = "self-training"

    steps: int = 1500
    rounds: int = 5
    by_density: bool = True

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted, first, validation = detector.copy(), problem.probe.read(detector), problem.validation
        source_thresholds = best_thresholds(f1_scores(frame_scores(detector, validation), validation.active))
        from_source = (np.arange(BATCH_EXAMPLES) >= TARGET_EXAMPLES)[:, None, None]
        strength = first.rarity().mean()  # With few events of its own, the target leans on imperfect remixed ones.

        def relabelled(number: int) -> Batches:
            reading = problem.probe.read(adapted) if number else first
            if self.by_density:
                labels = pseudo_labels(reading.target, first, progress=number / max(self.rounds - 1, 1))
            else:
                labels = (reading.target > 0.5) * 1.0
            target, empty = LabelledTape(problem.target.power, labels), (labels == 0).all(1)
            others = target[empty] if empty.mean() > 0.1 else target
            # The source's logits move with the thresholds, so that the source keeps its operating point.
            offset = from_source * (logit(reading.thresholds()) - logit(source_thresholds))
            return lambda rng: _batch(Examples(problem, adapted, rng, strength), target, others) | {"offset": offset}

        return retrained(adapted, self.name, relabelled, problem, job, steps=self.steps, rounds=self.rounds)
