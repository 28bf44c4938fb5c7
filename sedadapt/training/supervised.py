"""Learning from frames with labels."""

import logging
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sedadapt.models.detector import Detector
from sedadapt.training.augment import Batch, source_examples
from sedadapt.training.deciding import with_best_decision
from sedadapt.training.distribution import pooled, replicas
from sedadapt.training.features import TAGGED, LabelledFeatures
from sedadapt.training.loop import Arrays, Job, fit_rounds
from sedadapt.training.pretrained import fit_pretrained
from sedadapt.training.scoring import event_f1, frame_f1, scores_of, with_event_scores
from sedadapt.training.stretches import clip_f1, only_tagged

log = logging.getLogger(__name__)

BATCH_EXAMPLES = 16
TRAINING_STEPS = 1000
PRETRAINED_STEPS = 100
"""A pretrained network's classifier is solved from so many batches of the source's events."""


def frame_loss(active: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Binary cross-entropy, summed over classes and averaged over frames and examples. NaN labels cost nothing.

    An example's tagged frames are judged together, by linear softmax pooling (Wang, Li and Metze, ICASSP 2019).
    So are its frames without a class that the batch has tags of, or firing once in every example would cost little.
    """
    known, tagged = active >= 0, tf.cast(active == TAGGED, logits.dtype)
    losses = tf.where(known, tf.nn.sigmoid_cross_entropy_with_logits(tf.where(known, active, 0.0), logits), 0.0)
    absent = tf.cast(active == 0, logits.dtype) * tf.reduce_max(tagged, (0, 1))

    def pooled_over(frames: tf.Tensor) -> tf.Tensor:
        scores = tf.sigmoid(logits) * frames
        return tf.reduce_sum(scores * scores, 1, keepdims=True) / (tf.reduce_sum(scores, 1, keepdims=True) + 1e-9)

    losses -= tagged * tf.math.log(pooled_over(tagged) + 1e-9) + absent * tf.math.log(1 + 1e-6 - pooled_over(absent))
    return tf.nn.compute_average_loss(tf.reduce_mean(tf.reduce_sum(losses, 2), 1))


def lagged(batch: Batch, detector: Detector) -> Arrays:
    """A batch as a network answers it: with its labels late by the look-ahead."""
    frames = np.maximum(np.arange(batch.active.shape[1]) - (detector.look_ahead_frames or 0), 0)
    return {"power": batch.power, "active": batch.active[:, frames]}


class Supervised(keras.Model):
    """Trains a detector's mapping and classifier on batches of ``power`` and ``active``."""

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
            loss = frame_loss(batch["active"], self._logits(batch["power"], training=True))
        variables = self.network.trainable_variables
        self.optimizer.apply(pooled(tape.gradient(loss, variables)), variables)
        self.loss_mean.update_state(loss)
        return {"loss": self.loss_mean.result()}

    def save(self, *arguments: Any, **options: Any) -> None:
        """Save the detector's networks, which is what ``ModelCheckpoint`` is wanted for."""
        self.network.save(*arguments, **options)


def fit_source(
    detector: Detector, source: LabelledFeatures, validation: LabelledFeatures, job: Job, *, steps: int | None = None
) -> Detector:
    """Train a new detector in place, keep the round that scores best on ``validation``, and set its decision there."""
    if detector.pretrained:
        detector = fit_pretrained(detector, source, job, examples=(steps or PRETRAINED_STEPS) * BATCH_EXAMPLES)
        return detector.noting(seed=job.seed, classes=_by_class(detector, source, validation))
    frames = _example_frames(detector, source)

    def batch(rng: np.random.Generator) -> Arrays:
        return lagged(source_examples(source, detector, rng, BATCH_EXAMPLES, frames=frames), detector)

    rng, steps = np.random.default_rng(job.seed), steps or TRAINING_STEPS
    detector.log_mel.adapt(np.concatenate([batch(rng)["power"] for _ in range(16)]))
    trainer = Supervised(detector, learning_rate=detector.learning_rate, steps=steps)
    curve = fit_rounds(trainer, lambda _: batch, job, steps=steps, rounds=5, validate=validator(detector, validation))
    detector = with_event_scores(with_best_decision(detector, source, validation), validation)
    return detector.noting(seed=job.seed, classes=_by_class(detector, source, validation)).with_curve("source", curve)


def validator(detector: Detector, validation: LabelledFeatures) -> Callable[[], float]:
    """Gives the detector's F1 as it then is, at each class's best threshold: by frames, or by clips if only tagged."""

    def f1() -> float:
        scores = scores_of(detector, validation)
        return float((frame_f1(scores, validation.active) + clip_f1(scores, validation)).max(0).mean())

    return f1


def _example_frames(detector: Detector, source: LabelledFeatures) -> int:
    """Examples grow, up to three times, to hold a usual tag whole: its event may be anywhere in it."""
    tagged = np.flatnonzero((source.active == TAGGED).any(1))
    first, end = source.bounds(tagged)
    frames = np.median(end - first) if len(tagged) and not detector.context_frames else 0
    return int(np.clip(frames, detector.sequence_frames, 3 * detector.sequence_frames))


def _by_class(detector: Detector, source: LabelledFeatures, validation: LabelledFeatures) -> dict[str, dict[str, Any]]:
    """Each class's minutes of events in training and its validation F1, with a warning for any that was not learnt."""
    scores, figures = scores_of(detector, validation), {}
    # A pretrained network's thresholds are set for rare events, so what it has learnt shows only at the best ones.
    thresholds = np.geomspace(0.01, 0.9) if detector.pretrained else detector.thresholds[None]
    by_frames, by_events = (f1(scores, validation.active, thresholds).max(0) for f1 in (frame_f1, event_f1))
    by_clips, tagged = clip_f1(scores, validation, thresholds).max(0), only_tagged(validation)
    for column, name in enumerate(detector.classes):
        share = (validation.active[:, column] > 0.5).mean()
        f1 = by_frames[column] if detector.pretrained else min(by_frames[column], by_events[column])
        figures[name] = {
            "minutes": detector.timing.seconds(int((np.abs(source.active[:, column]) > 0.5).sum())) / 60,
            "validation_f1": float(by_frames[column]) if share else None,
            "validation_event_f1": float(by_events[column]) if share else None,
        }
        if tagged[column]:
            figures[name] |= {"validation_f1": (f1 := float(by_clips[column])), "by_clips": True}
        if name in detector.history.get("named", {}) and not figures[name]["minutes"]:
            del figures[name]
        elif not share and not tagged[column]:
            log.warning("%s has no events in the validation audio, so its threshold is untested", name)
        elif f1 < 0.3 or by_frames[column] < min(0.9, 2 * share / (1 + share)):
            log.warning("%s scores only %.2f on the source: check its labels, or add examples or steps", name, f1)
    return figures
