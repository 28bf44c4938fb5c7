"""Scores from how much events overlap (Bilen et al., "A framework for the robust evaluation of sound event
detection", 2020)."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats.tidy import merge_overlaps
from sedadapt.metrics.scores import Durations, Scores, Spans, classes_of, require_known, score, search_within

_SLACK_SECONDS = 1e-7
_POINT_SECONDS = 1e-5
_APART_SECONDS = 1e12


@dataclass(frozen=True)
class FalseAlarms:
    """Detections per hour of audio that overlap no reference of their class."""

    per_hour: float
    per_class: dict[str, float]


@dataclass(frozen=True)
class EventCounts:
    """A class's ``references``, how many of them were ``found`` by overlapping a detection, and its ``detections``."""

    found: int
    references: int
    detections: int


def intersection_scores(
    reference: Labels,
    detections: Labels,
    *,
    detection_tolerance: float = 0.5,
    reference_tolerance: float = 0.5,
    durations: Durations | None = None,
    bootstrap: bool = False,
) -> Scores:
    """Score by overlap, so that an event found in several pieces still counts once. Overlapping events are merged.

    Args:
        reference: The true events.
        detections: The detected events. A recording that is left out has none.
        detection_tolerance: A detection is false unless references of its class cover this share of it (DTC).
        reference_tolerance: A reference is missed unless the remaining detections cover this share of it (GTC).
        durations: The recordings' lengths, for the always-on floor.
        bootstrap: Whether to work out intervals.
    """
    require_shares(detection_tolerance, reference_tolerance)
    tally = partial(_tally, detection_tolerance, reference_tolerance)
    return score(tally, merge_overlaps(reference), merge_overlaps(detections), durations, bootstrap)


def false_alarms(reference: Labels, detections: Labels, durations: Durations) -> FalseAlarms:
    """How often the detector fires with no such sound there. ``durations`` must cover the reference's recordings."""
    require_known(reference, detections)
    classes, hours = classes_of(reference, detections), sum(durations[name] for name in reference) / 3600
    if not hours > 0:
        raise InputError("false alarms per hour need recordings with some length")
    truth = Spans.of(list(merge_overlaps(reference).values()), classes)
    found = Spans.of([detections.get(name, []) for name in reference], classes)
    false = found.tracks[_covered_in_tracks(found, truth) < _SLACK_SECONDS]
    counts = np.bincount(false % max(1, len(classes)), minlength=len(classes))
    return FalseAlarms(float(counts.sum() / hours), dict(zip(classes, (counts / hours).tolist(), strict=True)))


def event_counts(reference: Labels, detections: Labels) -> dict[str, EventCounts]:
    """For each class, how many of its events were noticed at all, however roughly they were timed."""
    require_known(reference, detections)
    classes, found = classes_of(reference, detections), {name: detections.get(name, []) for name in reference}
    truth, detected, cover = (Spans.of([*side.values()], classes) for side in (reference, found, merge_overlaps(found)))
    counts = truth.count(_covered_in_tracks(truth, cover) >= _SLACK_SECONDS), truth.count(), detected.count()
    totals = np.stack(counts, 1).reshape(len(reference), len(classes), 3).sum(0).tolist()
    return {label: EventCounts(*total) for label, total in zip(classes, totals, strict=True)}


def require_shares(*shares: float) -> None:
    if not all(0 < share <= 1 for share in shares):
        raise InputError(f"expected tolerances above 0 and at most 1, got {', '.join(map(str, shares))}")


def widened(spans: np.ndarray) -> np.ndarray:
    """Spans in which a point label has a little length, so that it is covered only by what lies over it."""
    return np.stack([spans[:, 0], np.maximum(spans[:, 1], spans[:, 0] + _POINT_SECONDS)], 1)


def covered(spans: np.ndarray, cover: np.ndarray, tracks: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
    """The seconds of each of ``spans`` that lie in ``cover``, whose spans are in order and do not overlap.

    With the ``tracks`` of both, a span is covered only within its own, and ``cover`` is in order of track first.
    """
    if not len(cover) or not len(spans):
        return np.zeros(len(spans))
    if tracks is None:
        index, apart = (np.searchsorted(cover[:, 0], spans, "right") - 1).clip(0), 0
    else:
        index = (search_within(tracks[1], cover[:, 0], tracks[0][:, None], spans) - 1).clip(0)
        apart = (tracks[0][:, None] - tracks[1][index]) * _APART_SECONDS
    lengths = cover[:, 1] - cover[:, 0]
    so_far = (lengths.cumsum() - lengths)[index] + (spans - cover[index, 0] + apart).clip(0, lengths[index])
    return so_far[:, 1] - so_far[:, 0]


def reaches(seconds: np.ndarray, share: float, spans: np.ndarray) -> np.ndarray:
    """Whether so many seconds are at least a share of each span, allowing for rounding. None is never enough."""
    return seconds >= np.maximum(share * (spans[..., 1] - spans[..., 0]) - _SLACK_SECONDS, _SLACK_SECONDS)


def _covered_in_tracks(spans: Spans, cover: Spans) -> np.ndarray:
    order = np.argsort(cover.tracks, stable=True)
    return covered(widened(spans.times), widened(cover.times[order]), (spans.tracks, cover.tracks[order]))


def _tally(dtc: float, gtc: float, truth: Spans, found: Spans, _: np.ndarray) -> tuple[np.ndarray, int]:
    kept = reaches(_covered_in_tracks(found, truth), dtc, widened(found.times))
    cover = replace(found, times=found.times[kept], tracks=found.tracks[kept])
    hits = truth.count(reaches(_covered_in_tracks(truth, cover), gtc, widened(truth.times)))
    return np.stack([hits, truth.count() - hits, found.count(~kept)], 1), 0
