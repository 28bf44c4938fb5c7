"""The networks, each split into a mapping and a classifier. docs/models.md lists every choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import keras
from keras import layers

from sedadapt.errors import InputError
from sedadapt.models.backbone import Backbone, linear_classifier
from sedadapt.models.crnn import CompiledGRU, ConvBlock
from sedadapt.models.frontend import FrontEnd
from sedadapt.models.normalisation import FusedNorm
from sedadapt.models.streaming import Past
from sedadapt.models.yamnet import NAME as YAMNET
from sedadapt.models.yamnet import yamnet

DEFAULT_FRONT_END = FrontEnd(
    sample_rate=16000, window_samples=512, hop_samples=320, bands=48, mel_min_hz=62.5, mel_max_hz=7400
)


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """A recipe for a detector's networks. Make one to train your own.

    Attributes:
        name: Stored with the model.
        front_end: The features.
        mapping: Given the number of bands, builds log-mels ``[batch, hops, bands]`` to ``[batch, frames, features]``.
        classifier: Given the numbers of features and classes, builds features to logits ``[batch, frames, classes]``.
        sequence_frames: Frames in a training example, and in each window of a network that cannot stream.
        look_ahead_frames: For a network that reads the past only through ``Past`` and ``OneWayGRU``, and never the
            future: how many frames late it answers. Such a network streams. With None, it runs in overlapping windows.
        level_frames: Power is measured against its mean over so many of the latest frames, so that gain changes
            nothing. Examples should be longer than this. With 0, as in the papers, power is taken as it is.
        learning_rate: The peak rate in supervised training.
    """

    name: str = "custom"
    front_end: FrontEnd = DEFAULT_FRONT_END
    mapping: Callable[[int], keras.Model]
    classifier: Callable[[int, int], keras.Model]
    sequence_frames: int = 160
    look_ahead_frames: int | None = None
    level_frames: int = 0
    learning_rate: float = 1e-3


def _normalised(x: keras.KerasTensor) -> keras.KerasTensor:
    return layers.ReLU()(FusedNorm()(x))


def _flattened(x: keras.KerasTensor) -> keras.KerasTensor:
    return layers.Reshape((-1, x.shape[2] * x.shape[3]))(x)


def compact_mapping(bands: int) -> keras.Model:
    """Strided convolutions over time and frequency, then dilated ones over time. One frame for every two hops."""
    inputs = keras.Input((None, bands))
    x = layers.Reshape((-1, bands, 1))(inputs)
    for filters, size, stride in ((16, 4, 2), (16, 3, 1), (32, 3, 1)):
        x = layers.ZeroPadding2D((0, 1))(Past(size - stride)(x))
        x = _normalised(layers.Conv2D(filters, size, (stride, 2), use_bias=False)(x))
    x = _normalised(layers.Dense(64, use_bias=False)(_flattened(x)))
    for dilation in (2, 6, 18):
        x = x + _normalised(layers.Conv1D(64, 3, dilation_rate=dilation, use_bias=False)(Past(2 * dilation)(x)))
    return keras.Model(inputs, x, name="mapping")


def compact_classifier(features: int, classes: int) -> keras.Model:
    inputs = keras.Input((None, features))
    return keras.Model(inputs, layers.Dense(classes)(layers.Dense(64, "relu")(inputs)), name="classifier")


def _paper_mapping(bands: int, filters: int, size: int, pools: Sequence[int], dropout: float) -> keras.Model:
    inputs = keras.Input((None, bands))
    x = layers.Reshape((-1, bands, 1))(inputs)
    for pool in pools:
        x = ConvBlock(filters, size, pool, dropout)(x)
    return keras.Model(inputs, _flattened(x), name="mapping")


def _gru(units: int) -> layers.GRU:
    return CompiledGRU(units, return_sequences=True, use_cudnn=False)  # cuDNN's op would not convert to TFLite.


def acrnn_classifier(features: int, classes: int) -> keras.Model:
    x = inputs = keras.Input((None, features))
    for _ in range(2):
        x = layers.Dropout(0.5)(layers.Bidirectional(_gru(32), merge_mode="mul")(x))
    x = layers.Dropout(0.5)(layers.Dense(16, "relu")(x))
    return keras.Model(inputs, layers.Dense(classes)(x), name="classifier")


def voice_classifier(features: int, classes: int) -> keras.Model:
    inputs = keras.Input((None, features))
    return keras.Model(inputs, layers.Dense(classes)(_gru(features)(inputs)), name="classifier")


def _paper_front_end(window_samples: int) -> FrontEnd:
    return FrontEnd(
        sample_rate=44100,
        window_samples=window_samples,
        hop_samples=window_samples // 2,
        bands=40,
        mel_min_hz=44100 / window_samples,
        mel_max_hz=22050,
        window="hamming",
    )


COMPACT = Architecture(
    name="compact",
    mapping=compact_mapping,
    classifier=compact_classifier,
    sequence_frames=128,
    look_ahead_frames=7,
    level_frames=80,
    learning_rate=1e-2,
)
ACRNN = Architecture(
    name="acrnn",
    front_end=_paper_front_end(2048),
    mapping=lambda bands: _paper_mapping(bands, 128, 3, (5, 2, 2), 0.5),
    classifier=acrnn_classifier,
    sequence_frames=256,
)
VOICE = Architecture(
    name="voice",
    front_end=_paper_front_end(1024),
    mapping=lambda bands: _paper_mapping(bands, 128, 5, (5, 4, 2), 0.25),
    classifier=voice_classifier,
    sequence_frames=256,
)
ARCHITECTURES = {architecture.name: architecture for architecture in (COMPACT, ACRNN, VOICE)}


def built_on(backbone: Backbone) -> Architecture:
    """A pretrained network as the mapping, before a light classifier."""
    return Architecture(
        name=backbone.name,
        front_end=backbone.front_end,
        mapping=backbone.mapping,
        classifier=linear_classifier,
        sequence_frames=3 * backbone.look_ahead_frames,
        look_ahead_frames=backbone.look_ahead_frames,
        learning_rate=1e-4,
    )


def architecture(
    arch: str | Architecture | Backbone = "compact",
    *,
    sample_rate: int | None = None,
    frame_rate: float | None = None,
    mel_min_hz: float | None = None,
    mel_max_hz: float | None = None,
) -> Architecture:
    """An architecture by name, with its front end changed where a setting is given.

    Args:
        arch: ``compact``, ``yamnet``, ``acrnn``, ``voice`` or your own.
        sample_rate: The rate that audio is resampled to. Frames keep their duration.
        frame_rate: Decisions per second. The window follows it, and ``compact`` gets the bands that it resolves.
        mel_min_hz: The bottom of the lowest band.
        mel_max_hz: The top of the highest band; unless given, it follows the sample rate.
    """
    unchanged = (sample_rate, frame_rate, mel_min_hz, mel_max_hz) == (None,) * 4
    if arch == YAMNET or isinstance(arch, Backbone):
        if not unchanged:
            raise InputError("a pretrained network's sample rate, frame rate and band range are fixed; use compact")
        return built_on(arch if isinstance(arch, Backbone) else yamnet())
    if isinstance(arch, str):
        if arch not in ARCHITECTURES:
            raise InputError(f"expected an architecture among {', '.join([*ARCHITECTURES, YAMNET])}, got {arch!r}")
        arch = ARCHITECTURES[arch]
    if unchanged:
        return arch
    old = arch.front_end
    rate = old.sample_rate if sample_rate is None else sample_rate
    if not 1000 <= rate <= 768000:
        raise InputError(f"expected a sample rate from 1000 to 768000 Hz, got {rate}")
    hop = round(old.hop_samples * rate / old.sample_rate)
    if frame_rate is not None:
        if not 1 <= frame_rate <= 2000:
            raise InputError(f"expected a frame rate from 1 to 2000 per second, got {frame_rate:g}")
        hop = round(rate / frame_rate / hops_per_frame(arch.mapping(old.bands)))
    window = round(old.window_samples * hop / old.hop_samples)
    if mel_min_hz:  # Long enough for a period of the lowest frequency, but not so long that it smears the frames.
        window = max(window, min(round(rate / mel_min_hz), 4 * window))
    lowest_hz = old.mel_min_hz * old.window_samples / old.sample_rate * rate / max(window, 1)
    front_end = replace(
        old,
        sample_rate=rate,
        hop_samples=hop,
        window_samples=window,
        mel_min_hz=lowest_hz if mel_min_hz is None else mel_min_hz,
        mel_max_hz=old.mel_max_hz * rate / old.sample_rate if mel_max_hz is None else mel_max_hz,
    )
    return replace(arch, front_end=front_end.resolved() if arch.name == COMPACT.name else front_end)


def hops_per_frame(mapping: keras.Model) -> int:
    """How much a mapping pools in time."""
    hops = 960
    frames = mapping.compute_output_shape((1, hops, mapping.input_shape[-1]))[1]
    if not frames or hops % frames:
        raise InputError(f"a mapping must give one frame for each whole number of hops; {hops} hops gave {frames}")
    return hops // frames
