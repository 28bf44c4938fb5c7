"""Events, and the one conversion between seconds, samples and frames."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sedadapt.errors import InputError


@dataclass(frozen=True, order=True, slots=True)
class Event:
    """One sound. Times count from the start of its recording; only detections have a confidence, from 0 to 1."""

    onset_seconds: float
    offset_seconds: float
    label: str
    confidence: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.onset_seconds <= self.offset_seconds < math.inf:
            raise InputError(f"expected 0 <= onset <= offset, got {self.onset_seconds} and {self.offset_seconds}")


Labels = dict[str, list[Event]]
"""Events by recording name. An empty list means that the recording is known to hold no events."""


@dataclass(frozen=True, slots=True)
class Mark:
    """What is known of a stretch of a recording, beyond its timed events.

    Outside events, a class is absent unless a mark says otherwise. A later mark overrides an earlier one, so "only
    this minute was checked" is ``Mark()`` followed by ``Mark(60, 120, value=0)``.

    Attributes:
        start_seconds, end_seconds: The stretch; by default, the whole recording.
        label: The class that it speaks of, or None for all of them.
        value: The label of each frame, from 0 to 1, or None for unknown.
        tag: The class is somewhere in the stretch, at an unknown time.
    """

    start_seconds: float = 0
    end_seconds: float = math.inf
    label: str | None = None
    value: float | None = None
    tag: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.start_seconds <= self.end_seconds:
            raise InputError(f"expected 0 <= start <= end, got {self.start_seconds} and {self.end_seconds}")
        if self.value is not None and not 0 <= self.value <= 1:
            raise InputError(f"expected a label from 0 to 1, got {self.value}")
        if self.tag and (self.label is None or self.value is not None):
            raise InputError("expected a tag to have a class and no value")


Marks = dict[str, list[Mark]]
"""Marks by recording name. A recording that is left out has none: its events are all that it holds."""


def runs(on: np.ndarray) -> np.ndarray:
    """``[runs, 2]``: where each run of true values starts and ends."""
    return np.flatnonzero(np.diff(on, prepend=False, append=False)).reshape(-1, 2)


def equal_parts(first: int, end: int, most: int) -> Iterator[tuple[int, int]]:
    """Where each starts and ends, of the fewest equal parts of a span that are no longer than ``most``."""
    return pairwise(np.linspace(first, end, 1 - (first - end) // most, dtype=int).tolist())


@dataclass(frozen=True)
class Timing:
    """A grid of frames. Frame ``i`` covers samples ``i * frame_samples`` up to ``(i + 1) * frame_samples``."""

    sample_rate: int
    frame_samples: int

    def samples(self, seconds: float) -> int:
        """The sample nearest to a time."""
        return round(seconds * self.sample_rate)

    def frames(self, samples: int) -> int:
        """How many frames it takes to cover so many samples."""
        return -(-samples // self.frame_samples)

    def frames_in(self, seconds: float) -> int:
        """The whole number of frames nearest to a duration, and at least one."""
        return max(1, round(self.samples(seconds) / self.frame_samples))

    def seconds(self, frame: int) -> float:
        """The time at which a frame starts."""
        return frame * self.frame_samples / self.sample_rate

    def span(self, start_seconds: float, end_seconds: float) -> slice:
        """The frames that a stretch touches, which are at least one."""
        first = self.samples(start_seconds) // self.frame_samples
        return slice(first, None if end_seconds == math.inf else max(first + 1, self.frames(self.samples(end_seconds))))

    def roll(self, events: Iterable[Event], classes: Sequence[str], frames: int) -> np.ndarray:
        """Bool ``[frames, classes]``: true in each frame that an event touches. Overlapping events merge."""
        active = np.zeros((frames, len(classes)), bool)
        for event in events:
            active[self.span(event.onset_seconds, event.offset_seconds), classes.index(event.label)] = True
        return active

    def targets(
        self, events: Iterable[Event], marks: Iterable[Mark], classes: Sequence[str], frames: int
    ) -> np.ndarray:
        """Float16 ``[frames, classes]`` from 0 to 1, and NaN where a label is unknown, as it is under a tag."""
        targets = np.zeros((frames, len(classes)), np.float16)
        for mark in marks:
            columns = slice(None) if mark.label is None else classes.index(mark.label)
            targets[self.span(mark.start_seconds, mark.end_seconds), columns] = (
                np.nan if mark.value is None else mark.value
            )
        targets[self.roll(events, classes, frames)] = 1
        return targets
