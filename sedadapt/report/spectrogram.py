"""Spectrograms of a fixed size, however long the audio."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sedadapt.diagnosis.profile import band_power, in_decibels

COLOUR_MAP = "magma"

_ROWS, _RANGE_DB = 128, 70


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """``shades`` from 0 to 1, ``[rows, columns]``, with the highest of the mel-like ``edges_hz`` at the top."""

    shades: np.ndarray
    edges_hz: np.ndarray

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], sample_rate: int, seconds: float, *, most_columns: int) -> Self:
        """A column that spans several windows shows their maximum, so that a brief sound stays visible."""
        knee, window, samples = sample_rate / 16, 512, max(1, round(seconds * sample_rate))
        edges = np.geomspace(knee, knee + sample_rate / 2, _ROWS + 1) - knee
        hop = int(np.clip(samples // most_columns, 32, window))
        peaks = np.zeros((min(most_columns, max(1, samples // hop)), _ROWS), np.float32)
        pending, done = np.zeros(window // 2, np.float32), 0
        for block in blocks:
            if len(pending := np.concatenate([pending, block])) >= window:
                frames = sliding_window_view(pending, window)[::hop]
                columns = np.minimum((done + np.arange(len(frames))) * hop * len(peaks) // samples, len(peaks) - 1)
                columns, firsts = np.unique(columns, return_index=True)
                highest = np.maximum.reduceat(band_power(frames, sample_rate, edges), firsts)
                peaks[columns] = np.maximum(peaks[columns], highest)
                pending, done = pending[len(frames) * hop :], done + len(frames)
        db = in_decibels(peaks.T[::-1])
        top = max(db.max(), -100)
        bottom = np.clip(np.quantile(db, 0.2), top - _RANGE_DB, top - _RANGE_DB / 2)
        return cls(np.clip((db - bottom) / (top - bottom), 0, 1), edges)

    def ticks(self) -> list[tuple[float, float]]:
        """Three round frequencies, each with its height from 0 to 1."""
        heights = np.linspace(0, 1, len(self.edges_hz))
        round_hz = [float(f"{hz:.1g}") for hz in np.interp([0.2, 0.5, 0.85], heights, self.edges_hz)]
        return [(hz, float(np.interp(hz, self.edges_hz, heights))) for hz in round_hz]
