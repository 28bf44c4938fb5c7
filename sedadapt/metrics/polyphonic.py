"""The polyphonic sound detection score (Bilen et al., 2020), exact over every threshold as in Ebbers, Haeb-Umbach and
Serizel, "Threshold independent evaluation of sound event detection scores", 2022."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats import FrameScores
from sedadapt.formats.names import listing
from sedadapt.formats.tidy import merge_overlaps
from sedadapt.metrics.intersection import covered, reaches, require_shares, widened
from sedadapt.metrics.scores import Durations, Spans, class_scores, classes_of

_BATCH_FRAMES = 100_000


@dataclass(frozen=True)
class Scenario:
    """PSDS's settings.

    Attributes:
        detection_tolerance: DTC, as in :func:`intersection_scores`.
        reference_tolerance: GTC, likewise.
        cross_trigger_tolerance: A false detection is a cross-trigger if another class covers this share of it (CTTC).
        cross_trigger_cost: The weight of cross-triggers beside false positives (alpha CT).
        instability_cost: The weight of the standard deviation between classes (alpha ST).
        max_false_per_hour: The effective false positive rate up to which the curve is integrated.
    """

    detection_tolerance: float
    reference_tolerance: float
    cross_trigger_tolerance: float = 0.3
    cross_trigger_cost: float = 0.0
    instability_cost: float = 1.0
    max_false_per_hour: float = 100.0

    def __post_init__(self) -> None:
        require_shares(self.detection_tolerance, self.reference_tolerance, self.cross_trigger_tolerance)
        if not (self.cross_trigger_cost >= 0 and self.instability_cost >= 0 and self.max_false_per_hour > 0):
            raise InputError(f"expected costs of 0 or more and a false positive rate above 0, got {self}")


DCASE_SCENARIOS = (Scenario(0.7, 0.7), Scenario(0.1, 0.1, cross_trigger_cost=0.5))
"""DCASE task 4's scenario 1, which rewards timing, and scenario 2, which penalises confusing the classes."""

_Steps = tuple[np.ndarray, np.ndarray]
"""A count as the threshold falls: the thresholds at which it changes, and by how much."""


def psds(
    reference: Labels,
    scores: Iterable[tuple[str, FrameScores]],
    *,
    scenarios: Sequence[Scenario] = DCASE_SCENARIOS,
    durations: Durations | None = None,
) -> tuple[float, ...]:
    """PSDS for each scenario, from 0 to 1, over the classes that have references. Overlapping references are merged.

    Args:
        reference: The true events.
        scores: Each of the reference's recordings with its scores. Only a few are held at a time.
        scenarios: The settings.
        durations: The recordings' lengths; by default, where their scores end.
    """
    return psds_and_floor(reference, scores, scenarios=scenarios, durations=durations)[0]


def psds_and_floor(
    reference: Labels,
    scores: Iterable[tuple[str, FrameScores]],
    *,
    scenarios: Sequence[Scenario] = DCASE_SCENARIOS,
    durations: Durations | None = None,
) -> tuple[tuple[float, ...], ...]:
    """:func:`psds`, and what scores that never change would get: every class is then on throughout, or never."""
    reference, classes = merge_overlaps(reference), classes_of(reference)
    if not classes:
        raise InputError("PSDS needs a reference with at least one event")
    everything = _by_class(Spans.of(list(reference.values()), classes))
    class_hours = np.array([np.diff(spans).sum() / 3600 for spans in everything])
    real, flat = (
        [[_Curve(scenario, index, class_hours) for scenario in scenarios] for index in range(len(classes))]
        for _ in range(2)
    )
    hours = 0.0
    for batch in _batches(reference, scores):
        hours += sum((durations or {}).get(name, each.boundaries_seconds[-1]) for name, each in batch.items()) / 3600
        boundaries, values, tracks = _end_to_end(batch, reference, classes)
        constant = _every_detection(np.where(np.isfinite(values[:, 0]), 0, -np.inf))
        for index, column in enumerate(values.T):
            for curves, (edges, appears, vanishes) in (real, _every_detection(column)), (flat, constant):
                for curve in curves[index]:
                    curve.add(boundaries[edges], appears, vanishes, tracks)
    if not hours > 0:
        raise InputError(f"no frame scores for {listing(reference)}")
    return tuple(
        tuple(
            _area([row[index].roc(len(spans), hours) for row, spans in zip(curves, everything, strict=True)], scenario)
            for index, scenario in enumerate(scenarios)
        )
        for curves in (real, flat)
    )


def _batches(reference: Labels, scores: Iterable[tuple[str, FrameScores]]) -> Iterator[dict[str, FrameScores]]:
    waiting, batch, size = dict(reference), {}, 0
    for name, frames in scores:
        if waiting.pop(name, None) is None:
            raise InputError(f"scores for {name} come twice, or the reference lacks it")
        batch[name], size = frames, size + len(frames.scores)
        if size >= _BATCH_FRAMES or not waiting:
            yield batch
            batch, size = {}, 0
    if waiting:
        raise InputError(f"no frame scores for {listing(waiting)}")


