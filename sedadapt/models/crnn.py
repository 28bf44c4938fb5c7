"""The layers of the papers' networks: Keras's own, with a quicker way to the same result for training on a CPU."""

from typing import Any

import keras
import tensorflow as tf
from keras import layers

from sedadapt.models.normalisation import FusedNorm
from sedadapt.models.winograd import TILE, convolved


def _on_cpu() -> bool:
    return not tf.config.list_logical_devices("GPU")


@keras.saving.register_keras_serializable("sedadapt")
class ConvBlock(keras.layers.Layer):
    """Convolution, batch normalisation, ReLU, max-pooling over bands and dropout.

    Args:
        filters: Channels out.
        size: The kernel's side, an odd number.
        pool: Bands that become one.
        rate: The share of outputs that training drops, to the nearest 256th.
    """

    def __init__(self, filters: int, size: int, pool: int, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters, self.size, self.pool, self.rate = filters, size, pool, rate
        self.convolution = layers.Conv2D(filters, size, padding="same", use_bias=False)
        self.norm = FusedNorm()
        self.seeds = keras.random.SeedGenerator()

    def build(self, shape: tuple) -> None:
        self.convolution.build(shape)
        self.norm.build((*shape[:3], self.filters))

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        quick = self.norm.learns_alone(training) and _on_cpu()
        if quick and images.shape[3] == 1:
            pooled = self._from_patches(images)
        elif quick and images.shape[2] <= TILE:
            outputs = convolved(images, tf.convert_to_tensor(self.convolution.kernel))
            pooled = self._pooled(self.norm(outputs, training=True))
        else:
            pooled = self._pooled(self.norm(self.convolution(images), training=training))
        return self._dropped(tf.nn.relu(pooled)) if training else tf.nn.relu(pooled)

    def _from_patches(self, images: tf.Tensor) -> tf.Tensor:
        """The outputs' statistics follow from those of the patches, which are far smaller."""
        patches = tf.nn.conv2d(images, tf.reshape(tf.eye(self.size**2), (self.size, self.size, 1, -1)), 1, "SAME")
        rows, kernel = tf.reshape(patches, (-1, self.size**2)), tf.reshape(self.convolution.kernel, (-1, self.filters))
        centred = rows - (mean := tf.reduce_mean(rows, 0, keepdims=True))
        covariance = tf.matmul(centred, centred, transpose_a=True) / tf.cast(tf.shape(rows)[0], rows.dtype)
        variance = tf.reduce_sum(covariance @ kernel * kernel, 0)
        self.norm.note((mean @ kernel)[0], variance)
        scaled = centred @ (kernel * self.norm.gamma * tf.math.rsqrt(variance + self.norm.epsilon))
        scaled = tf.reshape(scaled, (*tf.unstack(tf.shape(images)[:3]), self.filters))
        return tf.nn.bias_add(self._pooled(scaled), self.norm.beta)

    def _pooled(self, images: tf.Tensor) -> tf.Tensor:
        return tf.nn.max_pool2d(images, (1, self.pool), (1, self.pool), "VALID")

    def _dropped(self, images: tf.Tensor) -> tf.Tensor:
        """With a random byte for each value, where Keras draws four."""
        seed, size, least = tf.cast(self.seeds.next(), tf.int32), tf.size(images), round(256 * self.rate)
        words = tf.random.stateless_uniform([size // 4 + 1], seed, None, None, tf.int32)
        draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:size], tf.shape(images))
        return images * (tf.cast(draws >= least, images.dtype) * (256 / (256 - least)))

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (*shape[:2], shape[2] // self.pool, self.filters)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {name: getattr(self, name) for name in ("filters", "size", "pool", "rate")}


@keras.saving.register_keras_serializable("sedadapt")
class CompiledGRU(layers.GRU):
    """A GRU with Keras's default gates. On a batch of a fixed shape, as in training, XLA compiles its loop."""

    def inner_loop(self, sequences: tf.Tensor, initial_state: list, mask: Any, training: bool = False) -> tuple:
        if not (sequences.shape.is_fully_defined() and sequences.shape[0] > 1 and mask is None and _on_cpu()):
            return super().inner_loop(sequences, initial_state, mask, training)
        kernel, recurrent_kernel, bias = map(tf.convert_to_tensor, self.cell.weights)
        drives = tf.transpose(tf.nn.bias_add(tf.tensordot(sequences, kernel, 1), bias[0]), (1, 0, 2))
        drives = tf.reverse(drives, [0]) if self.go_backwards else drives
        states = _looped(drives, recurrent_kernel, bias[1], tf.nest.flatten(initial_state)[0])
        return states[-1], tf.transpose(states, (1, 0, 2)), [states[-1]]


def _gated(drives: tf.Tensor, echoes: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
    """The next state, from what the input and the last state give to each of the three gates."""
    (update, reset, new), echoes = tf.split(drives, 3, -1), tf.split(echoes, 3, -1)
    candidate = tf.tanh(new + tf.sigmoid(reset + echoes[1]) * echoes[2])
    return candidate + tf.sigmoid(update + echoes[0]) * (state - candidate)


@tf.function(jit_compile=True, autograph=False)
def _forward(drives: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
    return tf.scan(lambda state, drive: _gated(drive, state @ kernel + bias, state), drives, start)


@tf.function(jit_compile=True, autograph=False)
def _backward(inputs: list[tf.Tensor], states: tf.Tensor, upstream: tf.Tensor) -> list[tf.Tensor]:
    """With the states known, the gates' slopes are found for all frames at once, and the loop is left a linear step."""
    drives, kernel, bias, start = inputs
    before = tf.concat([start[None], tf.stop_gradient(states[:-1])], 0)
    echoes, carried = before @ kernel + bias, tf.identity(before)
    after, transposed = _gated(drives, echoes, carried), tf.transpose(kernel)

    def back(later: tuple, frame: tuple) -> tuple:
        own, by_echoes, by_state = frame
        total = own + later[1]
        return total, total * by_state + (tf.concat([total] * 3, 1) * by_echoes) @ transposed

    frames = upstream, *tf.gradients(after, [echoes, carried])
    totals, _ = tf.scan(back, frames, (tf.zeros_like(start),) * 2, reverse=True)
    return tf.gradients(after, inputs, totals)


@tf.custom_gradient
def _looped(*inputs: tf.Tensor) -> tuple:
    """The states, ``[frames, batch, units]``. TensorFlow cannot itself take the gradient of a loop inside XLA."""
    states = _forward(*map(tf.stop_gradient, inputs))
    return states, lambda upstream: _backward(list(inputs), states, upstream)
