"""Events, and the one conversion between seconds, samples and frames."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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

    def roll(self, events: Iterable[Event], classes: Sequence[str], frames: int) -> np.ndarray:
        """Bool ``[frames, classes]``: true in each frame that an event touches. Overlapping events merge."""
        active = np.zeros((frames, len(classes)), bool)
        for event in events:
            first = self.samples(event.onset_seconds) // self.frame_samples
            last = max(first + 1, self.frames(self.samples(event.offset_seconds)))
            active[first:last, classes.index(event.label)] = True
        return active
