"""The detector: front end, mapping, classifier and decision, on a whole clip or chunk by chunk."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from sedadapt.errors import InputError
from sedadapt.events import Timing
from sedadapt.models.architectures import Architecture, hops_per_frame
from sedadapt.models.backbone import Equaliser, Patchwise, backbone_in
from sedadapt.models.decision import Decision
from sedadapt.models.frontend import FrontEnd, LogMel, MelPower
from sedadapt.models.streaming import Past, forgetting, remembering

STREAM_CHUNK_FRAMES = 8


@dataclass(frozen=True, kw_only=True, eq=False)
class Detector:
    """A sound event detector.

    Attributes:
        model: Mel power ``[batch, hops, bands]`` to ``scores`` and ``active``, which lag by ``lag_frames``.
        front_end: What turns a waveform into that mel power.
        classes: The names of the outputs.
        architecture, sequence_frames, look_ahead_frames, learning_rate: As in :class:`Architecture`.
        history: JSON values that say how the detector was made.
    """

    model: keras.Model
    front_end: FrontEnd
    classes: tuple[str, ...]
    architecture: str
    sequence_frames: int
    look_ahead_frames: int | None
    learning_rate: float
    history: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def build(cls, architecture: Architecture, classes: Sequence[str]) -> Self:
        """An untrained detector."""
        mapping = architecture.mapping(architecture.front_end.bands)
        classifier = architecture.classifier(mapping.output_shape[-1], len(classes))
        mapping.name, classifier.name = "mapping", "classifier"
        log_mel = (Equaliser if backbone_in(mapping) else LogMel)(
            architecture.level_frames * hops_per_frame(mapping), name="log_mel"
        )
        return cls(
            model=_joined(architecture.front_end, log_mel, mapping, classifier, Decision(name="decision")),
            front_end=architecture.front_end,
            classes=tuple(classes),
            architecture=architecture.name,
            sequence_frames=architecture.sequence_frames,
            look_ahead_frames=architecture.look_ahead_frames,
            learning_rate=architecture.learning_rate,
        )

    def __call__(self, waveform: np.ndarray | tf.Tensor) -> dict[str, tf.Tensor]:
        """``scores`` and ``active``, ``[frames, classes]`` with no lag, or ``[batch, frames, classes]`` for a batch.

        Args:
            waveform: Mono floats at ``front_end.sample_rate``, full scale at 1: ``[samples]`` or ``[batch, samples]``.
        """
        samples = tf.convert_to_tensor(waveform)
        if not samples.dtype.is_floating or samples.shape.rank not in (1, 2):
            raise InputError(
                f"expected floats, [samples] or [batch, samples]; got {samples.dtype.name} {samples.shape}"
            )
        if samples.shape.rank == 1:
            return {name: output[0] for name, output in self(samples[None]).items()}
        if None not in (shape := samples.shape) and shape[0] > shape[1]:
            raise InputError(f"expected [batch, samples], got {shape}, which looks like [samples, channels]")
        return self.whole_clip(tf.cast(samples, tf.float32))

    def summary(self, **options: Any) -> None:
        """Print the layers. The options are those of Keras's ``summary``."""
        self.model.summary(**{"expand_nested": True, **options})

    def copy(self) -> Self:
        """The same detector with weights of its own."""
        model = keras.models.clone_model(self.model, recursive=True)
        model.set_weights(self.model.get_weights())
        return replace(self, model=model, history=dict(self.history))

    def with_head(self, classifier: keras.Model, decision: Decision) -> Self:
        """The same mapping, which is shared and not copied, before another classifier or decision."""
        classifier.name, decision.name = "classifier", "decision"
        return replace(self, model=_joined(self.front_end, self.log_mel, self.mapping, classifier, decision))

    def noting(self, **entries: Any) -> Self:
        """The same networks, with more in ``history``."""
        noted = copy.copy(self)  # With what has been traced.
        object.__setattr__(noted, "history", self.history | entries)
        return noted

    def with_curve(self, name: str, curve: list[dict[str, float]]) -> Self:
        """The same networks, with one more training curve in ``history``."""
        return self.noting(curves=[*self.history.get("curves", []), {"name": name, "rounds": curve}])

    @cached_property
    def mel_power(self) -> MelPower:
        return MelPower(self.front_end)

    @property
    def log_mel(self) -> LogMel:
        return self.model.get_layer("log_mel")

    @property
    def mapping(self) -> keras.Model:
        return self.model.get_layer("mapping")

    @property
    def pretrained(self) -> bool:
        """Whether the mapping is a :class:`Backbone`'s."""
        return backbone_in(self.mapping) is not None

    @property
    def backbone(self) -> Patchwise:
        if (layer := backbone_in(self.mapping)) is None:
            raise InputError(f"expected a pretrained network, such as --arch yamnet; got {self.architecture}")
        return layer

    @property
    def classifier(self) -> keras.Model:
        return self.model.get_layer("classifier")

    @property
    def decision(self) -> Decision:
        return self.model.get_layer("decision")

    @property
    def thresholds(self) -> np.ndarray:
        return self.decision.thresholds.numpy()

    @cached_property
    def hops_per_frame(self) -> int:
        return hops_per_frame(self.mapping)

    @cached_property
    def timing(self) -> Timing:
        return Timing(self.front_end.sample_rate, self.front_end.hop_samples * self.hops_per_frame)

    @property
    def lag_frames(self) -> int:
        """How many frames the outputs of ``model`` lag its input."""
        return (self.look_ahead_frames or 0) + self.decision.delay_frames

    @property
    def context_frames(self) -> int:
        """The frames at each end of a window whose outputs are dropped; none for a network that streams."""
        return self.sequence_frames // 4 if self.look_ahead_frames is None else 0

    @property
    def chunk_frames(self) -> int:
        """How many frames each :meth:`step` takes and gives."""
        if self.pretrained:
            return 1
        return self.sequence_frames - 2 * self.context_frames if self.context_frames else STREAM_CHUNK_FRAMES

    @property
    def delay_frames(self) -> int:
        """How many frames the outputs of :meth:`step` lag its input. A stream's first so many are to be dropped."""
        return self.lag_frames + self.context_frames

    @cached_property
    def state_size(self) -> int:
        """The length of the state of :meth:`step`."""
        chunk = tf.zeros((1, self.chunk_frames * self.timing.frame_samples))
        traced = tf.function(self.step, autograph=False).get_concrete_function(chunk, None, self.thresholds)
        return traced.structured_outputs["state"].shape[1]

    def logits(self, power: tf.Tensor, *, training: bool = False) -> tf.Tensor:
        """Mel power to logits ``[batch, frames, classes]``, which lag by the look-ahead."""
        return self.classifier(self.mapping(self.log_mel(power), training=training), training=training)

    @cached_property
    def compiled_logits(self) -> Callable[[np.ndarray], tf.Tensor]:
        """:meth:`logits` as a graph, for inference."""
        return tf.function(self.logits, [tf.TensorSpec((None, None, self.front_end.bands))], autograph=False)

    def whole_clip(self, waveform: tf.Tensor) -> dict[str, tf.Tensor]:
        """Waveform ``[1, samples]`` to ``scores`` and ``active``, ``[1, frames, classes]``, with no lag."""
        frame = self.timing.frame_samples
        after = -tf.shape(waveform)[1] % frame + self.lag_frames * frame
        outputs = self.model(self.mel_power(tf.pad(waveform, [(0, 0), (self._overlap_samples, after)])), training=False)
        return {name: output[:, self.lag_frames :] for name, output in outputs.items()}

    def step(self, waveform: tf.Tensor, state: tf.Tensor | None, thresholds: tf.Tensor) -> dict[str, tf.Tensor]:
        """The next chunk of a stream, ``[1, chunk_frames * frame_samples]``, to ``scores``, ``active`` and ``state``.

        The first state is zeros, ``[1, state_size]``. ``thresholds`` is ``[classes]``.
        """
        context = self.context_frames
        with remembering(state) as memory:
            power = self.mel_power.of_chunk(Past(self._overlap_samples)(waveform))
            if context:
                window = Past(2 * context * self.hops_per_frame)(power)
                with forgetting():
                    logits = self.logits(window)[:, context:-context]
            else:
                logits = self.logits(power)
            return {**self.decision(logits, thresholds=thresholds), "state": memory.state()}

    @property
    def _overlap_samples(self) -> int:
        return self.front_end.window_samples - self.front_end.hop_samples


def _joined(front_end: FrontEnd, *parts: keras.Layer) -> keras.Model:
    x = power = keras.Input((None, front_end.bands), name="mel_power")
    for part in parts:
        x = part(x)
    return keras.Model(power, x, name="detector")
