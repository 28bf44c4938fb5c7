"""Decoding and resampling."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import soxr


def stream_audio(path: Path, sample_rate: int) -> Iterator[np.ndarray]:
    """Yield a file's audio as mono float32 blocks at ``sample_rate``, with full scale at 1."""
    with av.open(str(path)) as container:
        stream = container.streams.audio[0]
        to_float = av.AudioResampler(format="fltp")
        resampler = soxr.ResampleStream(stream.rate, sample_rate, 1)
        for packed in container.decode(stream):
            for frame in to_float.resample(packed):
                yield resampler.resample_chunk(frame.to_ndarray().mean(0))
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
