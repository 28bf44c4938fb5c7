"""Reading a recording for a detector, and knowing it again by its samples."""

import hashlib
from collections.abc import Iterator

import numpy as np

from sedadapt.audio import resample_blocks
from sedadapt.scanning.workers import Source, opened


class Hearing:
    """One pass through a recording. ``audio_digest`` and ``seconds`` are of what :meth:`blocks` has given so far."""

    def __init__(self, name: str, source: Source, sample_rate: int) -> None:
        self.recording = opened(name, source, sample_rate)[0]
        self._sample_rate, self._samples, self._hash = sample_rate, 0, hashlib.sha256()

    @property
    def audio_digest(self) -> str:
        return self._hash.hexdigest()[:32]

    @property
    def seconds(self) -> float:
        return self._samples / self.recording.sample_rate

    def blocks(self) -> Iterator[np.ndarray]:
        return resample_blocks(self._as_stored(), self.recording.sample_rate, self._sample_rate)

    def _as_stored(self) -> Iterator[np.ndarray]:
        for block in opened(self.recording.name, self.recording, self.recording.sample_rate)[1]:
            self._hash.update(block.tobytes())
            self._samples += len(block)
            yield block
