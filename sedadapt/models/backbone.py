"""A pretrained network as a detector's mapping: it hears overlapping patches, equalised and all at one level."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from sedadapt.errors import InputError
from sedadapt.models.frontend import FrontEnd, LogMel
from sedadapt.models.streaming import Past, with_past

PATCH_POWER = 3e-3
"""Every patch is brought to the level of audio with this mean square, -25 dB of full scale."""

EVIDENCE_LOGIT = -5.0
"""A known class is evidence of a sound as far as its logit is above this. How sure its absence is says nothing."""

AVERAGED_FRAMES = 3
"""The classifier's reach in time."""

_SILENCE = 1e-14
_GROUP_PATCHES = 16


@dataclass(frozen=True, kw_only=True)
class Backbone:
    """A pretrained network, which is never trained further. Give one as ``arch`` to build a detector on it.

    Attributes:
        name: Stored with the model.
        front_end: The mel bands that it was trained on.
        network: Patches of mel power ``[batch, hops, bands]``, of a fixed size, to features ``[batch, features]``.
            A patch has the level of audio at -25 dB of full scale, and white noise has its variance in every band.
        stride_hops: From one patch to the next, which is one frame of the detector.
        known: The classes that it was trained to tell, if its last so many features are their logits.
    """

    name: str
    front_end: FrontEnd
    network: keras.Model
    stride_hops: int
    known: Sequence[str] = ()

    def __post_init__(self) -> None:
        given, gives, bands = self.network.input_shape, self.network.output_shape, self.front_end.bands
        if len(given) != 3 or not given[1] or given[2] != bands or len(gives) != 2 or gives[1] <= len(self.known):
            raise InputError(
                f"{self.name}: expected a network from [batch, hops, {bands}], with a fixed number of hops, to "
                f"[batch, features], with more features than known classes; got {given} to {gives}"
            )
        if not 1 <= self.stride_hops <= given[1]:
            raise InputError(f"{self.name}: expected a stride of 1 to {given[1]} hops, got {self.stride_hops}")

    @property
    def look_ahead_frames(self) -> int:
        return self.network.input_shape[1] // self.stride_hops // 2 + AVERAGED_FRAMES // 2

    def mapping(self, bands: int) -> keras.Model:
        """Its last layer scales each feature, at first by 1. That is all that a method can train in it."""
        inputs = keras.Input((None, bands))
        x = Patchwise(self.network, self.stride_hops, usual_spectrum(self.front_end).tolist(), self.known)(inputs)
        return keras.Model(inputs, Scale()(x), name="mapping")


def linear_classifier(features: int, classes: int) -> keras.Model:
    """A weighted sum of each frame's features, then a convolution in time that starts as a moving average."""
    inputs, average = keras.Input((None, features)), keras.initializers.Constant(1 / AVERAGED_FRAMES)
    x = Past(AVERAGED_FRAMES - 1)(layers.Dense(classes, kernel_initializer="zeros", name="sums")(inputs))
    x = layers.DepthwiseConv1D(AVERAGED_FRAMES, depthwise_initializer=average, name="average")(x)
    return keras.Model(inputs, x, name="classifier")


def usual_spectrum(front_end: FrontEnd) -> np.ndarray:
    """The power in each band of everyday sound with a variance of 1: level to 300 Hz, then 3.6 dB less an octave."""
    bank = front_end.filter_bank()
    hz = np.linspace(0, front_end.sample_rate / 2, len(bank)) @ bank / bank.sum(0)
    power = np.maximum(hz, 300) ** -1.2
    return (power / np.average(power, weights=np.gradient(hz))).astype(np.float32)


@keras.saving.register_keras_serializable("sedadapt")
class Equaliser(LogMel):
    """Log-mels relative to the spectrum that it stores, with no floor that a quiet recording would meet."""

    @property
    def gains(self) -> np.ndarray:
        """What it multiplies each band's power by."""
        return np.exp(-self.mean.numpy())

    def set_gains(self, gains: np.ndarray) -> None:
        self.mean.assign(-np.log(gains))
        self.deviation.assign(np.ones_like(gains))

    def logs(self, power: tf.Tensor) -> tf.Tensor:
        return tf.math.log(power + _SILENCE**1.5)


@keras.saving.register_keras_serializable("sedadapt")
class Scale(layers.Layer):
    """Multiplies each feature by a weight."""

    def build(self, shape: tuple) -> None:
        self.scales = self.add_weight(shape[-1:], "ones", name="scales")

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return features * self.scales

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape


