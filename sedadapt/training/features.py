"""Features computed once: the mel power of a domain's recordings, end to end on one tape."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import psutil
import tensorflow as tf

from sedadapt.data.domain import Domain, LabelledDomain, Recording
from sedadapt.errors import InputError
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import POWER_FLOOR, FrontEnd, MelPower
from sedadapt.progress import Progress, no_progress

EXCERPT_SECONDS = 10

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_WHOLE = np.array([[0, 2**62]])
_THREADS = min(os.cpu_count() or 1, 8)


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

    @cached_property
    def clean(self) -> bool:
        """Whether the audio between events is over 20 dB below the whole."""
        between = self.power.mean((1, 2))[~(self.active == 1).any(1)]
        return not len(between) or bool(np.median(between) < self.level / 100)

    def __getitem__(self, frames: np.ndarray | slice) -> Self:
        return type(self)(self.power[frames], self.active[frames])


def unlabelled_tape(
    domain: Domain, detector: Detector, *, most_seconds: float, progress: Progress = no_progress
) -> Tape:
    """The tape of a domain. Past ``most_seconds``, it holds excerpts spread evenly over all of the audio."""
    if domain.duration_seconds <= most_seconds:
        return Tape(_recorded(domain, lambda index: mel_power(domain.recordings[index], detector), progress)[0])
    timing, count = detector.timing, np.ceil(domain.duration_seconds / EXCERPT_SECONDS)
    # Steps of the golden ratio leave no long gap, and cannot fall in with a recorder's schedule as equal ones can.
    starts = np.flatnonzero(np.arange(count) * _GOLDEN_RATIO % 1 < most_seconds / domain.duration_seconds)
    excerpts = (starts[:, None] + [0, 1]) * EXCERPT_SECONDS
    edges = np.cumsum([0, *(recording.duration_seconds for recording in domain.recordings)])

    def sampled(index: int) -> np.ndarray:
        seconds = np.clip(excerpts, *edges[index : index + 2]) - edges[index]
        frames = np.rint(seconds * timing.sample_rate / timing.frame_samples).astype(int)
        return mel_power(domain.recordings[index], detector, frames[frames[:, 0] < frames[:, 1]])

    return Tape(_recorded(domain, sampled, progress)[0])


def labelled_tape(domain: LabelledDomain, detector: Detector, *, progress: Progress = no_progress) -> LabelledTape:
    """The tape of a domain, with a column of ``active`` for each of the detector's classes."""
    if strangers := sorted(set(domain.classes) - set(detector.classes)):
        raise InputError(
            f"{domain.name}: has labels that are not among the detector's classes "
            f"({', '.join(detector.classes)}): {', '.join(strangers)}"
        )
    _require_room(domain.unlabelled(), detector)
    power, lengths = _recorded(domain.unlabelled(), lambda i: mel_power(domain.recordings[i], detector), progress)
    rolls = [
        detector.timing.roll(events, detector.classes, length)
        for length, (_, events) in zip(lengths, domain, strict=True)
    ]
    return LabelledTape(power, np.concatenate(rolls, dtype=np.float16))


def _require_room(domain: Domain, detector: Detector) -> None:
    """Adaptation holds a second copy of the source, so a tape may take no more than half of the machine's memory."""
    frame_bytes = 4 * detector.hops_per_frame * detector.front_end.bands + 3 * len(detector.classes)
    most_seconds = detector.timing.seconds(psutil.virtual_memory().total // 2 // frame_bytes)
    if domain.duration_seconds > most_seconds:
        raise InputError(
            f"{domain.name}: this machine has the memory for {most_seconds / 3600:.0f} hours of labelled audio, "
            f"got {domain.duration_seconds / 3600:.0f}"
        )


def _recorded(
    domain: Domain, power_of: Callable[[int], np.ndarray], progress: Progress
) -> tuple[np.ndarray, list[int]]:
    """The mel power of each recording's index, end to end, and the length of each. A bytearray grows with no copy."""
    tape, lengths = bytearray(), []
    with ThreadPoolExecutor(_THREADS) as pool:
        for power in pool.map(power_of, range(len(domain.recordings))):
            tape += power.data
            lengths.append(len(power))
            progress(f"Reading {domain.name}", len(lengths), len(domain.recordings))
    if not tape:
        raise InputError(f"{domain.name}: holds no audio")
    return np.frombuffer(tape, np.float32).reshape(-1, *power.shape[1:]), lengths


def mel_power(recording: Recording, detector: Detector, spans: np.ndarray = _WHOLE) -> np.ndarray:
    """A recording's mel power, ``[frames, hops per frame, bands]``, as the detector's own front end gives it.

    With ``spans`` of frames, ``[spans, 2]`` in order, only those are computed, and nothing after the last is decoded.
    """
    front, frame, power = detector.front_end, detector.timing.frame_samples, bytearray()
    overlap, transform = front.window_samples - front.hop_samples, _transform(front)
    position, end = 0, 0
    for samples in _whole_frames(recording.blocks(front.sample_rate), frame, overlap) if len(spans) else ():
        position, end = end, end + (len(samples) - overlap) // frame
        within = np.clip(spans, position, end) - position
        for first, last in within[within[:, 0] < within[:, 1]] * frame:
            power += transform(samples[first : last + overlap]).numpy().data
        if end >= spans[-1, 1]:
            break
    return np.frombuffer(power, np.float32).reshape(-1, detector.hops_per_frame, front.bands)


@cache
def white_noise(front_end: FrontEnd) -> np.ndarray:
    """The mel power of a long white noise, ``[hops, bands]``, with a mean of 1."""
    samples = np.random.default_rng(0).standard_normal(10_000 * front_end.hop_samples, np.float32)
    return _transform(front_end)(samples).numpy()


def _whole_frames(blocks: Iterable[np.ndarray], frame: int, overlap: int) -> Iterator[np.ndarray]:
    """The audio in runs of whole frames, each after the ``overlap`` samples that come before it."""
    pending = np.zeros(overlap, np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block])
        if whole := (len(pending) - overlap) // frame * frame:
            yield pending[: overlap + whole]
            pending = pending[whole:]
    if len(pending) > overlap:
        yield np.pad(pending, (0, overlap + frame - len(pending)))


@cache
def _transform(front_end: FrontEnd) -> Callable[[np.ndarray], tf.Tensor]:
    layer = MelPower(front_end)
    return tf.function(lambda samples: layer.call(samples[None])[0], [tf.TensorSpec([None])], autograph=False)
