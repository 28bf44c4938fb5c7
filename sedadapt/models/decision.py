"""The decision: logits to smoothed scores and on/off states."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sedadapt.models.streaming import Past

SMOOTHING_FRAMES = 5
"""The longest moving average. Every class is delayed by half of it."""


@keras.saving.register_keras_serializable("sedadapt")
class Decision(keras.layers.Layer):
    """Logits ``[batch, frames, classes]`` to ``scores``, which are probabilities, and ``active``, 0 or 1.

    Each class has its own moving average and threshold. Outputs lag inputs by ``delay_frames``.
    """

    delay_frames = SMOOTHING_FRAMES // 2

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.past = Past(SMOOTHING_FRAMES - 1)

    def build(self, shape: tuple) -> None:
        self.kernel = self.add_weight((SMOOTHING_FRAMES, shape[-1]), "zeros", trainable=False, name="kernel")
        self.thresholds = self.add_weight(
            shape[-1:], keras.initializers.Constant(0.5), trainable=False, name="thresholds"
        )
        self.smooth_over([1] * shape[-1])

    def smooth_over(self, frames: Sequence[int]) -> None:
        """Set the odd length of each class's moving average."""
        inside = np.abs(np.arange(SMOOTHING_FRAMES) - self.delay_frames)[:, None] <= np.asarray(frames) // 2
        self.kernel.assign(inside / inside.sum(0))

    def call(self, logits: tf.Tensor, thresholds: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        recent = self.past(tf.sigmoid(logits))[:, :, None]
        scores = tf.nn.depthwise_conv2d(recent, self.kernel[:, None, :, None], (1, 1, 1, 1), "VALID")[:, :, 0]
        active = scores > (self.thresholds if thresholds is None else thresholds)
        return {"scores": scores, "active": tf.cast(active, tf.float32)}

    def compute_output_shape(self, logits_shape: tuple) -> dict[str, tuple]:
        return {"scores": logits_shape, "active": logits_shape}
