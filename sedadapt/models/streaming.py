"""Layers that remember, so that one network runs on a whole clip or chunk by chunk with equal results.

On a whole clip these layers start from zeros. Inside :func:`remembering` they start from, and add to, one flat state.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
import tensorflow as tf

RETENTION = 0.96
"""The share of its state that the GRU can carry over a step, so that a long stream's state is like a short one's."""


class Memory:
    """The state of a stream, ``[1, size]``, which layers read and write in the order that they run."""

    def __init__(self, state: tf.Tensor | None) -> None:
        self._state, self._read = state, 0
        self._written: list[tf.Tensor] = []

    def read(self, shape: Sequence[int]) -> tf.Tensor:
        first, self._read = self._read, self._read + math.prod(shape)
        if self._state is None:
            return tf.zeros((1, *shape))
        return tf.reshape(self._state[:, first : self._read], (1, *shape))

    def write(self, value: tf.Tensor) -> None:
        self._written.append(tf.reshape(value, (1, -1)))

    def state(self) -> tf.Tensor:
        return tf.concat(self._written, 1)


_MEMORY: ContextVar[Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering(state: tf.Tensor | None) -> Iterator[Memory]:
    """Run layers from ``state``, or from zeros if it is None."""
    token = _MEMORY.set(memory := Memory(state))
    try:
        yield memory
    finally:
        _MEMORY.reset(token)


@contextmanager
def forgetting() -> Iterator[None]:
    """Within a stream, run layers as on a whole clip."""
    token = _MEMORY.set(None)
    try:
        yield
    finally:
        _MEMORY.reset(token)


def with_past(inputs: tf.Tensor, steps: int) -> tf.Tensor:
    """``[batch, time, ...]`` after its previous ``steps`` time steps."""
    if not steps:
        return inputs
    if (memory := _MEMORY.get()) is None:
        return tf.pad(inputs, [(0, 0), (steps, 0)] + [(0, 0)] * (len(inputs.shape) - 2))
    joined = tf.concat([memory.read((steps, *inputs.shape[2:])), inputs], 1)
    memory.write(joined[:, inputs.shape[1] :])
    return joined


@keras.saving.register_keras_serializable("sedadapt")
class Past(keras.layers.Layer):
    """Puts the previous ``steps`` time steps before its input, ready for an unpadded convolution."""

    def __init__(self, steps: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.steps = steps

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return with_past(inputs, self.steps)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (shape[0], shape[1] and shape[1] + self.steps, *shape[2:])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "steps": self.steps}


@keras.saving.register_keras_serializable("sedadapt")
class OneWayGRU(keras.layers.Layer):
    """A forward GRU, ``[batch, time, features]`` to ``[batch, time, units]``, whose state fades.

    Keras's own layer multiplies its inputs step by step. This one does so once, outside the loop.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, shape: tuple) -> None:
        self.kernel = self.add_weight((shape[-1], 3 * self.units), "glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight((self.units, 3 * self.units), "orthogonal", name="recurrent_kernel")
        self.bias = self.add_weight((3 * self.units,), "zeros", name="bias")

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        drives = tf.matmul(inputs, self.kernel) + self.bias
        kernel = tf.convert_to_tensor(self.recurrent_kernel)
        if (memory := _MEMORY.get()) is None:
            return _scan(drives, kernel)
        states = [memory.read((self.units,))]
        for drive in tf.split(drives[0], inputs.shape[1]):
            states.append(_advance(states[-1], drive, kernel))
        memory.write(states[-1])
        return tf.concat(states[1:], 0)[None]

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (*shape[:2], self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


def _advance(state: tf.Tensor, drive: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    echo, gated = tf.matmul(state, kernel), 2 * kernel.shape[0]
    update, reset = tf.split(tf.sigmoid(drive[..., :gated] + echo[..., :gated]), 2, -1)
    candidate = tf.tanh(drive[..., gated:] + reset * echo[..., gated:])
    return candidate + update * (RETENTION * state - candidate)


def _scan(drives: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    start = tf.zeros((drives.shape[0] or tf.shape(drives)[0], kernel.shape[0]))
    states = tf.scan(lambda state, drive: _advance(state, drive, kernel), tf.transpose(drives, (1, 0, 2)), start)
    return tf.transpose(states, (1, 0, 2))
