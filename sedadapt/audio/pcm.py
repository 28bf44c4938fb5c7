"""Samples that are stored one by one, as in a WAV file or on a raw pipe."""

from dataclasses import dataclass

import numpy as np

from sedadapt.audio.samples import Block

ENCODINGS = {"u8": 1, "s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4, "f64le": 8, "alaw": 1, "mulaw": 1}
"""The bytes in a sample, by FFmpeg's name for its encoding."""

_DTYPES = {"u8": "u1", "s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "f64le": "<f8"}


@dataclass(frozen=True)
class Pcm:
    """Interleaved samples in one of the ``ENCODINGS``."""

    encoding: str
    sample_rate: int
    channels: int

    @property
    def width(self) -> int:
        """The bytes in one sample of every channel."""
        return ENCODINGS[self.encoding] * self.channels

    def decode(self, data: bytes) -> Block:
        """``data`` is one or more times the ``width``."""
        if self.encoding in _DTYPES:
            samples = np.frombuffer(data, _DTYPES[self.encoding])
        else:
            from sedadapt.audio.ffmpeg import decode_pcm

            samples = decode_pcm(data, self.encoding)
        return Block(self.sample_rate, samples.reshape(-1, self.channels).T)
