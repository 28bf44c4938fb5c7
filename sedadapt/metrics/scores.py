"""The results that every F1 metric returns, and the sums over recordings that lead to them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Event, Labels
from sedadapt.formats.names import listing

Durations = Mapping[str, float]
"""Seconds by recording name."""

Spans = list[np.ndarray]
"""One recording's events: for each class, float ``[events, 2]`` of onsets and offsets in seconds."""

Tally = Callable[[Spans, Spans, float], tuple[np.ndarray, int]]
"""Given a recording's references, detections and duration: ``[classes, 3]`` counts of hits, misses and false alarms,
and how many of those misses and false alarms pair up as substitutions."""

MAX_CLASSES = 2_000
_RESAMPLES = 1000


@dataclass(frozen=True)
class Score:
    """Counts of segments or of events, and the rates that follow from them.

    Attributes:
        hits: References that were detected.
        substitutions: References that were detected as another class. A single class has none.
        deletions: Other references that were missed.
        insertions: Other detections that were wrong.
        always_on_f1: The F1 of a detector that reports each of the reference's classes all the time.
    """

    hits: int
    substitutions: int
    deletions: int
    insertions: int
    always_on_f1: float

    @property
    def references(self) -> int:
        return self.hits + self.substitutions + self.deletions

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.substitutions + self.insertions, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.references, 1)

    @property
    def f1(self) -> float:
        """From 0 to 1. With no hits it is 0, never NaN."""
        return 2 * self.hits / max(2 * (self.hits + self.substitutions) + self.deletions + self.insertions, 1)

    @property
    def error_rate(self) -> float | None:
        """Errors per reference, which can pass 1; None if there are no references."""
        return (self.substitutions + self.deletions + self.insertions) / self.references if self.references else None

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("f1", "error_rate", "precision", "recall", *vars(self))}


@dataclass(frozen=True)
class Scores:
    """One metric over all recordings.

    Attributes:
        micro: From the counts of all classes together.
        per_class: Each class that has a reference or a detection.
        class_mean_f1: The mean of their F1s. A class that was never detected counts as 0.
        class_mean_always_on_f1: That mean for the always-on detector.
        f1_interval: The 95% bootstrap interval of the micro F1 over recordings, if asked for and there are several.
        class_mean_f1_interval: The same for the class mean.
    """

    micro: Score
    per_class: dict[str, Score]
    class_mean_f1: float
    class_mean_always_on_f1: float
    f1_interval: tuple[float, float] | None
    class_mean_f1_interval: tuple[float, float] | None

    def as_dict(self) -> dict[str, Any]:
        """JSON values, with the micro average at the top."""
        means = {name: value for name, value in vars(self).items() if name not in ("micro", "per_class")}
        return self.micro.as_dict() | means | {"per_class": {k: v.as_dict() for k, v in self.per_class.items()}}


def classes_of(*labels: Labels) -> list[str]:
    return sorted({event.label for each in labels for events in each.values() for event in events})


def spans_of(events: list[Event], classes: list[str]) -> Spans:
    times: dict[str, list[tuple[float, float]]] = {label: [] for label in classes}
    for event in events:
        times[event.label].append((event.onset_seconds, event.offset_seconds))
    return [np.array(sorted(pairs), float).reshape(-1, 2) for pairs in times.values()]


def require_known(reference: Labels, detections: Labels) -> None:
    if unknown := [name for name in detections if name not in reference]:
        raise InputError(f"detections in recordings that the reference lacks: {listing(unknown)}")


def score(tally: Tally, reference: Labels, detections: Labels, durations: Durations | None, bootstrap: bool) -> Scores:
    """Apply a metric to each recording and add up. Without a duration, a recording ends with its last event."""
    require_known(reference, detections)
    classes, annotated = classes_of(reference, detections), classes_of(reference)
    if len(classes) > MAX_CLASSES:
        raise InputError(f"expected at most {MAX_CLASSES:,} classes, got {len(classes):,}: {listing(classes)}")
    counts = np.zeros((len(reference), len(classes), 3), np.int64)
    floor, substitutions = np.zeros((len(classes), 3), np.int64), 0
    for index, (name, events) in enumerate(reference.items() if classes else ()):
        found = detections.get(name, [])
        end = (durations or {}).get(name, max((event.offset_seconds for event in events + found), default=0))
        truth = spans_of(events, classes)
        counts[index], swapped = tally(truth, spans_of(found, classes), end)
        floor += tally(truth, spans_of([Event(0, end, label) for label in annotated], classes), end)[0]
        substitutions += swapped
    total, floor_f1 = counts.sum(0), _f1(floor).tolist()
    hits, misses, false_alarms = total.sum(0).tolist()
    intervals = _intervals(counts) if bootstrap and len(counts) > 1 else (None, None)
    return Scores(
        Score(hits, substitutions, misses - substitutions, false_alarms - substitutions, float(_f1(floor.sum(0)))),
        {label: Score(h, 0, m, f, on) for label, (h, m, f), on in zip(classes, total.tolist(), floor_f1, strict=True)},
        _class_mean_f1(total),
        _class_mean_f1(floor),
        *intervals,
    )


def _f1(counts: np.ndarray) -> np.ndarray:
    return 2 * counts[..., 0] / np.maximum(counts[..., 0] + counts.sum(-1), 1)


def _class_mean_f1(counts: np.ndarray) -> float:
    return float(_f1(counts).sum() / max(counts.any(-1).sum(), 1))


def _intervals(counts: np.ndarray) -> tuple[tuple[float, float], tuple[float, float]]:
    """Percentile intervals from drawing whole recordings with replacement, always with the same seed."""
    random, size = np.random.default_rng(0), len(counts)
    flat, figures = counts.reshape(size, counts[0].size).astype(float), []
    for _ in range(_RESAMPLES):
        total = (np.bincount(random.integers(size, size=size), minlength=size) @ flat).reshape(counts[0].shape)
        figures.append((_f1(total.sum(0)), _class_mean_f1(total)))
    micro, class_mean = np.percentile(np.array(figures), [2.5, 97.5], axis=0).T.tolist()
    return tuple(micro), tuple(class_mean)
