"""``dataset``: labelled audio as a ``tf.data.Dataset``, for your own ``compile`` and ``fit``."""

import numpy as np

from sedadapt.errors import InputError
from sedadapt.models.detector import Detector
from sedadapt.training.augment import crops, source_examples
from sedadapt.training.features import labelled_features
from sedadapt.training.loop import Arrays, batch_dataset
from sedadapt.training.supervised import BATCH_EXAMPLES
from sedadapt.workflows.inputs import Data, labelled

# isort: split
import tensorflow as tf


def dataset(
    data: Data, detector: Detector, *, batch_size: int = BATCH_EXAMPLES, augment: bool = True, seed: int = 0
) -> tf.data.Dataset:
    """Batches of ``(features, labels, weights)`` for ``detector.model.fit``. A pass is about as long as the audio.

    Features are mel power, ``[batch, hops, bands]``. Labels are ``{"scores": [batch, frames, classes]}``, and are late
    by ``detector.lag_frames``, as the model's answers are. Weights are ``{"scores": [batch, frames]}``: 0 before the
    first label and wherever a class is unknown or only tagged, and otherwise 1.

    Args:
        data: Labelled audio, as for :func:`train`.
        detector: Decides the front end, the classes and the delay.
        batch_size: Examples in a batch, each a random stretch of ``detector.sequence_frames``.
        augment: Vary the examples as :func:`train` does, anew in each pass. Without it, every pass has the same plain
            stretches, as validation needs.
        seed: Decides the examples.
    """
    if batch_size < (least := 3 if augment else 1):
        raise InputError(f"expected a batch size of at least {least}, got {batch_size}")
    domain, frames = labelled(data), detector.sequence_frames
    features = labelled_features(domain, detector)
    if not (features.active >= 0).all(1).any():
        raise InputError(f"{domain.name}: has no frame at which every class is known; train learns from such labels")

    def batch(rng: np.random.Generator) -> Arrays:
        made = (
            source_examples(features, detector, rng, batch_size)
            if augment
            else crops(features, rng, batch_size, frames)
        )
        late = np.pad(made.active, [(0, 0), (detector.lag_frames, 0), (0, 0)], constant_values=np.nan)[:, :frames]
        return {"power": made.power, "labels": np.where(late >= 0, late, 0), "weights": np.min(late >= 0, 2)}

    steps = tf.data.Dataset.random(seed, rerandomize_each_iteration=augment).take(
        -(-len(features) // (batch_size * frames))
    )
    return batch_dataset(batch, steps.map(tf.abs)).map(
        lambda each: (each["power"], {"scores": each["labels"]}, {"scores": each["weights"]})
    )
