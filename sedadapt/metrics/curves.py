"""Segment-based precision and recall at every threshold, and the threshold that gives the best F1."""

from dataclasses import dataclass

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats import FrameScores
from sedadapt.metrics.scores import Durations, class_scores, classes_of
from sedadapt.metrics.segment import segment_timing

MAX_SEGMENTS = 20_000_000
"""In one recording."""


@dataclass(frozen=True)
class OperatingPoint:
    """What a class scores when it is on above ``threshold``."""

    threshold: float
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False)
class PrecisionRecall:
    """One class's curve, with a point for each distinct score, from the highest down.

    ``best`` is None if all scores are equal, so that no threshold tells anything apart.
    """

    precision: np.ndarray
    recall: np.ndarray
    best: OperatingPoint | None


class SegmentSweep:
    """Takes recordings' scores one by one. A segment is detected if any frame that touches it is."""

    def __init__(self, reference: Labels, *, segment_seconds: float = 1.0, durations: Durations | None = None) -> None:
        self._reference, self._classes, self._durations = reference, classes_of(reference), durations or {}
        self._timing = segment_timing(segment_seconds)
        self._peaks, self._truth = [np.zeros((0, len(self._classes)))], [np.zeros((0, len(self._classes)), bool)]

    def add(self, name: str, frames: FrameScores) -> None:
        timing, events = self._timing, self._reference[name]
        last = max([frames.boundaries_seconds[-1], *(event.offset_seconds for event in events)])
        end = timing.samples(self._durations.get(name, last))
        if (count := timing.frames(end)) > MAX_SEGMENTS:
            raise InputError(f"{name}: has over {MAX_SEGMENTS:,} segments; give a longer --segment")
        edges = np.minimum(np.arange(count + 1) * timing.frame_samples, end)
        boundaries = np.rint(frames.boundaries_seconds * timing.sample_rate)
        # With a row of no score before the first frame and after the last, every segment touches a row.
        scores = np.pad(class_scores(name, frames, self._classes), [(1, 1), (0, 0)], constant_values=-np.inf)
        firsts, lasts = np.searchsorted(boundaries, edges[:-1], "right"), np.searchsorted(boundaries, edges[1:])
        if count:
            self._peaks.append(np.maximum(np.maximum.reduceat(scores[: lasts[-1] + 1], firsts), scores[lasts]))
            self._truth.append(timing.roll(events, self._classes, count))

    def curves(self) -> dict[str, PrecisionRecall]:
        peaks, truth = np.concatenate(self._peaks), np.concatenate(self._truth)
        return {label: _curve(peaks[:, column], truth[:, column]) for column, label in enumerate(self._classes)}


def _curve(peaks: np.ndarray, truth: np.ndarray) -> PrecisionRecall:
    scored, references = np.isfinite(peaks), truth.sum()
    negated, index = np.unique(-peaks[scored], return_inverse=True)
    hits, detected = np.bincount(index, truth[scored]).cumsum(), np.bincount(index).cumsum()
    precision, recall, f1 = hits / detected, hits / max(references, 1), 2 * hits / (detected + references)
    if len(negated) < 2:
        return PrecisionRecall(precision, recall, None)
    best = f1[:-1].argmax()  # The last point is always on.
    threshold = _round_number_between(-float(negated[best + 1]), -float(negated[best]))
    return PrecisionRecall(
        precision, recall, OperatingPoint(threshold, *(float(x[best]) for x in (precision, recall, f1)))
    )


def _round_number_between(low: float, high: float) -> float:
    """One that keeps clear of both, as saved scores are rounded."""
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(each for each in rounded if abs(each - middle) <= (high - low) / 4)
