"""Segment-based scores (Mesaros, Heittola and Virtanen, "Metrics for polyphonic sound event detection", 2016)."""

from functools import partial

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Labels, Timing
from sedadapt.metrics.scores import Durations, Scores, Spans, score

_TICKS_PER_SECOND = 1_000_000


def segment_scores(
    reference: Labels,
    detections: Labels,
    *,
    segment_seconds: float = 1.0,
    durations: Durations | None = None,
    bootstrap: bool = False,
) -> Scores:
    """Compare which classes are active in each segment. An event is active in every segment that it touches.

    Args:
        reference: The true events.
        detections: The detected events. A recording that is left out has none.
        segment_seconds: The length of a segment.
        durations: The recordings' lengths. Segments past the end are not scored.
        bootstrap: Whether to work out intervals.
    """
    return score(partial(_tally, segment_timing(segment_seconds)), reference, detections, durations, bootstrap)


def segment_timing(segment_seconds: float) -> Timing:
    """Segments as frames, with edges in whole microseconds."""
    if not 0.001 <= segment_seconds <= 10**8:
        raise InputError(f"expected a segment length from 0.001 to 1e8 s, got {segment_seconds}")
    return Timing(_TICKS_PER_SECOND, round(segment_seconds * _TICKS_PER_SECOND))


def _tally(timing: Timing, truth: Spans, found: Spans, ends_seconds: np.ndarray) -> tuple[np.ndarray, int]:
    """Counts runs of segments in which nothing changes, so the cost does not depend on the recordings' lengths."""
    times = np.concatenate([truth.times, found.times])
    onsets, offsets, ends = (np.rint(each * timing.sample_rate).astype(np.int64) for each in (*times.T, ends_seconds))
    tracks = np.tile(np.concatenate([truth.tracks, found.tracks]), 2)
    edges = np.concatenate([onsets // timing.frame_samples, -(-offsets // timing.frame_samples)])
    edges = np.minimum(edges, -(-ends // timing.frame_samples)[tracks // truth.classes])
    side, steps = np.tile(np.arange(len(times)) >= len(truth.times), 2), np.repeat([1, -1], len(times))

    # Track after track, each edge starts a run that lasts until the next. Between tracks nothing is active.
    order = np.lexsort((edges, tracks))
    edges, tracks, side, steps = edges[order], tracks[order], side[order], steps[order]
    true, detected = ((steps * (side == which)).cumsum() > 0 for which in (0, 1))
    states = np.stack([true & detected, true & ~detected, detected & ~true], 1).astype(np.int64)
    counts = np.zeros((truth.recordings * truth.classes, 3), np.int64)
    np.add.at(counts, tracks[:-1], states[:-1] * np.diff(edges)[:, None])

    # In order of time, the same changes give the number of misses and of false alarms at each moment.
    order = np.lexsort((edges, tracks // truth.classes))
    errors = np.diff(states[:, 1:], axis=0, prepend=0)[order].cumsum(0)
    return counts, int(errors[:-1].min(1) @ np.diff(edges[order]))
