"""Learning from frames with labels."""

import logging
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sedadapt.models.detector import Detector
from sedadapt.training.augment import Batch, source_examples
from sedadapt.training.distribution import pooled, replicas
from sedadapt.training.features import LabelledTape
from sedadapt.training.loop import Arrays, Job, fit_rounds
from sedadapt.training.scoring import calibrate, class_f1, f1_scores, frame_scores

log = logging.getLogger(__name__)

BATCH_EXAMPLES = 16
TRAINING_STEPS = 1500


def frame_loss(active: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Binary cross-entropy, summed over classes and averaged over frames and examples. NaN labels cost nothing."""
    known = ~tf.math.is_nan(active)
    losses = tf.nn.sigmoid_cross_entropy_with_logits(tf.where(known, active, 0.0), logits)
    return tf.nn.compute_average_loss(tf.reduce_mean(tf.reduce_sum(tf.where(known, losses, 0.0), 2), 1))


def lagged(batch: Batch, detector: Detector) -> Arrays:
    """A batch as a network answers it: with its labels late by the look-ahead."""
    frames = np.maximum(np.arange(batch.active.shape[1]) - (detector.look_ahead_frames or 0), 0)
    return {"power": batch.power, "active": batch.active[:, frames]}


class Supervised(keras.Model):
    """Trains a detector's mapping and classifier on batches of ``power`` and ``active``.

    A batch may have an ``offset``, ``[examples, 1, classes]``, by which an example's logits are taught to be higher.
    """

    def __init__(self, detector: Detector, *, learning_rate: float, steps: int) -> None:
        super().__init__()
        self.network, self._logits = detector.model, detector.logits
        self.loss_mean = keras.metrics.Mean(name="loss")
        self.built = True
        warm = steps // 20
        schedule = keras.optimizers.schedules.CosineDecay(
            0.0, steps - warm, 0.02, warmup_target=learning_rate, warmup_steps=warm
        )
        self.compile(
            keras.optimizers.AdamW(schedule, weight_decay=0.05, global_clipnorm=5 / replicas()), jit_compile=False
        )
        self.optimizer.build(self.network.trainable_variables)

    def train_step(self, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            loss = frame_loss(batch["active"], self._logits(batch["power"], training=True) - batch.get("offset", 0))
        variables = self.network.trainable_variables
        self.optimizer.apply(pooled(tape.gradient(loss, variables)), variables)
        self.loss_mean.update_state(loss)
        return {"loss": self.loss_mean.result()}


def fit_source(
    detector: Detector, source: LabelledTape, validation: LabelledTape, job: Job, *, steps: int | None = None
) -> Detector:
    """Train a new detector in place, keep the round that scores best on ``validation``, and calibrate it there."""

    def batch(rng: np.random.Generator) -> Arrays:
        noisy = 0.75 * source.clean  # More noise would bury the events of a source that has its own.
        return lagged(source_examples(source, detector, rng, BATCH_EXAMPLES, rough=2, noisy=noisy), detector)

    def validate() -> float:
        return float(f1_scores(frame_scores(detector, validation), validation.active).max(0).mean())

    rng, steps = np.random.default_rng(job.seed), steps or TRAINING_STEPS
    detector.log_mel.adapt(np.concatenate([batch(rng)["power"] for _ in range(16)]))
    trainer = Supervised(detector, learning_rate=detector.learning_rate, steps=steps)
    curve = fit_rounds(trainer, lambda _: batch, job, steps=steps, rounds=5, validate=validate)
    calibrate(detector, validation)
    return detector.noting(seed=job.seed, classes=_by_class(detector, source, validation)).with_curve("source", curve)


def _by_class(detector: Detector, source: LabelledTape, validation: LabelledTape) -> dict[str, dict[str, Any]]:
    """Each class's minutes of events in training and its validation F1, with a warning for any that was not learnt."""
    figures = {}
    columns = zip(detector.classes, source.active.T, validation.active.T, class_f1(detector, validation), strict=True)
    for name, trained, held_out, f1 in columns:
        share = np.count_nonzero(held_out) / len(held_out)
        minutes = detector.timing.seconds(int(np.count_nonzero(trained))) / 60
        figures[name] = {"minutes": minutes, "validation_f1": float(f1) if share else None}
        if not share:
            log.warning("%s has no events in the validation audio, so its threshold is untested", name)
        elif f1 < max(0.3, min(0.9, 2 * share / (1 + share))):
            log.warning("%s scores only %.2f on the source: check its labels, or add examples or steps", name, f1)
    return figures
