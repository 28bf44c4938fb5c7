"""Choosing how scores become events: each class's smoothing, gap to bridge, shortest event and threshold."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import logit

from sedadapt.events import runs
from sedadapt.models.decision import SMOOTHING_FRAMES, Decision
from sedadapt.models.detector import Detector
from sedadapt.training.augment import decibels, steady_noise
from sedadapt.training.features import Features, LabelledFeatures
from sedadapt.training.scoring import THRESHOLDS, decided, event_f1, frame_f1, logits_of, on_and_off
from sedadapt.training.stretches import clip_f1

MOST_GAP_FRAMES, MOST_BLIP_FRAMES = 6, 3
"""Each frame of either delays every answer by one."""

NEAR_TIE = 0.003
"""A difference in F1 that decides nothing."""


def with_best_decision(detector: Detector, source: LabelledFeatures, validation: LabelledFeatures) -> Detector:
    """The same networks, with the decision that scores best on ``validation``, by frames and events alike.

    A class that has only tags there is scored by clips.
    The source's labels bound the choice: nothing may span over half of what nine in ten events, or gaps, last.
    """
    logits, classes = logits_of(detector, validation), len(detector.classes)
    events, gaps = (np.array([_usually_over(each) // 2 for each in where.T]) for where in on_and_off(source.active))

    def decision(smoothing: np.ndarray, gap: np.ndarray, blip: np.ndarray) -> Decision:
        made = Decision(gap.tolist(), blip.tolist())
        made.build((1, None, classes))
        made.smooth_over(smoothing.tolist())
        return made

    def merits(settings: np.ndarray) -> np.ndarray:
        scores = decided(decision(*settings), logits)
        timed = (frame_f1(scores, validation.active) + event_f1(scores, validation.active)) / 2
        return timed + clip_f1(scores, validation)

    # From the longest smoothing and the least delay, each setting in turn changes where that gains.
    smoothing = np.minimum(SMOOTHING_FRAMES, np.minimum(events, gaps) // 2 * 2 + 1)
    gap, blip = np.minimum(gaps, MOST_GAP_FRAMES), np.minimum(events, MOST_BLIP_FRAMES)
    best = merits(settings := np.array([smoothing, 0 * gap, 0 * blip]))
    for row, values in ((1, [gap // 2, gap]), (2, [blip // 2, blip]), (0, [smoothing // 2 | 1, 1])):
        for value in values:
            tried = settings.copy()
            tried[row] = value
            if (better := (curves := merits(tried)).max(0) > best.max(0) + NEAR_TIE).any():
                settings[:, better], best[:, better] = tried[:, better], curves[:, better]
    detector = detector.with_head(detector.classifier, decision(*settings))
    detector.decision.thresholds.assign(above_noise(detector, best_thresholds(best), validation))
    return detector


def _usually_over(where: np.ndarray) -> int:
    lengths = np.diff(runs(where))
    return int(np.quantile(lengths, 0.1)) if lengths.size else 2 * SMOOTHING_FRAMES


def best_thresholds(f1: np.ndarray) -> np.ndarray:
    """Each class's threshold at its broadest peak in ``[thresholds, classes]``, or 0.5 if there is none."""
    merit = gaussian_filter1d(f1, 2, 0, mode="nearest") - NEAR_TIE * np.abs(logit(THRESHOLDS))[:, None]
    return THRESHOLDS[merit.argmax(0)]


def above_noise(detector: Detector, thresholds: np.ndarray, features: Features) -> np.ndarray:
    """The thresholds, raised as far as 0.5 where steady noise around the features' level would pass them."""
    rng, examples = np.random.default_rng(0), 24
    noise = steady_noise(detector, rng, examples, detector.sequence_frames * (1 if detector.context_frames else 4))
    logits = detector.compiled_logits(noise.scaled(features.level * decibels(rng, -20, 25, examples)).power)
    peaks = detector.decision(logits)["scores"].numpy()[:, detector.lag_frames :].max((0, 1), initial=0)
    return np.fmax(thresholds, np.minimum(1.5 * peaks, 0.5))
