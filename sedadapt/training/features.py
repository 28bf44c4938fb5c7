"""Features computed once: the mel power of a domain's recordings, with their boundaries and labels."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice, pairwise, starmap
from typing import Self

import numpy as np
import psutil
import tensorflow as tf

from sedadapt.data.domain import Domain, LabelledDomain, Recording
from sedadapt.data.memory import memory_recording
from sedadapt.data.sampling import excerpts
from sedadapt.errors import InputError
from sedadapt.events import Timing, equal_parts
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import POWER_FLOOR, FrontEnd, MelPower
from sedadapt.progress import Progress, no_progress

EXCERPT_SECONDS = 30
TAGGED = -1
"""The label of each frame under a tag: the class is on in some of the run of such frames."""

_THREADS = min(os.cpu_count() or 1, 8)


@dataclass(frozen=True, eq=False)
class Features:
    """Recordings end to end, with no labels.

    Attributes:
        power: Mel power, float32 ``[frames, hops per frame, bands]``.
        edges: The first frame of each recording, and then the number of frames.
        timing: The grid of the frames.
    """

    power: np.ndarray
    edges: np.ndarray
    timing: Timing

    def __len__(self) -> int:
        return len(self.power)

    @cached_property
    def level(self) -> float:
        """The mean power of a band."""
        return float(self.power.mean(dtype=np.float64))

    @property
    def silent(self) -> bool:
        return self.level < POWER_FLOOR / 100

    def bounds(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the recording that holds each of these frames starts and ends."""
        index = np.searchsorted(self.edges, frames, "right")
        return self.edges[index - 1], self.edges[index]

    def stretches(self, most_seconds: float) -> Iterator[slice]:
        """The frames of each recording, in equal parts of up to a length."""
        most = self.timing.frames_in(most_seconds)
        for first, end in pairwise(self.edges):
            yield from starmap(slice, equal_parts(first, end, most))

    def labelled(self, active: np.ndarray) -> "LabelledFeatures":
        return LabelledFeatures(self.power, self.edges, self.timing, active.astype(np.float16))

    def where(self, kept: np.ndarray) -> "Features":
        """The frames that a mask keeps, joined up within each recording."""
        return Features(self.power[kept], np.unique(np.append(0, np.cumsum(kept))[self.edges]), self.timing)


@dataclass(frozen=True, eq=False)
class LabelledFeatures(Features):
    """Features with ``active``, ``[frames, classes]``: from 0 to 1, NaN where it is not known, or ``TAGGED``."""

    active: np.ndarray

    @cached_property
    def event_frames(self) -> list[np.ndarray]:
        """The active or tagged frames of each class that has some."""
        return [frames for column in self.active.T if len(frames := np.flatnonzero(np.abs(column) > 0.5))]

    @cached_property
    def clean(self) -> bool:
        """Whether the audio between events is over 20 dB below the whole."""
        between = self.power.mean((1, 2))[~(self.active == 1).any(1)]
        return not len(between) or bool(np.median(between) < self.level / 100)

    def where(self, kept: np.ndarray) -> Self:
        features = super().where(kept)
        return type(self)(features.power, features.edges, self.timing, self.active[kept])


def unlabelled_features(
    domain: Domain, detector: Detector, *, most_seconds: float, progress: Progress = no_progress
) -> Features:
    """The features of a domain. Past ``most_seconds``, they are of excerpts spread over all of the audio."""
    rate = detector.front_end.sample_rate
    if domain.duration_seconds <= most_seconds:
        return _computed(domain.name, domain.recordings, len(domain.recordings), detector, progress)
    count = int(most_seconds / EXCERPT_SECONDS)
    if (usual := domain.duration_seconds / len(domain.recordings)) < EXCERPT_SECONDS:
        count = int(most_seconds / usual)
    sample = excerpts(domain, count=count, seconds=EXCERPT_SECONDS, sample_rate=rate)
    return _computed(
        domain.name, (memory_recording(e.name, e.samples, rate) for e in sample), count, detector, progress
    )


def labelled_features(
    domain: LabelledDomain, detector: Detector, *, progress: Progress = no_progress
) -> LabelledFeatures:
    """The features of a domain, with a column of ``active`` for each of the detector's classes."""
    classes, timing = detector.classes, detector.timing
    if strangers := sorted(set(domain.classes) - set(classes)):
        raise InputError(
            f"{domain.name}: has labels that are not among the detector's classes "
            f"({', '.join(classes)}): {', '.join(strangers)}"
        )
    _require_room(domain.unlabelled(), detector)
    features, labels = _computed(domain.name, domain.recordings, len(domain.recordings), detector, progress), []
    for frames, (recording, events) in zip(np.diff(features.edges), domain, strict=True):
        marks = domain.marks.get(recording.name, [])
        labels.append(active := timing.targets(events, marks, classes, frames))
        for mark in marks:
            if mark.tag and mark.label:
                stretch = active[timing.span(mark.start_seconds, mark.end_seconds), classes.index(mark.label)]
                stretch[np.isnan(stretch) & ~(stretch == 1).any()] = TAGGED
    return features.labelled(np.concatenate(labels))


def _require_room(domain: Domain, detector: Detector) -> None:
    """Adaptation holds a second copy of the source, so its features may take half of the machine's memory at most."""
    frame_bytes = 4 * detector.hops_per_frame * detector.front_end.bands + 3 * len(detector.classes)
    most_seconds = detector.timing.seconds(psutil.virtual_memory().total // 2 // frame_bytes)
    if domain.duration_seconds > most_seconds:
        raise InputError(
            f"{domain.name}: this machine has the memory for {most_seconds / 3600:.0f} hours of labelled audio, "
            f"got {domain.duration_seconds / 3600:.0f}"
        )


def _computed(
    name: str, recordings: Iterable[Recording], count: int, detector: Detector, progress: Progress
) -> Features:
    joined, edges, remaining = bytearray(), [0], iter(recordings)  # A bytearray grows with no copy.
    with ThreadPoolExecutor(_THREADS) as pool:
        while group := list(islice(remaining, 4 * _THREADS)):
            for power in pool.map(lambda recording: mel_power(recording, detector), group):
                joined += power.data
                edges.append(edges[-1] + len(power))
                progress(f"Reading {name}", len(edges) - 1, count)
    if not joined:
        raise InputError(f"{name}: holds no audio")
    return Features(np.frombuffer(joined, np.float32).reshape(-1, *power.shape[1:]), np.array(edges), detector.timing)


def mel_power(recording: Recording, detector: Detector) -> np.ndarray:
    """A recording's mel power, ``[frames, hops per frame, bands]``, as the detector's own front end gives it."""
    front, power = detector.front_end, bytearray()
    overlap, transform = front.window_samples - front.hop_samples, _transform(front)
    for samples in _whole_frames(recording.blocks(front.sample_rate), detector.timing.frame_samples, overlap):
        power += transform(samples).numpy().data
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
