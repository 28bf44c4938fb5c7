"""The front end's arithmetic as small matrix products, for a stream on a device.

TFLite's FFT works in double precision, one frame at a time, and takes half of a small detector's time. Two matrix
products, by Cooley and Tukey's factorisation, give the same spectrum on its vectorised kernels.
"""

import numpy as np
import tensorflow as tf

_BAND_GROUPS = 4


def power_spectrum(frames: tf.Tensor) -> tf.Tensor:
    """Frames ``[count, size]``, with a power of two as their size, to the power of the bins below ``size / 2``."""
    count, size = frames.shape
    rows = 1 << (size.bit_length() - 1) // 2
    columns = size // rows

    def turns(inputs: int, outputs: int, period: int) -> tuple[np.ndarray, np.ndarray]:
        angles = -2 * np.pi * np.outer(np.arange(inputs), np.arange(outputs)) / period
        return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)

    x = tf.transpose(tf.reshape(frames, (count, rows, columns)), (0, 2, 1))
    real, imaginary = (tf.matmul(x, part) for part in turns(rows, rows, rows))
    cos, sin = turns(columns, rows, size)
    x = tf.concat([real * cos - imaginary * sin, real * sin + imaginary * cos], 1)
    cos, sin = turns(columns, columns // 2, columns)
    x = tf.matmul(tf.transpose(x, (0, 2, 1)), np.block([[cos, sin], [-sin, cos]]))
    x = tf.transpose(x * x, (0, 2, 1))
    return tf.reshape(x[:, : columns // 2] + x[:, columns // 2 :], (count, size // 2))


def banded(power: tf.Tensor, bank: np.ndarray) -> tf.Tensor:
    """``power @ bank``, in groups of neighbouring bands, which leaves most of a filter bank's zeros out of the file."""
    parts = []
    for group in np.array_split(bank[: power.shape[1]], min(_BAND_GROUPS, bank.shape[1]), 1):
        first, last = np.flatnonzero(group.any(1))[[0, -1]].tolist()
        parts.append(tf.matmul(power[:, first : last + 1], group[first : last + 1]))
    return tf.concat(parts, 1)
