"""A domain is a set of recordings, the same type whether it came from a folder, from TFDS or from memory."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from sedadapt.events import Event, Labels, Marks


@dataclass(frozen=True)
class Recording:
    """Audio that is decoded on demand. It has no labels, so they cannot leak through it.

    Attributes:
        name: Unique within its domain; for a file, the path relative to the folder given.
        sample_rate: The rate at which it is stored.
        duration_seconds: Its length.
        blocks: Given a sample rate, yields the audio at that rate as mono float32 blocks with full scale at 1.
        fingerprint: Changes when the audio does; resuming compares it.
        seek: Like ``blocks``, from a start in seconds, if that is quicker than reading up to it.
    """

    name: str
    sample_rate: int
    duration_seconds: float
    blocks: Callable[[int], Iterator[np.ndarray]]
    fingerprint: str = ""
    seek: Callable[[int, float], Iterator[np.ndarray]] | None = None

    def read(self, sample_rate: int) -> np.ndarray:
        """The whole recording, float32 ``[samples]``."""
        return np.concatenate([np.zeros(0, np.float32), *self.blocks(sample_rate)])


@dataclass(frozen=True)
class Domain:
    """Unlabelled recordings. ``name`` is how the user gave them, for messages."""

    name: str
    recordings: tuple[Recording, ...]

    @property
    def duration_seconds(self) -> float:
        return sum(recording.duration_seconds for recording in self.recordings)


@dataclass(frozen=True)
class LabelledDomain:
    """Recordings with the events of each, by recording name, and ``marks`` where those are not the whole truth."""

    name: str
    recordings: tuple[Recording, ...]
    labels: Labels
    marks: Marks = field(default_factory=dict)

    @property
    def classes(self) -> tuple[str, ...]:
        timed = {event.label for events in self.labels.values() for event in events}
        return tuple(sorted(timed | {mark.label for marks in self.marks.values() for mark in marks if mark.label}))

    def __iter__(self) -> Iterator[tuple[Recording, list[Event]]]:
        return ((recording, self.labels[recording.name]) for recording in self.recordings)

    def examples(self, name: str | None = None) -> Counter[str]:
        """How many events and tags each class has, in one recording or in all."""
        names = self.labels if name is None else [name]
        tags = (mark.label for each in names for mark in self.marks.get(each, ()) if mark.tag and mark.label)
        return Counter(event.label for each in names for event in self.labels[each]) + Counter(tags)

    def only(self, names: Collection[str]) -> "LabelledDomain":
        """The recordings of these names, with their events and marks."""
        kept = tuple(recording for recording in self.recordings if recording.name in names)
        marks = {name: marks for name, marks in self.marks.items() if name in names}
        return LabelledDomain(self.name, kept, {each.name: self.labels[each.name] for each in kept}, marks)

    def unlabelled(self) -> Domain:
        return Domain(self.name, self.recordings)
