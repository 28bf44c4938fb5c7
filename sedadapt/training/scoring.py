"""A detector's scores on a tape, and the choice of its smoothing and thresholds."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from sedadapt.models.decision import SMOOTHING_FRAMES
from sedadapt.models.detector import Detector
from sedadapt.training.features import LabelledTape, Tape, white_noise

THRESHOLDS = expit(np.linspace(-2, 5, 71))
"""What calibration chooses among: 0.12 to 0.993."""


def frame_logits(detector: Detector, tape: Tape) -> np.ndarray:
    """Logits ``[frames, classes]`` with no lag, from overlapping windows of the tape."""
    ahead = detector.look_ahead_frames or 0
    before = detector.context_frames or detector.sequence_frames // 2
    kept = detector.chunk_frames if detector.context_frames else 8 * detector.sequence_frames
    window, starts = (
        np.arange(-before, kept + ahead + detector.context_frames),
        np.arange(0, max(len(tape), 2 * kept), kept),
    )
    logits = []  # Every group has at least two windows, as oneDNN is very slow on a batch of one.
    for group in np.array_split(starts, -(-len(starts) // 12)):
        power = tape.power[(group[:, None] + window) % len(tape)]
        outputs = detector.compiled_logits(power.reshape(len(group), -1, power.shape[-1])).numpy()
        logits.extend(outputs[:, before + ahead :][:, :kept])
    return np.concatenate(logits)[: len(tape)]


def _decided(detector: Detector, logits: np.ndarray) -> np.ndarray:
    delay = detector.decision.delay_frames
    return detector.decision(np.pad(logits, [(0, delay), (0, 0)], "edge")[None])["scores"].numpy()[0, delay:]


def frame_scores(detector: Detector, tape: Tape) -> np.ndarray:
    """Smoothed probabilities, ``[frames, classes]``."""
    return _decided(detector, frame_logits(detector, tape))


def share_above(scores: np.ndarray, where: np.ndarray | bool = True, thresholds: np.ndarray = THRESHOLDS) -> np.ndarray:
    """``[thresholds, classes]``: of the scores that ``where`` picks, the share above each threshold.

    ``thresholds`` is ``[thresholds]``, or ``[thresholds, classes]``. A class with none picked has a share of 0.
    """
    columns = np.broadcast_to(thresholds.reshape(len(thresholds), -1), (len(thresholds), scores.shape[1])).T
    shares = []
    for values, picked, column in zip(scores.T, np.broadcast_to(where, scores.shape).T, columns, strict=True):
        ranked = np.sort(values[picked])
        shares.append((len(ranked) - np.searchsorted(ranked, column, "right")) / max(len(ranked), 1))
    return np.stack(shares, 1)


def f1_scores(scores: np.ndarray, active: np.ndarray, thresholds: np.ndarray = THRESHOLDS) -> np.ndarray:
    """Frame F1, ``[thresholds, classes]``."""
    events, others = (active == 1).sum(0), (active == 0).sum(0)
    hits = events * share_above(scores, active == 1, thresholds)
    return 2 * hits / np.maximum(events + hits + others * share_above(scores, active == 0, thresholds), 1)


def best_thresholds(f1: np.ndarray) -> np.ndarray:
    """Each class's threshold at its broadest peak in ``[thresholds, classes]``, or 0.5 if there is none."""
    merit = gaussian_filter1d(f1, 4, 0, mode="nearest") - 0.003 * np.abs(logit(THRESHOLDS))[:, None]
    return THRESHOLDS[merit.argmax(0)]


def above_noise(detector: Detector, thresholds: np.ndarray, tape: Tape) -> np.ndarray:
    """The thresholds, raised as far as 0.5 where steady noise around a tape's level would pass them."""
    white = white_noise(detector.front_end)[: min(detector.sequence_frames, 80) * detector.hops_per_frame]
    colours = 10 ** (np.array([[0], [-1.5], [-3]]) * np.linspace(0, 1, white.shape[1]))
    gains = tape.level * np.geomspace(0.01, 300, 8)[:, None, None] * colours / colours.mean(1, keepdims=True)
    logits = detector.compiled_logits((white * gains.reshape(-1, 1, white.shape[1])).astype(np.float32))
    peaks = detector.decision(logits)["scores"].numpy()[:, detector.lag_frames :].max((0, 1), initial=0)
    return np.fmax(thresholds, np.minimum(1.25 * peaks, 0.5))


def class_f1(detector: Detector, tape: LabelledTape) -> np.ndarray:
    """Each class's frame F1 at the detector's own thresholds."""
    return f1_scores(frame_scores(detector, tape), tape.active, detector.thresholds[None])[0]


def calibrate(detector: Detector, validation: LabelledTape) -> None:
    """Give each class the smoothing and threshold that score best. Longer smoothing wins a near tie."""
    logits, lengths, curves = frame_logits(detector, validation), np.arange(SMOOTHING_FRAMES, 0, -2), []
    for length in lengths:
        detector.decision.smooth_over([int(length)] * len(detector.classes))
        curves.append(f1_scores(_decided(detector, logits), validation.active))
    chosen = (np.max(curves, 1) + 0.003 * lengths[:, None]).argmax(0)
    detector.decision.smooth_over(lengths[chosen])
    best = best_thresholds(np.array(curves)[chosen, :, np.arange(len(chosen))].T)
    detector.decision.thresholds.assign(above_noise(detector, best, validation))
