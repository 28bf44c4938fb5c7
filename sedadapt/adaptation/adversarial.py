"""Adversarial adaptation: a new mapping learns to make target features pass for source features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from sedadapt.adaptation.problem import Problem
from sedadapt.adaptation.remix import remixed
from sedadapt.models.detector import Detector
from sedadapt.models.discriminators import acrnn_discriminator, context_discriminator, voice_discriminator
from sedadapt.training.augment import MILD, Variation, varied
from sedadapt.training.loop import Arrays, Job, fit_rounds
from sedadapt.training.supervised import BATCH_EXAMPLES, frame_loss, lagged, validator


def _mean(values: tf.Tensor) -> tf.Tensor:
    """The mean over frames and over the examples of every replica."""
    return tf.nn.compute_average_loss(tf.reduce_mean(tf.reshape(values, (tf.shape(values)[0], -1)), 1))


class AdversarialModel(keras.Model):
    """Alternating updates of a discriminator D and a target mapping Mt, under ``fit``.

    A batch has ``source`` and ``target`` mel power, and the source's labels, ``active``. The detector that is given is
    not changed. As in the papers, D compares Mt's target features with those of the frozen source mapping Ms, and the
    classifier C is frozen. Both mappings run in training mode, so that dropout is no clue to the domain.

    Args:
        shared: D sees Mt's own source features, from the same pass, and C learns too.

    Attributes:
        adapted: A copy of that detector, whose mapping is Mt.
    """

    def __init__(
        self, detector: Detector, discriminator: keras.Model, *, label_weight: float = 1.0, shared: bool = False
    ) -> None:
        super().__init__()
        self.adapted, self.label_weight, self.shared = detector.copy(), label_weight, shared
        self.log_mel, self.classifier = self.adapted.log_mel, self.adapted.classifier
        self.target_mapping, self.discriminator = self.adapted.mapping, discriminator
        self.source_mapping = None if shared else detector.copy().mapping
        self.means = [keras.metrics.Mean(name=f"{name}_loss") for name in ("discriminator", "confusion", "label")]
        self.built = True

    @property
    def learners(self) -> list[keras.Variable]:
        """What the mapping's optimiser updates."""
        return self.target_mapping.trainable_variables + self.shared * self.classifier.trainable_variables

    def compile(self, mapping_optimizer: keras.Optimizer, discriminator_optimizer: keras.Optimizer) -> None:
        super().compile(mapping_optimizer, jit_compile=False, auto_scale_loss=False)
        self.discriminator_optimizer = discriminator_optimizer
        mapping_optimizer.build(self.learners)
        discriminator_optimizer.build(self.discriminator.trainable_variables)

    def save(self, *arguments: Any, **options: Any) -> None:
        """Save the adapted detector's network, which is what a ``ModelCheckpoint`` is after."""
        self.adapted.model.save(*arguments, **options)

    def discriminator_loss(self, source_logits: tf.Tensor, target_logits: tf.Tensor) -> tf.Tensor:
        """A-CRNN's equation 2: -log D(Ms(Xs)) - log(1 - D(Mt(Xt)))."""
        return _mean(tf.nn.softplus(-source_logits)) + _mean(tf.nn.softplus(target_logits))

    def confusion_loss(self, target_logits: tf.Tensor) -> tf.Tensor:
        """The first term of equation 3: -log D(Mt(Xt)). The second is the label loss of C(Mt(Xs))."""
        return _mean(tf.nn.softplus(-target_logits))

    def update_discriminator(self, source_features: tf.Tensor, target_features: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = self.discriminator_loss(
                self.discriminator(source_features, training=True), self.discriminator(target_features, training=True)
            )
        variables = self.discriminator.trainable_variables
        self.discriminator_optimizer.apply(tape.gradient(loss, variables), variables)
        return loss

    def train_step(self, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        source, target = self.log_mel(batch["source"]), self.log_mel(batch["target"])
        with tf.GradientTape() as tape:
            features = self.target_mapping(tf.concat([source, target], 0), training=True)
            mapped_source, mapped_target = tf.split(features, [tf.shape(source)[0], -1])
            with tape.stop_recording():
                reference = self.source_mapping(source, training=True) if self.source_mapping else mapped_source
                told = self.update_discriminator(reference, mapped_target)
            confusion = self.confusion_loss(self.discriminator(mapped_target, training=False))
            label = frame_loss(batch["active"], self.classifier(mapped_source, training=self.shared))
            loss = confusion + self.label_weight * label
        self.optimizer.apply(tape.gradient(loss, self.learners), self.learners)
        for mean, value in zip(self.means, (told, confusion, label), strict=True):
            mean.update_state(value)
        return {mean.name: mean.result() for mean in self.means}


class WassersteinModel(AdversarialModel):
    """The same with a critic, whose weights are clipped and which takes several steps for each of the mapping's."""

    critic_steps, critic_limit = 4, 0.01

    def discriminator_loss(self, source_logits: tf.Tensor, target_logits: tf.Tensor) -> tf.Tensor:
        return _mean(target_logits) - _mean(source_logits)

    def confusion_loss(self, target_logits: tf.Tensor) -> tf.Tensor:
        return -_mean(target_logits)

    def compile(self, mapping_optimizer: keras.Optimizer, discriminator_optimizer: keras.Optimizer) -> None:
        for variable in self.discriminator.trainable_variables:
            variable.constraint = lambda value: tf.clip_by_value(value, -self.critic_limit, self.critic_limit)
        super().compile(mapping_optimizer, discriminator_optimizer)

    def update_discriminator(self, source_features: tf.Tensor, target_features: tf.Tensor) -> tf.Tensor:
        for _ in range(self.critic_steps):
            loss = super().update_discriminator(source_features, target_features)
        return loss


@dataclass(frozen=True, kw_only=True)
class Adversarial:
    """The method of Wei et al. (A-CRNN, ICASSP 2020) and Gharib et al. (VOICe, 2019).

    Attributes:
        steps: Updates of each network.
        learning_rate: The mapping's.
        discriminator_learning_rate: The discriminator's.
        label_weight: Of the source label loss in equation 3, which prints 1.
        discriminator: Builds one for a number of features. By default, A-CRNN's for ``acrnn``, and otherwise VOICe's.
        remix: Use source events remixed with the target's background as the source, and set thresholds for the target.
        shared: One mapping serves both domains, the classifier learns too, and both domains are varied a little. This
            departs from the papers, and is how ``auto`` runs the stage.
    """

    name: ClassVar[str] = "adversarial"
    model: ClassVar[type[AdversarialModel]] = AdversarialModel
    optimizer: ClassVar[type[keras.Optimizer]] = keras.optimizers.Adam

    steps: int = 200
    learning_rate: float = 3e-4
    discriminator_learning_rate: float = 1e-4
    label_weight: float = 10.0
    discriminator: Callable[[int], keras.Model] | None = None
    remix: bool = False
    shared: bool = False

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        keras.utils.set_random_seed(job.seed)
        usual = acrnn_discriminator if detector.architecture == "acrnn" else voice_discriminator
        build = self.discriminator or (context_discriminator if self.shared else usual)
        trainer = self.model(
            detector, build(detector.mapping.output_shape[-1]), label_weight=self.label_weight, shared=self.shared
        )
        rate = self.learning_rate
        if self.shared:
            rate = keras.optimizers.schedules.CosineDecay(rate, self.steps, 0.05)
        trainer.compile(self.optimizer(rate), self.optimizer(self.discriminator_learning_rate))
        size, by = (BATCH_EXAMPLES // 2, detector.sequence_frames), MILD if self.shared else Variation()

        def batch(rng: np.random.Generator) -> Arrays:
            # Both sides are cropped and varied alike, or the discriminator would learn that in place of the domain.
            source, target = (varied(each, rng, *size, by, on_events=0) for each in (problem.source, problem.target))
            labelled = lagged(remixed(problem, problem.background, rng, *size, by) if self.remix else source, detector)
            return {"source": labelled["power"], "active": labelled["active"], "target": target.power}

        validate = None if self.shared else validator(trainer.adapted, problem.validation)
        curve = fit_rounds(trainer, lambda _: batch, job, steps=self.steps, rounds=5, validate=validate)
        adapted = trainer.adapted.with_curve(self.name, curve)
        return problem.probe.calibrated(adapted) if self.remix else adapted


@dataclass(frozen=True, kw_only=True)
class Wasserstein(Adversarial):
    """The variant of Drossos, Magron and Virtanen (WASPAA 2019)."""

    name: ClassVar[str] = "wasserstein"
    model: ClassVar[type[AdversarialModel]] = WassersteinModel
    optimizer: ClassVar[type[keras.Optimizer]] = keras.optimizers.RMSprop

    steps: int = 400
    learning_rate: float = 5e-5
    discriminator_learning_rate: float = 5e-5
    label_weight: float = 1.0
