"""Convolution with a fifth of the multiplications or fewer (Lavin and Gray, CVPR 2016).

Tiles and kernels are taken as polynomials, evaluated at a few points, multiplied there, and interpolated back.
"""

import numpy as np
import tensorflow as tf

TILE = 8
"""Outputs along each side of a tile. Rounding grows with it: here to 2 parts in 10,000 for a 5 x 5 kernel."""


def convolved(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """``tf.nn.conv2d`` with ``SAME`` padding, for an odd square kernel and images of up to ``TILE`` bands.

    Args:
        images: ``[batch, frames, bands, channels]``.
        kernel: ``[size, size, channels, filters]``.
    """
    (size, _, channels, filters), bands = kernel.shape, images.shape[2]
    batch, frames, margin = tf.shape(images)[0], tf.shape(images)[1], size // 2
    (time_in, time_kernel, time_out), (band_in, band_kernel, band_out) = (_transforms(n, size) for n in (TILE, bands))
    padded = tf.pad(tf.transpose(images, (2, 1, 0, 3)), [(0, 0), (margin, margin + -frames % TILE), (0, 0), (0, 0)])
    tiles = tf.gather(padded, tf.range(len(time_in))[:, None] + tf.range(0, frames, TILE), axis=1)
    values = _transformed(band_in[:, margin : margin + bands], time_in, tiles)
    weights = _transformed(band_kernel, time_kernel, tf.transpose(kernel, (1, 0, 2, 3)))
    points = values.shape[:2]
    products = tf.reshape(values, (*points, -1, channels)) @ tf.reshape(weights, (*points, channels, filters))
    outputs = tf.reshape(_transformed(band_out, time_out, products), (bands, TILE, -1, batch, filters))
    outputs = tf.reshape(tf.transpose(outputs, (3, 2, 1, 0, 4)), (batch, -1, bands, filters))
    return tf.slice(outputs, (0, 0, 0, 0), (batch, frames, bands, filters))


def _transforms(outputs: int, size: int) -> list[np.ndarray]:
    """The matrices for the input, the kernel and the product. Points spread round a circle keep rounding small."""
    points = outputs + size - 1
    angles = np.pi * np.arange(points)[:, None] / points

    def evaluation(terms: int) -> np.ndarray:
        return np.cos(angles) ** np.arange(terms)[::-1] * np.sin(angles) ** np.arange(terms)

    matrices = np.linalg.inv(evaluation(points)).T, evaluation(size), evaluation(outputs).T
    return [matrix.astype(np.float32) for matrix in matrices]


def _transformed(first: np.ndarray, second: np.ndarray, values: tf.Tensor) -> tf.Tensor:
    """A matrix applied to each of the first two axes. The other axes are flattened."""
    values = tf.matmul(second, tf.reshape(values, (first.shape[1], second.shape[1], -1)))
    return tf.reshape(tf.matmul(first, tf.reshape(values, (first.shape[1], -1))), (len(first), len(second), -1))
