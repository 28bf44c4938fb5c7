"""The decision: logits to smoothed scores and on/off states."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sedadapt.models.streaming import Past, with_past

SMOOTHING_FRAMES = 5
"""The longest moving average. Every class is delayed by half of it."""


@keras.saving.register_keras_serializable("sedadapt")
class Decision(keras.layers.Layer):
    """Logits ``[batch, frames, classes]`` to ``scores``, which are probabilities, and ``active``, 0 or 1.

    Each class has its own moving average and threshold. Gaps are bridged and blips dropped on the scores, by a closing
    and an opening, so that any threshold applied to them later gets the same. Outputs lag inputs by ``delay_frames``.

    Args:
        gap_frames: For each class, the longest gap that is bridged.
        blip_frames: For each class, the longest event that is then dropped.
        smoothing_frames: The longest moving average, an odd number.
    """

    def __init__(
        self,
        gap_frames: Sequence[int] = (),
        blip_frames: Sequence[int] = (),
        smoothing_frames: int = SMOOTHING_FRAMES,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.gap_frames, self.blip_frames = tuple(map(int, gap_frames)), tuple(map(int, blip_frames))
        self.smoothing_frames, self.past = smoothing_frames, Past(smoothing_frames - 1)

    @property
    def delay_frames(self) -> int:
        return self.smoothing_frames // 2 + max(self.gap_frames, default=0) + max(self.blip_frames, default=0)

    @property
    def spans(self) -> np.ndarray:
        """In frames, ``[classes, 3]``: the moving average, the longest gap that is bridged, and the shortest event."""
        smoothing = np.count_nonzero(self.kernel.numpy(), axis=0)
        gap, blip = (np.add(frames or 0, 0 * smoothing) for frames in (self.gap_frames, self.blip_frames))
        return np.stack([smoothing, gap, blip + 1], 1)

    def build(self, shape: tuple) -> None:
        self.kernel = self.add_weight((self.smoothing_frames, shape[-1]), "zeros", trainable=False, name="kernel")
        self.thresholds = self.add_weight(
            shape[-1:], keras.initializers.Constant(0.5), trainable=False, name="thresholds"
        )
        self.smooth_over([1] * shape[-1])

    def smooth_over(self, frames: Sequence[int]) -> None:
        """Set the odd length of each class's moving average."""
        inside = (
            np.abs(np.arange(self.smoothing_frames) - self.smoothing_frames // 2)[:, None] <= np.asarray(frames) // 2
        )
        self.kernel.assign(inside / inside.sum(0))

    def call(self, logits: tf.Tensor, thresholds: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        recent = self.past(tf.sigmoid(logits))[:, :, None]
        scores = tf.nn.depthwise_conv2d(recent, self.kernel[:, None, :, None], (1, 1, 1, 1), "VALID")[:, :, 0]
        scores = _closed(scores, self.gap_frames)
        if any(self.blip_frames):
            scores = 1 - _closed(1 - scores, self.blip_frames)
        active = scores > (self.thresholds if thresholds is None else thresholds)
        return {"scores": scores, "active": tf.cast(active, tf.float32)}

    def compute_output_shape(self, logits_shape: tuple) -> dict[str, tuple]:
        return {"scores": logits_shape, "active": logits_shape}

    def get_config(self) -> dict[str, Any]:
        spans = {"gap_frames": list(self.gap_frames), "blip_frames": list(self.blip_frames)}
        return {**super().get_config(), **spans, "smoothing_frames": self.smoothing_frames}


def _closed(scores: tf.Tensor, frames: Sequence[int]) -> tf.Tensor:
    """Scores from 0 to 1 with each class's dips of up to so many frames filled, and all late by the most of those."""
    if not (most := max(frames, default=0)):
        return scores
    outside = (np.arange(most + 1)[:, None] > frames).astype(np.float32)

    def windows(values: tf.Tensor) -> tf.Tensor:
        places = tf.range(values.shape[1] or tf.shape(values)[1])[:, None] + tf.range(most + 1)
        return tf.gather(with_past(values, most), places, axis=1)

    return tf.reduce_min(windows(tf.reduce_max(windows(scores) - outside[::-1], 2)) + outside, 2)