def _end_to_end(
    batch: dict[str, FrameScores], reference: Labels, classes: list[str]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The boundaries, scores and references of recordings as one, with a frame after each that is never detected."""
    boundaries, values, starts = [], [], [0.0]
    for name, frames in batch.items():
        times = frames.boundaries_seconds
        boundaries.append(times + starts[-1])
        values += [class_scores(name, frames, classes), np.full((1, len(classes)), -np.inf)]
        starts.append(starts[-1] + 1 + max([times[-1], *(event.offset_seconds for event in reference[name])]))
    truth = Spans.of([reference[name] for name in batch], classes)
    truth = replace(truth, times=truth.times + np.take(starts, truth.recording)[:, None])
    return np.concatenate(boundaries), np.concatenate(values), _by_class(truth)


def _by_class(spans: Spans) -> list[np.ndarray]:
    times = widened(spans.times)
    return [times[spans.tracks % spans.classes == column] for column in range(spans.classes)]


def _every_detection(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each run of frames that some threshold detects.

    Returns:
        Its boundaries ``[runs, 2]``, the threshold at which it appears, and the lower one at which it grows into
        another run, which is minus infinity for the whole recording.
    """
    starts, ends, levels = [], [], []
    open_starts, open_levels = [0], [-np.inf]
    for frame, score in enumerate([*scores.tolist(), -np.inf]):
        start = frame
        while score < open_levels[-1]:
            start = open_starts.pop()
            starts.append(start)
            ends.append(frame)
            levels.append(open_levels.pop())
        if score > open_levels[-1]:
            open_starts.append(start)
            open_levels.append(score)
    edges, padded = np.array([starts, ends], np.int64).T, np.concatenate([[-np.inf], scores, [-np.inf]])
    return edges, np.array(levels), np.maximum(padded[edges[:, 0]], padded[edges[:, 1] + 1])


class _Curve:
    """One class's hits, false positives and cross-triggers per hour of the other classes, at every threshold."""

    def __init__(self, scenario: Scenario, index: int, class_hours: np.ndarray) -> None:
        self.scenario, self.index, self.class_hours = scenario, index, class_hours
        self.hits: list[_Steps] = []
        self.false: list[_Steps] = []
        self.crossed: list[_Steps] = []

    def add(self, spans: np.ndarray, appears: np.ndarray, vanishes: np.ndarray, tracks: list[np.ndarray]) -> None:
        true, scenario = tracks[self.index], self.scenario
        kept = reaches(covered(spans, true), scenario.detection_tolerance, spans)
        self._add_hits(true, spans[kept], appears[kept], vanishes[kept])
        spans, appears, vanishes = spans[~kept], appears[~kept], vanishes[~kept]
        self.false.append(_while_present(appears, vanishes, np.ones(len(spans))))
        if scenario.cross_trigger_cost:
            rate = np.zeros(len(spans))
            for other, track in enumerate(tracks):
                if other != self.index and len(track):
                    crossed = reaches(covered(spans, track), scenario.cross_trigger_tolerance, spans)
                    rate += crossed / self.class_hours[other] / (len(tracks) - 1)
            self.crossed.append(_while_present(appears, vanishes, rate))

    def _add_hits(self, true: np.ndarray, spans: np.ndarray, appears: np.ndarray, vanishes: np.ndarray) -> None:
        """A detection holds some references whole, which are hits, and part of at most two, which may add up to one."""
        first, end = np.searchsorted(true[:, 1], spans[:, 0], "right"), np.searchsorted(true[:, 0], spans[:, 1])
        self.hits.append(_while_present(appears, vanishes, (end - first - 2).clip(0)))
        (touching,), (several,) = np.nonzero(end > first), np.nonzero(end > first + 1)
        which, outer = np.concatenate([touching, several]), np.concatenate([first[touching], end[several] - 1])
        overlap = np.diff(spans[which].clip(true[outer, :1], true[outer, 1:]))[:, 0]
        outer, thresholds = np.tile(outer, 2), np.concatenate([appears[which], vanishes[which]])
        # Reference by reference, as the threshold falls. All that appears also vanishes, so each starts from nothing.
        order = np.lexsort((-thresholds, outer))
        seconds = np.concatenate([overlap, -overlap])[order].cumsum()
        hit = reaches(seconds, self.scenario.reference_tolerance, true[outer[order]])
        self.hits.append(_summed([(thresholds[order], np.diff(hit.astype(float), prepend=0))]))

    def roc(self, references: int, hours: float) -> tuple[np.ndarray, np.ndarray]:
        """Effective false positives per hour, rising, and the best share of hits at no more than each."""
        hits, false, crossed = _summed(self.hits), _summed(self.false), _summed(self.crossed)
        thresholds = np.unique(np.concatenate([hits[0], false[0], crossed[0], [np.inf]]))
        thresholds = thresholds[thresholds > -np.inf]
        rate = _at(false, thresholds) / hours + self.scenario.cross_trigger_cost * _at(crossed, thresholds)
        order = np.argsort(rate)
        return rate[order].clip(0), np.maximum.accumulate(_at(hits, thresholds)[order]) / references


def _while_present(appears: np.ndarray, vanishes: np.ndarray, amounts: np.ndarray) -> _Steps:
    return _summed([(appears, amounts), (vanishes, -amounts)])


def _summed(parts: list[_Steps]) -> _Steps:
    """One change per threshold, from the highest down."""
    thresholds, changes = (np.concatenate([np.zeros(0), *(part[side] for part in parts)]) for side in (0, 1))
    distinct, index = np.unique(-thresholds, return_inverse=True)
    total = np.bincount(index, changes, len(distinct))
    return -distinct[total != 0], total[total != 0]


def _at(steps: _Steps, thresholds: np.ndarray) -> np.ndarray:
    return np.append(0, steps[1].cumsum())[np.searchsorted(-steps[0], -thresholds, "right")]


def _area(rocs: list[tuple[np.ndarray, np.ndarray]], scenario: Scenario) -> float:
    limit = scenario.max_false_per_hour
    rates = np.unique(np.concatenate([rate[rate < limit] for rate, _ in rocs]))
    hits = np.array([share[np.searchsorted(rate, rates, "right") - 1] for rate, share in rocs])
    effective = (hits.mean(0) - scenario.instability_cost * hits.std(0)).clip(0)
    return float(effective @ np.diff(rates, append=limit) / limit)
