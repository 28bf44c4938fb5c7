"""The polyphonic sound detection score (Bilen et al., 2020), exact over every threshold as in Ebbers, Haeb-Umbach and
Serizel, "Threshold independent evaluation of sound event detection scores", 2022."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats import FrameScores
from sedadapt.formats.names import listing
from sedadapt.formats.tidy import merge_overlaps
from sedadapt.metrics.intersection import covered, reaches, require_shares, widened
from sedadapt.metrics.scores import Durations, Spans, classes_of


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
        scores: Each of the reference's recordings with its scores. Only one is held at a time.
        scenarios: The settings.
        durations: The recordings' lengths; by default, where their scores end.
    """
    reference, classes = merge_overlaps(reference), classes_of(reference)
    if not classes:
        raise InputError("PSDS needs a reference with at least one event")
    truth = {name: _by_class(Spans.of([events], classes)) for name, events in reference.items()}
    everything = [np.concatenate(track) for track in zip(*truth.values(), strict=True)]
    class_hours = np.array([np.diff(spans).sum() / 3600 for spans in everything])
    curves = [[_Curve(scenario, index, class_hours) for scenario in scenarios] for index in range(len(classes))]
    hours = 0.0
    for name, frames in scores:
        if (tracks := truth.pop(name, None)) is None:
            raise InputError(f"scores for {name} come twice, or the reference lacks it")
        hours += (durations or {}).get(name, frames.boundaries_seconds[-1]) / 3600
        for label, class_curves in zip(classes, curves, strict=True):
            if label not in frames.classes:
                raise InputError(f"the scores of {name} have no class {label!r}, only {listing(frames.classes, 30)}")
            edges, appears, vanishes = _every_detection(frames.scores[:, frames.classes.index(label)])
            for curve in class_curves:
                curve.add(frames.boundaries_seconds[edges], appears, vanishes, tracks)
    if truth or not hours > 0:
        raise InputError(f"no frame scores for {listing(truth or reference)}")
    return tuple(
        _area([row[index].roc(len(spans), hours) for row, spans in zip(curves, everything, strict=True)], scenario)
        for index, scenario in enumerate(scenarios)
    )


def _by_class(spans: Spans) -> list[np.ndarray]:
    times = widened(spans.times)
    return [times[spans.tracks == column] for column in range(spans.classes)]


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
        for span in true:
            near = (spans[:, 0] < span[1]) & (spans[:, 1] > span[0])
            overlap = np.diff(spans[near].clip(*span))[:, 0]
            thresholds, changes = _while_present(appears[near], vanishes[near], overlap)
            hit = reaches(changes.cumsum(), self.scenario.reference_tolerance, span)
            flips = np.diff(hit.astype(float), prepend=0)
            self.hits.append((thresholds[flips != 0], flips[flips != 0]))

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
