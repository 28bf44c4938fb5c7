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
    blocks: Iterator[np.ndarray], source: Path | str, stored_rate: int, sample_rate: int
) -> Iterator[np.ndarray]:
    """Pass on audio at a detector's ``sample_rate``, with a notice if it was stored or once passed at a far lower one.

    The first stretch that is not digital silence is looked at.
    """
    start = np.zeros(0, np.float32)
    for block in blocks:
        yield block
        if block.any() and len(start := np.concatenate([start, block]) if len(start) else block) >= sample_rate:
            break
    share = stored_rate / sample_rate
    if share > _ENOUGH_SHARE and len(start) >= _FRAMES * len(_WINDOW):
        share = _filled_share(start)
    if share <= _ENOUGH_SHARE:
        text = (
            "holds nothing above about %.3g kHz, of the %.3g kHz that the detector's sample rate allows; "
            "unless it was adapted to such audio, it may miss events"
        )
        notice(source, text, share * sample_rate / 2000, sample_rate / 2000)
    yield from blocks


def _filled_share(samples: np.ndarray) -> float:
    """The share of the band that lies below a cliff in the spectrum. Natural sound fades out more gently."""
    frames = samples[: len(samples) // _FRAMES * _FRAMES].reshape(_FRAMES, -1)[:, : len(_WINDOW)]
    power = (np.abs(np.fft.rfft(frames * _WINDOW)[:, 1:]) ** 2).sum(0)
    levels = np.sort(power.reshape(_BANDS, _BINS))[:, _BINS // 4]  # Between any tones.
    above = np.maximum.accumulate(levels[::-1])[::-1]
    # A band on either side of the edge is left for the slope, and the lowest can hold any amount of rumble.
    cliffs = np.flatnonzero(np.minimum(levels[1:-3], levels[2:-2]) > above[4:] * 10 ** (_CLIFF_DB / 10))
    return (cliffs[-1] + 3) / _BANDS if len(cliffs) else 1.0