@keras.saving.register_keras_serializable("sedadapt")
class Patchwise(layers.Layer):
    """Equalised log-mels ``[batch, hops, bands]`` to the features of the patch that ends with each frame.

    Args:
        network, stride_hops, known: As in :class:`Backbone`. The known classes' features are their evidence.
        spectrum: What a flat spectrum is turned into for the network.
    """

    def __init__(
        self, network: keras.Model, stride_hops: int, spectrum: Sequence[float], known: Sequence[str], **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.network, self.stride_hops, self.spectrum, self.known = network, stride_hops, tuple(spectrum), tuple(known)
        self.patch_hops, self.width = network.input_shape[1], network.output_shape[1]
        self.own_features = self.width - len(known)
        self.trainable, self.built = False, True

    def call(self, logs: tf.Tensor) -> tf.Tensor:
        power = with_past(tf.exp(tf.stop_gradient(logs)), self.patch_hops - self.stride_hops)
        batch, hops = (logs.shape[axis] or tf.shape(logs)[axis] for axis in (0, 1))
        frames, size = hops // self.stride_hops, power.shape[1] or tf.shape(power)[1]
        starts = tf.reshape(tf.range(batch)[:, None] * size + tf.range(frames) * self.stride_hops, [-1])
        rows = tf.reshape(power, (-1, logs.shape[2]))

        def features(starts: tf.Tensor) -> tf.Tensor:
            return self.of_patches(tf.gather(rows, starts[:, None] + tf.range(self.patch_hops)))

        if isinstance(count := batch * frames, int) and count <= _GROUP_PATCHES:
            return tf.reshape(features(starts), (batch, frames, self.width))
        # In groups, as a patch's feature maps take megabytes.
        groups = tf.reshape(tf.pad(starts, [(0, -count % _GROUP_PATCHES)]), (-1, _GROUP_PATCHES))
        joined = tf.map_fn(features, groups, parallel_iterations=2, fn_output_signature=tf.float32)
        return tf.reshape(tf.reshape(joined, (-1, self.width))[:count], (batch, frames, self.width))

    def of_patches(self, power: tf.Tensor) -> tf.Tensor:
        """Equalised power ``[patches, hops, bands]`` to ``[patches, features]``."""
        level = tf.reduce_mean(power, (1, 2), keepdims=True) + _SILENCE
        outputs = self.network(power / level * (PATCH_POWER * np.array(self.spectrum, np.float32)), training=False)
        if not (count := len(self.known)):
            return outputs
        return tf.concat([outputs[:, :-count], tf.nn.softplus(outputs[:, -count:] - EVIDENCE_LOGIT)], 1)

    def embedded(self, power: np.ndarray) -> np.ndarray:
        """:meth:`of_patches` for any number of them."""
        groups = np.resize(power, (-(-len(power) // _GROUP_PATCHES), _GROUP_PATCHES, *power.shape[1:]))
        rows = [self._compiled(group).numpy() for group in groups.astype(np.float32, copy=False)]
        return np.reshape(rows, (-1, self.width))[: len(power)].astype(np.float32, copy=False)

    @cached_property
    def _compiled(self) -> Any:
        return tf.function(self.of_patches, autograph=False)

    def column(self, name: str) -> int:
        """Which feature is a known class's. Case is ignored, and one of a name's comma-separated parts will do."""
        spellings: dict[str, list[str]] = {}
        for known in self.known:
            for part in known.casefold().split(", "):
                spellings.setdefault(part, []).append(known)
        spellings |= {known.casefold(): [known] for known in self.known}
        if len(found := spellings.get(typed := name.casefold().replace("_", " ").strip(), [])) == 1:
            return self.own_features + self.known.index(found[0])
        close = difflib.get_close_matches(typed, spellings, 3, 0.7)
        close += [each for each in spellings if set(typed.split()) & set(each.split())]
        near = list(dict.fromkeys(found or (known for each in close for known in spellings[each])))[:5]
        hint = f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
        raise InputError(f"{name!r} is not one of the {len(self.known)} classes that the network knows{hint}")

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (shape[0], shape[1] and shape[1] // self.stride_hops, self.width)

    def get_config(self) -> dict[str, Any]:
        own = {"stride_hops": self.stride_hops, "spectrum": list(self.spectrum), "known": list(self.known)}
        return {**super().get_config(), **own, "network": keras.saving.serialize_keras_object(self.network)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"network": keras.saving.deserialize_keras_object(config["network"])})


def backbone_in(mapping: keras.Model) -> Patchwise | None:
    return next((layer for layer in mapping.layers if isinstance(layer, Patchwise)), None)
