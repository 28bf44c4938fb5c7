"""``calibrate``: thresholds for a chosen rate of false alarms, and what they cost."""

import heapq
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import runs
from sedadapt.progress import Progress, no_progress
from sedadapt.runtime.loop import stream_scores
from sedadapt.workflows.inputs import Data, Model, engine_of, unlabelled

log = logging.getLogger(__name__)

FEWEST_ALARMS = 3
"""Audio that may hold fewer alarms than this cannot confirm a rate, so no threshold is lowered on it."""

ALARM_SECONDS = 10
"""A class that stays on raises another alarm for each such time."""

_CANDIDATES = np.round(1 / (1 + np.exp(-np.linspace(-2, 12, 141))), 6)
_OFFENDERS = 5


class Offender(NamedTuple):
    """The peak of a sound that passed a class's old threshold."""

    score: float
    recording: str
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Change:
    """What calibration made of one class.

    Attributes:
        old, new: Its thresholds.
        old_per_hour, new_per_hour: The false alarms that each gave.
        old_recall, new_recall: The share of events that each is estimated to find, if the detector records that.
        reached: False if no threshold keeps to the rate. The old one is then kept.
        offenders: The highest-scoring false alarms at the old threshold.
    """

    old: float
    new: float
    old_per_hour: float
    new_per_hour: float
    old_recall: float | None
    new_recall: float | None
    reached: bool
    offenders: list[Offender]


class Calibration(dict[str, float]):
    """Thresholds by class, with the ``changes`` that led to them."""

    def __init__(self, changes: Mapping[str, Change]) -> None:
        super().__init__({name: change.new for name, change in changes.items()})
        self.changes = changes


def calibrate(
    model: Model, no_events: Data, *, false_alarms_per_hour: float, progress: Progress = no_progress
) -> Calibration:
    """Each class's lowest threshold, from 0.12 up, at and above which it keeps within a rate of false alarms.

    A threshold is lowered only if the audio is long enough to hold three alarms at that rate. A class that no
    threshold keeps within it keeps its own, with a warning.

    Args:
        model: A ``.tflite``, a model folder or a detector.
        no_events: Target audio that is known to hold none of the classes.
        false_alarms_per_hour: Allowed to each class.
        progress: Told of each recording.

    Returns:
        Thresholds by class, for :func:`export`, :func:`detect` or :func:`listen`. Its ``changes`` has each class's
        old threshold, false alarms and estimated recall.
    """
    if not 0 <= false_alarms_per_hour < np.inf:
        raise InputError(f"expected 0 or more false alarms per hour, got {false_alarms_per_hour:g}")
    audio, engine = unlabelled(no_events), engine_of(model)
    spec, hours = engine.spec, audio.duration_seconds / 3600
    if not hours:
        raise InputError(f"{audio.name}: holds no audio")
    candidates = [np.union1d(_CANDIDATES, [old]) for old in spec.thresholds]
    alarms = [np.zeros(len(own), int) for own in candidates]
    offenders: list[list[Offender]] = [[] for _ in spec.classes]
    for done, recording in enumerate(audio.recordings, 1):
        for column, scores in enumerate(stream_scores(engine, recording.blocks(spec.sample_rate)).T):
            alarms[column] += _alarms(scores, candidates[column], spec.timing.frames_in(ALARM_SECONDS))
            peaks = _peaks(scores, spec.thresholds[column])
            found = (Offender(float(scores[frame]), recording.name, spec.timing.seconds(frame)) for frame in peaks)
            offenders[column] = heapq.nlargest(_OFFENDERS, [*offenders[column], *found])
        progress("Counting false alarms", done, len(audio.recordings))
    if not (confirmed := (allowed := false_alarms_per_hour * hours) >= FEWEST_ALARMS):
        needed = f"; that takes {60 * FEWEST_ALARMS / false_alarms_per_hour:,.0f} min" if allowed else ""
        log.warning(
            "%s: %.1f min of audio cannot confirm that rate, so no threshold is lowered%s",
            *(audio.name, 60 * hours, needed),
        )
    changes = {}
    for name, old, own, counts, worst in zip(spec.classes, spec.thresholds, candidates, alarms, offenders, strict=True):
        was = int(np.searchsorted(own, old))
        within = (np.maximum.accumulate(counts[::-1])[::-1] <= allowed) & (confirmed | (own >= old))
        now, events = int(within.argmax()) if within.any() else was, spec.event_scores.get(name)
        recalls = [float(np.mean(np.greater(events, own[index]))) if events else None for index in (was, now)]
        changes[name] = Change(
            old=old,
            new=float(own[now]),
            old_per_hour=float(counts[was] / hours),
            new_per_hour=float(counts[now] / hours),
            old_recall=recalls[0],
            new_recall=recalls[1],
            reached=bool(within.any()),
            offenders=worst,
        )
        _warn(name, changes[name])
    return Calibration(changes)


def _warn(name: str, change: Change) -> None:
    if not change.reached:
        harm = f"no threshold keeps to that rate, so it stays at {change.old:g}"
    elif change.new <= change.old:
        return
    elif change.old_recall is None or change.new_recall is None:
        harm = "its threshold rises, and this detector does not record how many events that loses"
    elif change.new_recall < change.old_recall / 2:
        harm = "its new threshold is estimated to lose over half of the events that are found now"
    else:
        return
    places = ", ".join(f"{each.recording} at {each.seconds:.1f} s" for each in change.offenders)
    log.warning("%s: %s. Listen for real events in %s", name, harm, places)


def _alarms(scores: np.ndarray, candidates: np.ndarray, most_frames: int) -> np.ndarray:
    """How many each candidate gives: the frames above it, less those that follow one above it within an alarm."""

    def above(values: np.ndarray) -> np.ndarray:
        return len(values) - np.searchsorted(np.sort(values), candidates.astype(np.float32), "right")

    on = above(scores)
    return np.maximum(on - above(np.minimum(scores[:-1], scores[1:])), on // most_frames)


def _peaks(scores: np.ndarray, threshold: float) -> list[int]:
    """The highest frame of each event."""
    return [int(first + scores[first:end].argmax()) for first, end in runs(scores > np.float32(threshold))]
