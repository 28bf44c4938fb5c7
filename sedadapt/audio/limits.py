"""What audio is refused."""

import numpy as np

from sedadapt.errors import InputError

MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 1_000_000
MAX_CHANNELS = 64
MAX_AMPLITUDE = 1_000
"""A float file may pass full scale by 60 dB. Beyond that, it is corrupt or holds unscaled integers."""

MAX_SILENCE_HOURS = 48
"""The most time that a file can stand for without storing it."""


def require_supported(source: object, sample_rate: int, channels: int = 1) -> None:
    """Refuse a sample rate or a number of channels beyond the limits."""
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        expected = f"a sample rate of {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
        raise InputError(f"{source}: expected {expected}, got {sample_rate}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"{source}: expected 1 to {MAX_CHANNELS} channels, got {channels}")


def require_plausible(source: object, samples: np.ndarray) -> None:
    """Refuse floats that are not finite, or are far beyond full scale."""
    if samples.dtype.kind == "f" and not -MAX_AMPLITUDE <= samples.min() <= samples.max() <= MAX_AMPLITUDE:
        fault = f"samples over {MAX_AMPLITUDE} times full scale"
        raise InputError(f"{source}: holds {fault if np.isfinite(samples).all() else 'NaN or infinite samples'}")


def require_fillable(source: object, silent_seconds: float) -> None:
    """Refuse gaps so long that they can only be damage."""
    if (hours := silent_seconds / 3600) > MAX_SILENCE_HOURS:
        raise InputError(f"{source}: is damaged: expected at most {MAX_SILENCE_HOURS} hours of gaps, got {hours:.0f}")
