"""The results that every F1 metric returns, and the sums over recordings that lead to them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Event, Labels
from sedadapt.formats import FrameScores
from sedadapt.formats.names import listing

Durations = Mapping[str, float]
"""Seconds by recording name."""

MAX_CLASSES = 2_000
FEWEST_RECORDINGS = 5
"""With events in fewer, resampling cannot show how recordings vary, and there is no interval."""

_RESAMPLES = 1000
_BATCH_PAIRS = 200_000


@dataclass(frozen=True, eq=False)
class Spans:
    """The events of a batch of recordings, in order of recording, onset, offset and class.

    Attributes:
        times: Float ``[events, 2]``, onsets and offsets in seconds.
        tracks: Int ``[events]``, the recording's number times ``classes``, plus the class's.
        recordings, classes: How many there are.
    """

    times: np.ndarray
    tracks: np.ndarray
    recordings: int
    classes: int

    @classmethod
    def of(cls, recordings: list[list[Event]], classes: list[str]) -> Self:
        columns = {label: column for column, label in enumerate(classes)}
        rows = [
            (number, event.onset_seconds, event.offset_seconds, number * len(classes) + columns[event.label])
            for number, events in enumerate(recordings)
            for event in events
        ]
        table = np.array(sorted(rows), float).reshape(-1, 4)
        return cls(table[:, 1:3], table[:, 3].astype(np.int64), len(recordings), len(classes))

    @property
    def recording(self) -> np.ndarray:
        return self.tracks // self.classes

    def count(self, which: np.ndarray | list[int] | slice = slice(None)) -> np.ndarray:
        """How many of the events ``which`` each track has."""
        return np.bincount(self.tracks[which], minlength=self.recordings * self.classes)


Tally = Callable[[Spans, Spans, np.ndarray], tuple[np.ndarray, int]]
"""Given references, detections and the recordings' durations: ``[tracks, 3]`` counts of hits, misses and false alarms,
and how many of those misses and false alarms pair up as substitutions."""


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
        f1_interval: The 95% bootstrap interval of the micro F1 over recordings, if asked for. None if too few
            recordings hold events, or if all score alike.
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


def class_scores(name: str, frames: FrameScores, classes: list[str]) -> np.ndarray:
    """A recording's scores ``[frames, classes]``, in the order of ``classes``."""
    if missing := [label for label in classes if label not in frames.classes]:
        raise InputError(f"the scores of {name} have no class {missing[0]!r}, only {listing(frames.classes, 30)}")
    return frames.scores[:, [frames.classes.index(label) for label in classes]]


def search_within(groups: np.ndarray, times: np.ndarray, in_groups: np.ndarray, at: np.ndarray) -> np.ndarray:
    """How many of the sorted pairs of a group and a time come no later than each pair of ``in_groups`` and ``at``."""
    return np.searchsorted(groups + 1j * times, in_groups + 1j * at, "right")  # Complex numbers sort as pairs do.


def require_known(reference: Labels, detections: Labels) -> None:
    if unknown := [name for name in detections if name not in reference]:
        raise InputError(f"detections in recordings that the reference lacks: {listing(unknown)}")


def score(tally: Tally, reference: Labels, detections: Labels, durations: Durations | None, bootstrap: bool) -> Scores:
    """Apply a metric to each recording and add up. Without a duration, a recording ends with its last event."""
    require_known(reference, detections)
    classes, annotated = classes_of(reference, detections), set(classes_of(reference))
    if len(classes) > MAX_CLASSES:
        raise InputError(f"expected at most {MAX_CLASSES:,} classes, got {len(classes):,}: {listing(classes)}")
    counts = np.zeros((len(reference), len(classes), 3), np.int64)
    floor, substitutions = np.zeros((len(classes), 3), np.int64), 0
    true, found = list(reference.values()), [detections.get(name, []) for name in reference]
    lasts = (max((event.offset_seconds for event in a + b), default=0) for a, b in zip(true, found, strict=True))
    ends = np.array([(durations or {}).get(name, last) for name, last in zip(reference, lasts, strict=True)], float)
    columns = np.array([column for column, label in enumerate(classes) if label in annotated], int)
    for batch in _batches(true, found, len(classes)) if classes else ():
        truth = Spans.of(true[batch], classes)
        tallied, swapped = tally(truth, Spans.of(found[batch], classes), ends[batch])
        counts[batch] = tallied.reshape(-1, len(classes), 3)
        tallied, _ = tally(truth, _always_on(ends[batch], columns, len(classes)), ends[batch])
        floor += tallied.reshape(-1, len(classes), 3).sum(0)
        substitutions += swapped
    total, floor_f1 = counts.sum(0), _f1(floor).tolist()
    hits, misses, false_alarms = total.sum(0).tolist()
    intervals = _intervals(counts) if bootstrap else (None, None)
    return Scores(
        Score(hits, substitutions, misses - substitutions, false_alarms - substitutions, float(_f1(floor.sum(0)))),
        {label: Score(h, 0, m, f, on) for label, (h, m, f), on in zip(classes, total.tolist(), floor_f1, strict=True)},
        _class_mean_f1(total),
        _class_mean_f1(floor),
        *intervals,
    )


def _batches(true: list[list[Event]], found: list[list[Event]], classes: int) -> Iterator[slice]:
    """Runs of recordings with so few possible pairs of events that they can be scored at once."""
    pairs = np.array([(len(a) + 1) * (len(b) + classes) for a, b in zip(true, found, strict=True)])
    firsts = np.unique((pairs.cumsum() - pairs) // _BATCH_PAIRS, return_index=True)[1]
    return (slice(*edges) for edges in pairwise([*firsts, len(pairs)]))


def _always_on(ends: np.ndarray, columns: np.ndarray, classes: int) -> Spans:
    times = np.repeat(ends[:, None] * [0, 1], len(columns), 0)
    return Spans(times, (np.arange(len(ends))[:, None] * classes + columns).ravel(), len(ends), classes)


def _f1(counts: np.ndarray) -> np.ndarray:
    return 2 * counts[..., 0] / np.maximum(counts[..., 0] + counts.sum(-1), 1)


def _class_mean_f1(counts: np.ndarray) -> float:
    return float(_f1(counts).sum() / max(counts.any(-1).sum(), 1))


def _intervals(counts: np.ndarray) -> tuple[tuple[float, float] | None, ...]:
    """Intervals from drawing whole recordings with replacement, always with the same seed.

    Plain percentiles are too narrow for few recordings, so they are expanded as a t interval is (Hesterberg, "What
    teachers should know about the bootstrap", 2015).
    """
    from scipy.special import ndtr, stdtrit

    if (telling := counts.any((1, 2)).sum()) < FEWEST_RECORDINGS:
        return None, None
    random, size = np.random.default_rng(0), len(counts)
    flat, figures = counts.reshape(size, counts[0].size).astype(float), []
    for _ in range(_RESAMPLES):
        total = (np.bincount(random.integers(size, size=size), minlength=size) @ flat).reshape(counts[0].shape)
        if total.any():
            figures.append((_f1(total.sum(0)), _class_mean_f1(total)))
    tail = ndtr(np.sqrt(telling / (telling - 1)) * stdtrit(telling - 1, 0.025))
    bounds = np.quantile(np.array(figures), [tail, 1 - tail], axis=0).T.tolist()
    return tuple(None if np.isclose(low, high) else (low, high) for low, high in bounds)
