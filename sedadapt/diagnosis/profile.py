"""How a domain sounds: its power in sixth-octave bands, and how much of it is clipped."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.fft import rfft

from sedadapt.data.domain import Domain
from sedadapt.data.sampling import excerpts
from sedadapt.errors import InputError
from sedadapt.progress import Progress, no_progress

BANDS_PER_OCTAVE = 6
EDGES_HZ = 62.5 * 2 ** (np.arange(13 * BANDS_PER_OCTAVE + 1) / BANDS_PER_OCTAVE)
CENTRES_HZ = np.sqrt(EDGES_HZ[:-1] * EDGES_HZ[1:])
SILENCE_DB = -160

_EXCERPTS, _EXCERPT_SECONDS, _FRAME_SECONDS = 240, 5, 0.1
_LOUD, _QUIET = 0.99, 0.1


def in_decibels(power: np.ndarray) -> np.ndarray:
    """Power in dB, where a full-scale square wave has 0 and nothing has less than ``SILENCE_DB``."""
    return 10 * np.log10(np.maximum(power, 10 ** (SILENCE_DB / 10), dtype=np.float64))


def band_power(frames: np.ndarray, sample_rate: int, edges_hz: np.ndarray) -> np.ndarray:
    """The mean square of ``[frames, samples]`` between each pair of edges, ``[frames, bands]``. DC is left out."""
    size = frames.shape[1]
    window = np.hanning(size).astype(np.float32)
    power = np.abs(rfft((frames - frames.mean(1, keepdims=True)) * window)) ** 2
    bins = np.arange(power.shape[1])[:, None]
    inside = np.diff(np.clip(edges_hz * size / sample_rate - bins, -0.5, 0.5)).astype(np.float32)
    return power @ inside * (2 / size / np.square(window).sum())


@dataclass(frozen=True, eq=False)
class Profile:
    """Measurements of a sample of a domain.

    Attributes:
        name: The domain's.
        duration_seconds: Its whole length.
        measured_seconds: The length of the sample.
        power: Of each 100 ms in the bands of ``CENTRES_HZ``, ``[frames, bands]``.
        clipped: The share of samples that are stuck at a limit.
    """

    name: str
    duration_seconds: float
    measured_seconds: float
    power: np.ndarray
    clipped: float

    @classmethod
    def of(cls, domain: Domain, *, max_hz: float | None = None, progress: Progress = no_progress) -> Self:
        """Measure at most 20 minutes. What lies above ``max_hz`` counts as silence."""
        task, powers, seconds, clipped = f"Measuring {domain.name}", [], 0.0, 0.0
        for excerpt in excerpts(domain, count=_EXCERPTS, seconds=_EXCERPT_SECONDS):
            rate = excerpt.sample_rate
            size = int(np.clip(len(excerpt.samples), 4, _FRAME_SECONDS * rate))
            frames = np.resize(excerpt.samples, (max(1, len(excerpt.samples) // size), size))
            powers.append(band_power(frames, rate, np.minimum(EDGES_HZ, max_hz or np.inf)))
            seconds, clipped = seconds + excerpt.seconds, clipped + _clipped_samples(excerpt.samples) / rate
            progress(task, len(powers), _EXCERPTS)
        if not powers:
            raise InputError(f"{domain.name}: holds no audio")
        progress(task, _EXCERPTS, _EXCERPTS)
        power = np.concatenate(powers)
        return cls(domain.name, domain.duration_seconds, seconds, power, clipped / seconds)

    @cached_property
    def loud_db(self) -> np.ndarray:
        """What each band exceeds 1% of the time."""
        return in_decibels(np.quantile(self.power, _LOUD, 0))

    @cached_property
    def floor_db(self) -> np.ndarray:
        """What each band exceeds 90% of the time."""
        return in_decibels(np.quantile(self.power, _QUIET, 0))

    @property
    def silent(self) -> bool:
        return bool(in_decibels(self.power.max()) <= SILENCE_DB)

    def level_db(self, bands: np.ndarray) -> float:
        """What some bands together exceed 1% of the time."""
        return float(in_decibels(np.quantile(self.power[:, bands].sum(1), _LOUD)))


def _clipped_samples(samples: np.ndarray) -> int:
    """Clipping piles samples up at an extreme, at whatever level. After lossy coding, they only reach full scale."""
    piled, centred = 0, samples - samples.mean()
    for side in (centred, -centred):
        if (peak := side.max()) > 0.01:
            at_peak, near_peak = (int(np.sum(side >= share * peak)) for share in (0.999, 0.99))
            piled += at_peak * (at_peak > 2 * (near_peak - at_peak) + 4)
    size = np.abs(samples)
    return int(max(piled, np.count_nonzero(size > 0.999) * (size.max() < 2)))
