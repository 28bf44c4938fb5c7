"""Finding the time between two devices' recordings of one scene."""

import numpy as np
from scipy import signal

from sedadapt.data.domain import Recording
from sedadapt.errors import InputError

_SAMPLE_RATE = 8_000
_WINDOW_SAMPLES = 128
_HOP_SAMPLES = 32
_BANDS = 16
_LEAST_PROMINENCE = 6


def lag_seconds(first: Recording, second: Recording) -> float:
    """How much later a sound comes in ``second`` than in ``first``, to 4 ms.

    It compares how each band's level changes, which gain, colour and a drifting clock disturb less than the waveform.

    Raises:
        InputError: No lag stands out at which they share half of the shorter one.
    """
    one, other = _changes(first), _changes(second)
    if min(one.shape[1], other.shape[1]):
        match = signal.fftconvolve(other, one[:, ::-1], axes=1).sum(axis=0)
        lags = signal.correlation_lags(other.shape[1], one.shape[1])
        shared = np.minimum(one.shape[1], other.shape[1] - lags) - np.maximum(0, -lags)
        enough = shared >= shared.max() / 2
        match, lags = (match / np.sqrt(shared))[enough], lags[enough]
        if match.max() > _LEAST_PROMINENCE * match.std():
            return float(lags[match.argmax()] * _HOP_SAMPLES / _SAMPLE_RATE)
    raise InputError(f"{first.name} and {second.name}: expected recordings made at the same time, but none matches")


def _changes(recording: Recording) -> np.ndarray:
    """``[bands, frames]``: the rise in level over one window's length, limited so that no single sound decides."""
    samples, step = recording.read(_SAMPLE_RATE), _WINDOW_SAMPLES // _HOP_SAMPLES
    if len(samples) < _SAMPLE_RATE:
        return np.zeros((_BANDS, 0))
    _, _, power = signal.spectrogram(
        samples, window="hann", nperseg=_WINDOW_SAMPLES, noverlap=_WINDOW_SAMPLES - _HOP_SAMPLES
    )
    level = np.log(power[1:].reshape(_BANDS, -1, power.shape[1]).sum(axis=1) + 1e-14)
    return np.tanh(level[:, step:] - level[:, :-step])
