"""The front end's arithmetic as small matrix products, for a stream on a device.

TFLite's FFT works in double precision, one frame at a time, and takes half of a small detector's time. Two matrix
products, by Cooley and Tukey's factorisation, give the same spectrum on its vectorised kernels.
"""

import numpy as np
import tensorflow as tf

_BAND_GROUPS = 3


def mel_power_of(frames: tf.Tensor, bank: np.ndarray) -> tf.Tensor:
    """``abs(rfft(frames)) ** 2 @ bank``, for frames ``[count, size]`` with a power of two as their size.

    Bin ``low + rows * high`` is a transform down each column of a frame, a turn, and a transform across the columns.
    The frames are real, so the lows above ``rows / 2`` mirror those below and are not computed.
    """
    count, size = frames.shape
    rows = 1 << size.bit_length() // 2
    columns = size // rows
    lows = np.arange(1, rows // 2 + 1)
    highs = np.column_stack([np.arange(columns), np.arange(columns)[::-1]]).ravel()[:columns]  # Each by its mirror.

    grid = tf.transpose(tf.reshape(frames, (count, rows, columns)), (0, 2, 1))
    real, imaginary = (tf.matmul(grid, part) for part in _turns(rows, lows, rows))
    cos, sin = _turns(columns, lows, size)
    turned = tf.transpose(tf.concat([real * cos - imaginary * sin, real * sin + imaginary * cos], 1), (0, 2, 1))
    cos, sin = _turns(columns, highs, columns)
    real, imaginary = tf.matmul(turned, np.vstack([cos, -sin])), tf.matmul(turned, np.vstack([sin, cos]))
    power = tf.reshape(tf.transpose(real * real + imaginary * imaginary, (0, 2, 1)), (count, -1))
    bins = (lows + rows * highs[:, None]).ravel()
    bins = np.minimum(bins, size - bins)
    weights = bank[bins] / np.bincount(bins)[bins, None].astype(np.float32)  # The last low is its own mirror.

    # Low 0 goes apart, as one more column in the products above would cost as much as a whole vector of them.
    highs = np.arange(columns // 2)
    parts = tf.matmul(tf.reduce_sum(grid, 2), np.hstack(_turns(columns, highs, columns)))
    return _banded(power, weights) + tf.matmul(parts * parts, np.tile(bank[rows * highs], (2, 1)))


def _turns(inputs: int, outputs: np.ndarray, period: int) -> tuple[np.ndarray, np.ndarray]:
    angles = -2 * np.pi * np.outer(np.arange(inputs), outputs) / period
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def _banded(power: tf.Tensor, bank: np.ndarray) -> tf.Tensor:
    """``power @ bank``, in groups of neighbouring bands, which leaves most of a filter bank's zeros out of the file."""
    parts = []
    for group in np.array_split(bank, min(_BAND_GROUPS, bank.shape[1]), 1):
        used = np.asarray(group.any(1))
        first, end = int(used.argmax()), len(used) - int(used[::-1].argmax())
        parts.append(tf.matmul(power[:, first:end], group[first:end]))
    return tf.concat(parts, 1)
