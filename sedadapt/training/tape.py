"""Features computed once: the mel power of a domain's recordings, end to end on one tape."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import tensorflow as tf

from sedadapt.data.domain import Domain, LabelledDomain, Recording
from sedadapt.errors import InputError
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import POWER_FLOOR, FrontEnd, MelPower
from sedadapt.progress import Progress, no_progress

EXCERPT_SECONDS = 10


@dataclass(frozen=True, eq=False)
class Tape:
    """Mel power, float32 ``[frames, hops per frame, bands]``, with no labels."""

    power: np.ndarray

    def __len__(self) -> int:
        return len(self.power)

    @cached_property
    def level(self) -> float:
        """The mean power of a band."""
        return float(self.power.mean(dtype=np.float64))

    @property
    def silent(self) -> bool:
        return self.level < POWER_FLOOR / 100


@dataclass(frozen=True, eq=False)
class LabelledTape(Tape):
    """A tape with ``active``, ``[frames, classes]``: 1 in an event, 0 outside, and NaN where it is not known."""

    active: np.ndarray

    @cached_property
    def event_frames(self) -> list[np.ndarray]:
        """The active frames of each class that has some."""
        return [frames for column in self.active.T if len(frames := np.flatnonzero(column == 1))]

    def __getitem__(self, frames: np.ndarray | slice) -> Self:
        return type(self)(self.power[frames], self.active[frames])


def unlabelled_tape(
    domain: Domain, detector: Detector, *, most_seconds: float, progress: Progress = no_progress
) -> Tape:
    """The tape of a domain. Past ``most_seconds``, it holds excerpts spread evenly over all of the audio."""
    share = min(1.0, most_seconds / max(domain.duration_seconds, 1e-9))
    excerpt, position, kept = detector.timing.frames_in(EXCERPT_SECONDS), 0, []
    for power in _powers(domain.name, domain.recordings, detector, progress):
        number = np.arange(position, position := position + len(power)) // excerpt
        kept.append(power[np.ceil((number + 1) * share) > np.ceil(number * share)])
    return Tape(_joined(domain.name, kept))


def labelled_tape(domain: LabelledDomain, detector: Detector, *, progress: Progress = no_progress) -> LabelledTape:
    """The tape of a domain, with a column of ``active`` for each of the detector's classes."""
    if strangers := sorted(set(domain.classes) - set(detector.classes)):
        raise InputError(
            f"{domain.name}: has labels that are not among the detector's classes "
            f"({', '.join(detector.classes)}): {', '.join(strangers)}"
        )
    powers = list(_powers(domain.name, domain.recordings, detector, progress))
    rolls = [
        detector.timing.roll(events, detector.classes, len(power))
        for power, (_, events) in zip(powers, domain, strict=True)
    ]
    return LabelledTape(_joined(domain.name, powers), np.concatenate(rolls).astype(np.float16))


def _joined(name: str, powers: list[np.ndarray]) -> np.ndarray:
    if not sum(map(len, powers)):
        raise InputError(f"{name}: holds no audio")
    return np.concatenate(powers)


def _powers(name: str, recordings: Sequence[Recording], detector: Detector, progress: Progress) -> Iterator[np.ndarray]:
    """Each recording's mel power, in order, two at a time."""
    with ThreadPoolExecutor(2) as pool:
        for first in range(0, len(recordings), 2):
            yield from pool.map(lambda recording: mel_power(recording, detector), recordings[first : first + 2])
            progress(f"Reading {name}", min(first + 2, len(recordings)), len(recordings))


def mel_power(recording: Recording, detector: Detector) -> np.ndarray:
    """A recording's mel power, ``[frames, hops per frame, bands]``, as the detector's own front end gives it."""
    front, frame = detector.front_end, detector.timing.frame_samples
    overlap, transform = front.window_samples - front.hop_samples, _transform(front)
    pending, powers = np.zeros(overlap, np.float32), [np.zeros((0, front.bands), np.float32)]
    for block in recording.blocks(front.sample_rate):
        pending = np.concatenate([pending, block])
        if whole := (len(pending) - overlap) // frame * frame:
            powers.append(transform(pending[: overlap + whole]).numpy())
            pending = pending[whole:]
    if len(pending) > overlap:
        powers.append(transform(np.pad(pending, (0, overlap + frame - len(pending)))).numpy())
    return np.concatenate(powers).reshape(-1, detector.hops_per_frame, front.bands)


@cache
def _transform(front_end: FrontEnd) -> Callable[[np.ndarray], tf.Tensor]:
    layer = MelPower(front_end)
    return tf.function(lambda samples: layer.call(samples[None])[0], [tf.TensorSpec([None])], autograph=False)
