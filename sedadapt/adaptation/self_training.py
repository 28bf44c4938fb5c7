"""Self-training: the detector labels the target, as strictly as the target's events are rare, and learns from that."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.ndimage import maximum_filter1d
from scipy.special import logit

from sedadapt.adaptation.problem import Problem
from sedadapt.adaptation.remix import TARGET_EXAMPLES, heard, with_source
from sedadapt.models.detector import Detector
from sedadapt.training.augment import mixed, stacked
from sedadapt.training.loop import Arrays, Batches, Job, fit_rounds
from sedadapt.training.scoring import best_thresholds, f1_scores, frame_scores
from sedadapt.training.supervised import BATCH_EXAMPLES, Supervised
from sedadapt.training.tape import LabelledTape


def pseudo_labels(scores: np.ndarray, density: np.ndarray) -> np.ndarray:
    """Labels ``[frames, classes]`` from scores: 1 for the surest frames, NaN near or just below them, and 0 elsewhere.

    The zeros are what teach the site's other sounds: whatever outnumbers a class's density is not that class.
    """

    def top(shares: np.ndarray) -> np.ndarray:
        return scores > [np.quantile(column, max(0, 1 - share)) for column, share in zip(scores.T, shares, strict=True)]

    # False alarms make up more of a low estimate of density, so less of it is believed.
    sure = top(density * np.interp(density, (0.05, 0.15), (0.6, 0.9))) & (scores > 0.5)
    unsure = top(np.minimum(density * np.interp(density, (0.05, 0.15), (1.2, 2.2)), density + 0.25))
    unsure |= maximum_filter1d(sure, 24, 0, origin=7)  # From 4 frames before an event to 19 after: its tail is faint.
    return np.where(sure, 1, np.where(unsure, np.nan, 0)).astype(np.float16)


@dataclass(frozen=True, kw_only=True)
class SelfTraining:
    """Trains on source events over all of the target's audio, and on that audio alone, with the detector's own labels.

    Attributes:
        steps: Updates in all.
        rounds: How many times the target is labelled.
        by_density: Label with :func:`pseudo_labels`. Otherwise, every score over 0.5 is an event and the rest are not.
    """

    name: ClassVar[str] = "self-training"

    steps: int = 1000
    rounds: int = 4
    by_density: bool = True

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted, frames, validation = detector.copy(), detector.sequence_frames, problem.validation
        density = problem.probe.read(detector).density()  # Once: estimated again, it would feed on its own errors.
        source_thresholds = best_thresholds(f1_scores(frame_scores(detector, validation), validation.active))
        from_source = (np.arange(BATCH_EXAMPLES) >= TARGET_EXAMPLES)[:, None, None]

        def relabelled(_: int) -> Batches:
            reading = problem.probe.read(adapted)
            labels = pseudo_labels(reading.target, density) if self.by_density else (reading.target > 0.5) * 1.0
            target, empty = LabelledTape(problem.target.power, labels), (labels == 0).all(1)
            other_sounds = target[empty] if empty.mean() > 0.1 else target
            # The source's logits move with the thresholds, so that the source keeps its operating point.
            offset = from_source * (logit(reading.thresholds()) - logit(source_thresholds))

            def batch(rng: Generator) -> Arrays:
                events = problem.channel.events(problem.source_events, rng, 9, frames)
                behind = stacked(heard(other_sounds, rng, 6, frames), heard(target, rng, 3, frames))
                examples = stacked(mixed(events, behind, rng), heard(target, rng, TARGET_EXAMPLES - 9, frames))
                return with_source(examples, problem, adapted, rng) | {"offset": offset}

            return batch

        trainer = Supervised(adapted, learning_rate=0.6 * adapted.learning_rate, steps=self.steps)
        curve = fit_rounds(trainer, relabelled, job, steps=self.steps, rounds=self.rounds)
        return problem.probe.calibrated(adapted.with_curve(self.name, curve))
