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
    if not 0.001 <= segment_seconds <= 10**8:
        raise InputError(f"expected a segment length from 0.001 to 1e8 s, got {segment_seconds}")
    timing = Timing(_TICKS_PER_SECOND, round(segment_seconds * _TICKS_PER_SECOND))
    return score(partial(_tally, timing), reference, detections, durations, bootstrap)


def _tally(timing: Timing, truth: Spans, found: Spans, duration_seconds: float) -> tuple[np.ndarray, int]:
    """Counts runs of segments in which nothing changes, so the cost does not depend on the recording's length."""
    tracks = truth + found
    ticks = np.rint(np.concatenate(tracks) * timing.sample_rate).astype(np.int64)
    edges = np.stack([ticks[:, 0] // timing.frame_samples, -(-ticks[:, 1] // timing.frame_samples)])
    changes, places = np.unique(edges.clip(max=timing.frames(timing.samples(duration_seconds))), return_inverse=True)
    steps = np.zeros((len(changes), len(tracks)), np.int32)
    track = np.repeat(np.arange(len(tracks)), [len(spans) for spans in tracks])
    np.add.at(steps, (places.reshape(edges.shape), track), [[1], [-1]])
    active = steps.cumsum(0, dtype=np.int32)[:-1] > 0
    true, detected, lengths = active[:, : len(truth)], active[:, len(truth) :], np.diff(changes)
    hits, misses, false_alarms = true & detected, true & ~detected, detected & ~true
    substitutions = lengths @ np.minimum(misses.sum(1), false_alarms.sum(1))
    return np.stack([lengths @ hits, lengths @ misses, lengths @ false_alarms], 1), int(substitutions)
