"""Noticing audio that lacks much of the band that a detector listens to."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sedadapt.audio.notices import notice

_ENOUGH_SHARE = 0.75
_CLIFF_DB = 25
_FRAMES, _BANDS, _BINS = 8, 16, 16
_WINDOW = np.blackman(2 * _BANDS * _BINS).astype(np.float32)


def watch_bandwidth(
    blocks: Iterator[np.ndarray], source: Path | str, stored_rate: int, sample_rate: int, adapted_hz: float | None
) -> Iterator[np.ndarray]:
    """Pass on audio at a detector's ``sample_rate``, with a notice if it was stored or once passed at a far lower one.

    It is held to the band of the audio that the detector was adapted to, if that is known. The first stretch that is
    not digital silence is looked at.
    """
    start = np.zeros(0, np.float32)
    for block in blocks:
        yield block
        if block.any() and len(start := np.concatenate([start, block]) if len(start) else block) >= sample_rate:
            break
    expected_hz = adapted_hz or sample_rate / 2
    if (hz := bandwidth_hz(start, stored_rate, sample_rate)) <= _ENOUGH_SHARE * expected_hz:
        text = "holds nothing above about %.3g kHz, where the detector expects sound up to %.3g kHz; it may miss events"
        notice(source, text, hz / 1000, expected_hz / 1000)
    yield from blocks


def bandwidth_hz(samples: np.ndarray, stored_rate: int, sample_rate: int) -> float:
    """How high sound reaches in audio at ``sample_rate``."""
    filled = _filled_share(samples) if len(samples) >= _FRAMES * len(_WINDOW) else 1
    return float(min(stored_rate, filled * sample_rate) / 2)


def _filled_share(samples: np.ndarray) -> float:
    """The share of the band that lies below a cliff in the spectrum. Natural sound fades out more gently."""
    frames = samples[: len(samples) // _FRAMES * _FRAMES].reshape(_FRAMES, -1)[:, : len(_WINDOW)]
    power = (np.abs(np.fft.rfft(frames * _WINDOW)[:, 1:]) ** 2).sum(0)
    levels = np.sort(power.reshape(_BANDS, _BINS))[:, _BINS // 4]  # Between any tones.
    above = np.maximum.accumulate(levels[::-1])[::-1]
    # A band on either side of the edge is left for the slope, and the lowest can hold any amount of rumble.
    cliffs = np.flatnonzero(np.minimum(levels[1:-3], levels[2:-2]) > above[4:] * 10 ** (_CLIFF_DB / 10))
    return (cliffs[-1] + 3) / _BANDS if len(cliffs) else 1.0
