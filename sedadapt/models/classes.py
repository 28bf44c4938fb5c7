"""Changing which classes a trained detector reports."""

from collections.abc import Sequence
from dataclasses import replace

import keras
import numpy as np

from sedadapt.errors import InputError
from sedadapt.models.decision import Decision
from sedadapt.models.detector import Detector

_NEW_CLASS_BIAS = -3.0


def with_classes(detector: Detector, classes: Sequence[str], origins: Sequence[str | None]) -> Detector:
    """A detector of ``classes``, each starting from the output of its old class in ``origins``, or from nothing."""
    if tuple(classes) == tuple(origins) == detector.classes:
        return detector
    old = detector.copy()
    head = old.classifier.layers[-1]
    if not isinstance(head, keras.layers.Dense) or not head.use_bias:
        raise InputError("the classes can be changed only when the classifier's last layer is Dense, with a bias")
    new_head = keras.layers.Dense(len(classes))
    classifier = keras.Model(old.classifier.inputs[0], new_head(head.input), name="classifier")
    power = keras.Input(old.model.input_shape[1:], name="mel_power")
    decision = Decision(name="decision")
    model = keras.Model(power, decision(classifier(old.mapping(old.log_mel(power)))), name="detector")
    new_head.set_weights([np.zeros(new_head.kernel.shape), np.full(len(classes), _NEW_CLASS_BIAS)])
    for source, target in zip(head.weights + old.decision.weights, new_head.weights + decision.weights, strict=True):
        values = target.numpy()
        for column, origin in enumerate(origins):
            if origin is not None:
                values[..., column] = source.numpy()[..., detector.classes.index(origin)]
        target.assign(values)
    return replace(old, model=model, classes=tuple(classes))
