"""Recordings that have no file of their own."""

import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator

import numpy as np

from sedadapt.audio import resample_blocks
from sedadapt.data.domain import Recording
from sedadapt.errors import InputError

_BLOCK_SAMPLES = 1 << 17
_SAMPLE_BYTES = 4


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


def _in_blocks(samples: np.ndarray) -> Iterator[np.ndarray]:
    return (samples[start : start + _BLOCK_SAMPLES] for start in range(0, len(samples), _BLOCK_SAMPLES))
