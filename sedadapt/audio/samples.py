"""Arrays of samples: their rate and their scale."""

import wave
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

BLOCK_SAMPLES = 1 << 17
_PCM_FULL_SCALE = 1 << 15


class Block(NamedTuple):
    """Audio as it is stored: ``[channels, samples]`` of any sample type, and never empty."""

    sample_rate: int
    samples: np.ndarray


def silence(sample_rate: int, channels: int, length: int) -> Iterator[Block]:
    """Blocks that hold ``length`` zeros in all."""
    for first in range(0, length, BLOCK_SAMPLES):
        yield Block(sample_rate, np.zeros((channels, min(BLOCK_SAMPLES, length - first)), np.int16))


def resample(samples: np.ndarray, from_rate: int, to_rate: int) -> np.ndarray:
    """Float32 ``[samples]`` at another rate, with no delay."""
    samples = np.asarray(samples, np.float32)
    return samples if from_rate == to_rate else soxr.resample(samples, from_rate, to_rate)


def resample_blocks(blocks: Iterator[np.ndarray], from_rate: int, to_rate: int) -> Iterator[np.ndarray]:
    """:func:`resample` for audio that comes in float32 blocks. No block that it yields is empty."""
    if from_rate == to_rate:
        yield from filter(len, blocks)
        return
    resampler = soxr.ResampleStream(from_rate, to_rate, 1)
    yield from filter(len, map(resampler.resample_chunk, blocks))
    yield from filter(len, [resampler.resample_chunk(np.zeros(0, np.float32), last=True)])


def to_pcm16(samples: np.ndarray) -> np.ndarray:
    """Float samples as int16, with full scale at 32,768. What lies beyond it is clipped."""
    return np.clip(np.rint(samples * _PCM_FULL_SCALE), -_PCM_FULL_SCALE, _PCM_FULL_SCALE - 1).astype(np.int16)


def from_pcm16(samples: np.ndarray) -> np.ndarray:
    """Int16 samples as float32."""
    return samples.astype(np.float32) / _PCM_FULL_SCALE


def write_wav(path: str | Path, samples: np.ndarray, sample_rate: int) -> None:
    """Write float ``[samples]`` as a 16-bit WAV file."""
    with Path(path).open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((1, 2, sample_rate, len(samples), "NONE", ""))
        wav.writeframes(to_pcm16(samples).tobytes())
