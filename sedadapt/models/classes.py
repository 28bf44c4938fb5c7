"""Changing which classes a trained detector reports."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy.special import logit

from sedadapt.errors import InputError
from sedadapt.models.decision import Decision
from sedadapt.models.detector import Detector

_NEW_CLASS_BIAS = -3.0


@keras.saving.register_keras_serializable("sedadapt")
class AnyOf(keras.layers.Layer):
    """Logits ``[batch, frames, classes]``, moved by their ``offsets``, to the highest in each group of columns."""

    def __init__(self, groups: Sequence[Sequence[int]], offsets: Sequence[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.groups, self.offsets = [list(group) for group in groups], list(offsets)

    def call(self, logits: tf.Tensor) -> tf.Tensor:
        columns = [np.resize(group, max(map(len, self.groups))) for group in self.groups]
        return tf.reduce_max(tf.gather(logits + tf.constant(self.offsets), np.array(columns, np.int32), axis=2), 3)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (*shape[:2], len(self.groups))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "groups": self.groups, "offsets": self.offsets}


def with_classes(detector: Detector, origins: Mapping[str, Sequence[str]]) -> Detector:
    """A detector of new classes, each on wherever any of its old ones was. A class with no origins starts off."""
    if [(name, [name]) for name in detector.classes] == [(name, list(old)) for name, old in origins.items()]:
        return detector
    old, count = detector.copy(), len(detector.classes)
    logits, suffix = old.classifier.outputs[0], len(old.classifier.layers)
    fresh = [name for name in origins if not origins[name]]
    groups = [[*map(old.classes.index, names)] or [count + fresh.index(name)] for name, names in origins.items()]
    if added := len(fresh):
        heads = [layer for layer in old.classifier.layers if isinstance(layer, keras.layers.Dense)]
        if not heads:
            raise InputError("classes can be added only to a classifier that has a Dense layer")
        bias = keras.initializers.Constant(_NEW_CLASS_BIAS)
        head = keras.layers.Dense(added, kernel_initializer="zeros", bias_initializer=bias, name=f"added_{suffix}")
        logits = keras.layers.Concatenate(name=f"joined_{suffix}")([logits, head(heads[-1].input)])
    # A merged class is decided as its first one was, so the others' logits move by the difference in threshold.
    firsts, thresholds = [group[0] for group in groups], np.append(old.thresholds, [0.5] * added)
    bars, offsets = logit(np.clip(thresholds, 1e-6, 1 - 1e-6)), np.zeros(count + added)
    for group in groups:
        offsets[group] = bars[group[0]] - bars[group]
    classifier = keras.Model(old.classifier.inputs[0], AnyOf(groups, offsets.tolist(), name=f"any_{suffix}")(logits))

    smoothing, gap, shortest = np.concatenate([old.decision.spans, np.tile([1, 0, 1], (added, 1))])[firsts].T
    new = old.with_head(classifier, Decision(gap, shortest - 1))
    new.decision.smooth_over(smoothing)
    new.decision.thresholds.assign(thresholds[firsts])
    return replace(new, classes=tuple(origins))
