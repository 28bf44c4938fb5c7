"""Self-training: the detector labels the target, as strictly as the target's events are rare, and learns from that."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy.ndimage import maximum_filter1d
from scipy.special import logit

from sedadapt.adaptation.problem import Problem
from sedadapt.adaptation.remix import heard, with_source
from sedadapt.models.detector import Detector
from sedadapt.training.augment import K, stacked
from sedadapt.training.loop import Arrays, Batches, Job, fit_rounds
from sedadapt.training.scoring import best_thresholds, f1_scores, frame_scores
from sedadapt.training.supervised import Supervised
from sedadapt.training.tape import LabelledTape


def pseudo_labels(scores: np.ndarray, density: np.ndarray) -> np.ndarray:
    """Labels ``[frames, classes]`` from scores: 1 for the surest frames, NaN near or just below them, and 0 elsewhere.

    The zeros are what teach the site's other sounds: whatever outnumbers a class's density is not that class.
    """

    def top(shares: np.ndarray) -> np.ndarray:
        return scores > [np.quantile(column, max(0, 1 - share)) for column, share in zip(scores.T, shares, strict=True)]

    sure = top(K.get("pos", 0.6) * density) & (scores > 0.5)
    unsure = top(K.get("unk", 1.3) * density) | maximum_filter1d(sure, K.get("mar", 9), 0)
    return np.where(sure, 1, np.where(unsure, np.nan, 0)).astype(np.float16)


@dataclass(frozen=True, kw_only=True)
class SelfTraining:
    """Trains on source events over all of the target's audio, which is labelled anew in each of ``rounds``."""

    name: ClassVar[str] = "self-training"

    steps: int = 1000
    rounds: int = 4

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted, frames = detector.copy(), detector.sequence_frames
        source_thresholds = best_thresholds(f1_scores(frame_scores(detector, problem.validation), problem.validation.active))

        def relabelled(_: int) -> Batches:
            reading = problem.probe.read(adapted)
            target = LabelledTape(problem.target.power, pseudo_labels(reading.target, reading.density()))
            empty = (target.active == 0).all(1)
            others = target[empty] if empty.mean() > 0.1 else target
            if "spy" in K:
                K["spy"](adapted, reading, target)
            # The source's logits move with the thresholds, so that the source keeps its operating point.
            offset = logit(reading.thresholds()) - logit(source_thresholds)
            offset = offset * K.get("off", 1) * (np.arange(16) >= 14)[:, None, None]
            a, b, c = K.get("parts", (6, 4, 4))

            def batch(rng: Generator) -> Arrays:
                events = problem.channel.events(problem.source_events, rng, a + b, frames)
                mixed = events + stacked(heard(others, rng, a, frames), heard(target, rng, b, frames))
                return with_source(stacked(mixed, heard(target, rng, c, frames)), problem, adapted, rng) | {"offset": offset}

            return batch

        trainer = Supervised(adapted, learning_rate=K.get("lr", 0.6) * adapted.learning_rate, steps=self.steps, frozen=K.get('frz', 0))
        curve = fit_rounds(trainer, relabelled, job, steps=self.steps, rounds=self.rounds)
        return problem.probe.calibrated(adapted.with_curve(self.name, curve))
