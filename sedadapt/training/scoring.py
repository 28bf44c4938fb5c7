"""A detector's scores on features, and their F1 by frames and by events."""

from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit

from sedadapt.events import runs
from sedadapt.models.decision import Decision
from sedadapt.models.detector import Detector
from sedadapt.training.features import Features, LabelledFeatures

THRESHOLDS = expit(np.linspace(-2, 5, 36))
"""What calibration chooses among: 0.12 to 0.993."""

LEAST_OVERLAP = 0.3
"""The intersection over union at which a detection has found an event, as in DCASE's bioacoustic task."""

_GROUP_FRAMES = 8000
_LAST: WeakKeyDictionary[Features, tuple[object, np.ndarray]] = WeakKeyDictionary()


def logits_of(detector: Detector, features: Features) -> np.ndarray:
    """Logits ``[frames, classes]`` with no lag. Each recording is heard from its start, as a stream hears it.

    The last result for the same features is kept, as thresholds, the guard and the next stage all ask for it.
    """
    parts = detector.log_mel, detector.mapping, detector.classifier
    state = detector.compiled_logits, hash(tuple(each.tobytes() for part in parts for each in part.get_weights()))
    if (last := _LAST.get(features)) is None or last[0] != state:
        last = _LAST[features] = state, _in_windows(detector, features)
    return last[1].copy()


def _in_windows(detector: Detector, features: Features) -> np.ndarray:
    context, sequence = detector.context_frames, detector.sequence_frames
    if context:
        size, before, ahead, lead = sequence, context, 0, 2 * context
        step = detector.chunk_frames
    else:
        size, before, ahead, lead = 8 * sequence, 3 * sequence // 2, detector.look_ahead_frames or 0, 0
        size = min(size, max(int(np.diff(features.edges).max()) + ahead, 2 * (before + ahead)))
        step = size - before - ahead
    windows = []  # Where each starts, the frames that it decides, and its recording.
    for first, end in pairwise(features.edges):
        start, done = first - lead, first
        while done < end:
            windows.append((start, done, done := min(start + before + step, end), first, end))
            start += step
    logits = np.empty((len(features), len(detector.classes)), np.float32)
    for group in np.array_split(np.array(windows), -(-len(windows) // max(_GROUP_FRAMES // size, 4))):
        group = np.resize(group, (max(len(group), 2), 5))  # oneDNN is very slow on a batch of one.
        places = group[:, :1] + np.arange(size)
        inside = (group[:, 3:4] <= places) & (places < group[:, 4:])
        power = features.power[np.clip(places, 0, len(features) - 1)] * inside[..., None, None]
        outputs = detector.compiled_logits(power.reshape(len(group), -1, power.shape[-1])).numpy()
        for (start, done, until, _, _), output in zip(group, outputs, strict=True):
            logits[done:until] = output[done - start + ahead : until - start + ahead]
    return logits


def decided(decision: Decision, logits: np.ndarray) -> np.ndarray:
    """The scores of logits ``[frames, classes]``, with no lag."""
    delay = decision.delay_frames
    return decision(np.pad(logits, [(0, delay), (0, 0)], "edge")[None])["scores"].numpy()[0, delay:]


def scores_of(detector: Detector, features: Features) -> np.ndarray:
    """The probabilities that a detector thresholds, ``[frames, classes]``."""
    return decided(detector.decision, logits_of(detector, features))


def by_class(thresholds: np.ndarray, classes: int) -> np.ndarray:
    """``[thresholds, classes]``, from that or from ``[thresholds]`` that all classes share."""
    return np.broadcast_to(thresholds.reshape(len(thresholds), -1), (len(thresholds), classes))


def share_above(scores: np.ndarray, where: np.ndarray | bool = True, thresholds: np.ndarray = THRESHOLDS) -> np.ndarray:
    """``[thresholds, classes]``: of the scores that ``where`` picks, the share above each threshold.

    ``thresholds`` is ``[thresholds]``, or ``[thresholds, classes]``. A class with none picked has a share of 0.
    """
    columns = by_class(thresholds, scores.shape[1]).T
    shares = []
    for values, picked, column in zip(scores.T, np.broadcast_to(where, scores.shape).T, columns, strict=True):
        ranked = np.sort(values[picked])
        shares.append((len(ranked) - np.searchsorted(ranked, column, "right")) / max(len(ranked), 1))
    return np.stack(shares, 1)


def on_and_off(active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where labels say that a class is on, and where that it is off. Unknown and tagged frames are neither."""
    return active > 0.5, (active >= 0) & (active <= 0.5)


def frame_f1(scores: np.ndarray, active: np.ndarray, thresholds: np.ndarray = THRESHOLDS) -> np.ndarray:
    """F1 by frames, ``[thresholds, classes]``."""
    on, off = on_and_off(active)
    hits, false_alarms = (where.sum(0) * share_above(scores, where, thresholds) for where in (on, off))
    return 2 * hits / np.maximum(on.sum(0) + hits + false_alarms, 1)


def event_f1(scores: np.ndarray, active: np.ndarray, thresholds: np.ndarray = THRESHOLDS) -> np.ndarray:
    """F1 by events, ``[thresholds, classes]``. One detection finds one event at most."""
    on, off = on_and_off(active)
    bars = by_class(thresholds, scores.shape[1])
    f1 = np.zeros(bars.shape)
    for column in range(scores.shape[1]):
        truth, known = np.ascontiguousarray(on[:, column]), on[:, column] | off[:, column]
        events, values = runs(truth), np.where(known, scores[:, column], 0)
        for row, bar in enumerate(bars[:, column]):
            found, shared = runs(values > bar), runs((values > bar) & truth)
            pairs = [np.searchsorted(each[:, 0], shared[:, 0], "right") - 1 for each in (events, found)]
            union = np.diff(events[pairs[0]]) + np.diff(found[pairs[1]]) - np.diff(shared)
            close = (np.diff(shared) >= LEAST_OVERLAP * union)[:, 0]
            hits = min(len(np.unique(pair[close])) for pair in pairs)
            f1[row, column] = 2 * hits / max(len(events) + len(found), 1)
    return f1


def class_f1(detector: Detector, features: LabelledFeatures) -> np.ndarray:
    """Each class's F1 by frames, at the detector's own thresholds."""
    return frame_f1(scores_of(detector, features), features.active, detector.thresholds[None])[0]


def summarised(scores: np.ndarray) -> list[float]:
    """Events' scores as the middle of each twentieth of them, which is how ``history["event_scores"]`` holds them."""
    return np.quantile(scores.astype(np.float64), np.linspace(0.025, 0.975, 20)).round(6).tolist()


def with_event_scores(detector: Detector, features: LabelledFeatures) -> Detector:
    """The same networks, noting how high each class's events peak, from which a threshold's cost can be told."""
    scores, on = scores_of(detector, features), np.abs(features.active) > 0.5
    peaks = ([own[first:end].max() for first, end in runs(where)] for own, where in zip(scores.T, on.T, strict=True))
    named = zip(detector.classes, peaks, strict=True)
    return detector.noting(event_scores={name: summarised(np.array(own)) for name, own in named if own})
