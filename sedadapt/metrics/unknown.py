"""Keeps out of the scores the stretches in which the reference does not say whether a class sounds."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from sedadapt.events import Event, Labels, Marks, runs
from sedadapt.formats import FrameScores
from sedadapt.metrics.intersection import FalseAlarms
from sedadapt.metrics.scores import Durations, Scores, classes_of
from sedadapt.metrics.segment import segment_scores

_POINT_SECONDS = 1e-3


class Known:
    """Where each class of each recording is known to sound or not to. With no marks, that is everywhere."""

    def __init__(self, reference: Labels, marks: Marks) -> None:
        self._reference = reference
        self._marks = {name: own for name, own in marks.items() if any(mark.value is None for mark in own)}
        self._stretches = cache(self._find)

    @property
    def everywhere(self) -> bool:
        return not self._marks

    def cut(self, detections: Labels) -> Labels:
        """The parts of detections that can be judged."""
        return {name: [p for event in own for p in self._parts(name, event)] for name, own in detections.items()}

    def judged(self, detections: Labels) -> Labels:
        """Each whole detection of which some part can be judged. Cutting it would improve its timing."""
        return {name: [event for event in own if self._parts(name, event)] for name, own in detections.items()}

    def seconds(self, name: str, label: str, duration_seconds: float) -> float:
        return float(np.diff(self._stretches(name, label).clip(max=duration_seconds)).sum())

    def durations(self, durations: Durations) -> dict[str, float]:
        """How much of each recording is known, as the mean over the reference's classes."""
        classes = classes_of(self._reference) or [""]
        return {
            name: float(np.mean([self.seconds(name, label, end) for label in classes])) if name in self._marks else end
            for name, end in durations.items()
        }

    def segment_scores(self, detections: Labels, *, segment_seconds: float, durations: Durations) -> Scores:
        """Segment scores, in which the always-on detector too is on only where it can be judged."""
        truth, cut = self._reference, self.cut(detections)
        scores = segment_scores(truth, cut, segment_seconds=segment_seconds, durations=durations, bootstrap=True)
        if self.everywhere:
            return scores
        classes, always = classes_of(truth), {}
        for name, events in truth.items():
            last = max((event.offset_seconds for event in (*events, *cut.get(name, ()))), default=0)
            always[name] = [Event(0, durations.get(name, last), label) for label in classes]
        floor = segment_scores(truth, self.cut(always), segment_seconds=segment_seconds, durations=durations)
        floors = {label: score.f1 for label, score in floor.per_class.items()}
        return replace(
            scores,
            micro=replace(scores.micro, always_on_f1=floor.micro.f1),
            per_class={k: replace(score, always_on_f1=floors.get(k, 0)) for k, score in scores.per_class.items()},
            class_mean_always_on_f1=floor.class_mean_f1,
        )

    def per_known_hour(self, alarms: FalseAlarms, durations: Durations) -> FalseAlarms:
        """Rates that were counted over all the audio, over that in which each class is known."""
        if self.everywhere:
            return alarms
        rates, total = {}, sum(durations.values())
        for label, rate in alarms.per_class.items():
            known = sum(self.seconds(name, label, end) for name, end in durations.items())
            rates[label] = rate * total / known if known else 0.0
        return FalseAlarms(sum(rates.values()), rates)

    def masked(self, scores: Iterable[tuple[str, FrameScores]]) -> Iterator[tuple[str, FrameScores]]:
        """Frame scores that no threshold detects where they cannot be judged."""
        for name, frames in scores:
            if name in self._marks:
                starts, ends = frames.boundaries_seconds[:-1], frames.boundaries_seconds[1:]
                known = [np.less(*self._touching(name, label, starts, ends)) for label in frames.classes]
                frames = replace(frames, scores=np.where(np.transpose(known), frames.scores, -np.inf))
            yield name, frames

    def _parts(self, name: str, event: Event) -> list[Event]:
        if name not in self._marks:
            return [event]
        onset, offset = event.onset_seconds, event.offset_seconds
        touched = self._stretches(name, event.label)[slice(*self._touching(name, event.label, onset, offset))]
        return [replace(event, onset_seconds=a, offset_seconds=b) for a, b in touched.clip(onset, offset).tolist()]

    def _touching(self, name: str, label: str, starts: np.ndarray | float, ends: np.ndarray | float) -> tuple:
        """The first known stretch that overlaps each span, and the one after the last."""
        known = self._stretches(name, label)
        return np.searchsorted(known[:, 1], starts, "right"), np.searchsorted(known[:, 0], ends)

    def _find(self, name: str, label: str) -> np.ndarray:
        """The known stretches, ``[stretches, 2]``, in order."""
        marks = (mark for mark in self._marks.get(name, ()) if mark.label in (None, label))
        layers = [(0.0, math.inf, True), *((m.start_seconds, m.end_seconds, m.value is not None) for m in marks)]
        layers += [
            (event.onset_seconds, max(event.offset_seconds, event.onset_seconds + _POINT_SECONDS), True)
            for event in self._reference[name]
            if event.label == label
        ]
        edges, places = np.unique([layer[:2] for layer in layers], return_inverse=True)
        known = np.zeros(len(edges), bool)
        for (first, last), (*_, value) in zip(places.reshape(-1, 2), layers, strict=True):
            known[first:last] = value
        return edges[runs(known)]
