"""Batch normalisation with a quicker way to the same result in training."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("sedadapt")
class FusedNorm(keras.layers.BatchNormalization):
    """Keras's batch normalisation of the last axis, which takes a dozen passes over the data, as one op."""

    def __init__(self, momentum: float = 0.95, **kwargs: Any) -> None:
        super().__init__(momentum=momentum, **kwargs)

    def learns_alone(self, training: bool | None) -> bool:
        """Whether a batch's statistics are used, with no other replica's."""
        return bool(training and self.trainable and not self.synchronized)

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        if not self.learns_alone(training):
            return super().call(inputs, training)
        rows = tf.reshape(inputs, (-1, 1, 1, inputs.shape[-1]))
        scale, offset = tf.convert_to_tensor(self.gamma), tf.convert_to_tensor(self.beta)
        outputs, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(rows, scale, offset, epsilon=self.epsilon)
        self.note(mean, unbiased * (1 - 1 / tf.cast(tf.shape(rows)[0], rows.dtype)))
        return tf.reshape(outputs, tf.shape(inputs))

    def note(self, mean: tf.Tensor, variance: tf.Tensor) -> None:
        """Move the stored statistics towards a batch's."""
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(self.momentum * moving + (1 - self.momentum) * value)

    def get_config(self) -> dict[str, Any]:
        return {**keras.Layer.get_config(self), "momentum": self.momentum}
