"""Recordings that have no file of their own."""

import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from sedadapt.audio import resample_blocks
from sedadapt.data.domain import Recording
from sedadapt.errors import InputError

_BLOCK_SAMPLES = 1 << 17
_SAMPLE_BYTES = 4
_WORTH_A_SEEK_SECONDS = 30


def computed_recording(
    name: str, compute: Callable[[], np.ndarray], length: int, sample_rate: int, fingerprint: str
) -> Recording:
    """A recording whose ``length`` float32 samples are computed each time that they are needed."""

    def blocks(rate: int) -> Iterator[np.ndarray]:
        return resample_blocks(_in_blocks(compute()), sample_rate, rate)

    return Recording(name, sample_rate, length / sample_rate, blocks, fingerprint)


def memory_recording(name: str, samples: np.ndarray, sample_rate: int) -> Recording:
    """A recording of an array: mono, float ``[samples]`` with full scale at 1."""
    samples = np.asarray(samples)
    if samples.ndim != 1 or samples.dtype.kind != "f":
        raise InputError(f"{name}: expected float samples of shape [samples], got {samples.dtype} {samples.shape}")
    if not np.isfinite(samples).all():
        raise InputError(f"{name}: holds NaN or infinite samples")
    own = samples.astype(np.float32)
    return computed_recording(name, own.copy, len(own), sample_rate, checksum(own))


def checksum(samples: np.ndarray) -> str:
    """A fingerprint of a contiguous array."""
    return f"{zlib.crc32(samples.data):x}"


class Spool:
    """Keeps any amount of decoded audio in one nameless temporary file, which goes when its recordings do."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def recording(self, name: str, samples: np.ndarray, sample_rate: int) -> Recording:
        """Store float ``[samples]``."""
        floats = np.ascontiguousarray(samples, np.float32)
        with self._lock:
            start = self._file.seek(0, 2)
            end = start + self._file.write(floats.data)

        def stored() -> Iterator[np.ndarray]:
            for position in range(start, end, _BLOCK_SAMPLES * _SAMPLE_BYTES):
                block = np.empty(min(_BLOCK_SAMPLES, (end - position) // _SAMPLE_BYTES), np.float32)
                with self._lock:
                    self._file.seek(position)
                    self._file.readinto(block.data)
                yield block

        def blocks(rate: int) -> Iterator[np.ndarray]:
            return resample_blocks(stored(), sample_rate, rate)

        return Recording(name, sample_rate, len(samples) / sample_rate, blocks, checksum(floats))


def excerpt(recording: Recording, start_seconds: float, end_seconds: float) -> Recording:
    """A part of a recording, named ``NAME#t=START,END``."""

    def blocks(rate: int, skipped_seconds: float = 0) -> Iterator[np.ndarray]:
        span = round((start_seconds + skipped_seconds) * rate), round(end_seconds * rate)
        return (block for _, block in read_spans(recording, rate, [span]))

    name = f"{recording.name}#t={start_seconds:.2f},{end_seconds:.2f}"
    seek = blocks if recording.seek else None
    return Recording(name, recording.sample_rate, end_seconds - start_seconds, blocks, recording.fingerprint, seek)


def read_spans(
    recording: Recording, sample_rate: int, spans: Sequence[tuple[int, int]]
) -> Iterator[tuple[int, np.ndarray]]:
    """:func:`cut` on a recording. Where it can seek, long gaps between the spans are not decoded."""
    gaps = [start - end for (_, end), (start, _) in pairwise([(0, 0), *spans])]
    jumps = [index for index, gap in enumerate(gaps) if recording.seek and gap > _WORTH_A_SEEK_SECONDS * sample_rate]
    for first, last in pairwise(sorted({0, *jumps, len(spans)})):
        origin, blocks = 0, None
        if recording.seek and first in jumps:
            # A whole second is a whole sample at any rate, and one more lets the resampler settle.
            origin = spans[first][0] // sample_rate - 1
            blocks = recording.seek(sample_rate, origin)
        shifted = [(start - origin * sample_rate, end - origin * sample_rate) for start, end in spans[first:last]]
        yield from ((first + index, block) for index, block in cut(blocks or recording.blocks(sample_rate), shifted))


def cut(blocks: Iterable[np.ndarray], spans: Iterable[tuple[int, int]]) -> Iterator[tuple[int, np.ndarray]]:
    """In one pass, yield what lies within each span of samples, in blocks, with the span's index.

    The spans are in order and do not overlap.
    """
    stream, block, position = iter(blocks), np.zeros(0, np.float32), 0
    with suppress(StopIteration):
        for index, (start, end) in enumerate(spans):
            while True:
                if len(part := block[max(0, start - position) : max(0, end - position)]):
                    yield index, part
                if position + len(block) >= end:
                    break
                position, block = position + len(block), next(stream)


def _in_blocks(samples: np.ndarray) -> Iterator[np.ndarray]:
    return (samples[start : start + _BLOCK_SAMPLES] for start in range(0, len(samples), _BLOCK_SAMPLES))
