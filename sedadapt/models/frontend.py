"""The front end: waveform to mel power, where sounds nearly add, then to normalised log-mels."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from sedadapt.errors import InputError
from sedadapt.models.spectrum import mel_power_of
from sedadapt.models.streaming import with_past

POWER_FLOOR = 1e-10
"""Added to mel power before the log: about the noise of 16-bit audio, so that digital silence is no outlier."""

RANGE = 1e-5
"""How far below the recent level a normalised front end hears: 50 dB."""

COLOUR_REMOVED = 0.8
"""The share, in decibels, of the recent spectrum's shape that is divided out. What is left keeps a long steady event
audible after it has filled the window."""

FEWEST_BANDS = 8

_WINDOWS = {"hann": tf.signal.hann_window, "hamming": tf.signal.hamming_window}


@dataclass(frozen=True, kw_only=True)
class FrontEnd:
    """How audio becomes mel bands. The FFT is the window, padded to a power of two."""

    sample_rate: int
    window_samples: int
    hop_samples: int
    bands: int
    mel_min_hz: float
    mel_max_hz: float
    window: str = "hann"

    def __post_init__(self) -> None:
        if not 0 <= self.mel_min_hz < self.mel_max_hz <= self.sample_rate / 2:
            raise InputError(
                f"the band range must lie from 0 to {self.sample_rate / 2:g} Hz, half the sample rate; "
                f"got {self.mel_min_hz:g} to {self.mel_max_hz:g} Hz"
            )
        if not 0 < self.hop_samples < self.window_samples <= 2**16:
            raise InputError(f"expected 0 < hop < window <= 65536, got {self.hop_samples} and {self.window_samples}")
        if self.window not in _WINDOWS:
            raise InputError(f"expected a window among {', '.join(_WINDOWS)}, got {self.window!r}")

    @property
    def fft_samples(self) -> int:
        return 1 << (self.window_samples - 1).bit_length()

    def resolved(self) -> Self:
        """The same with no more bands than the FFT has bins for, and at least ``FEWEST_BANDS``."""
        bins = (self.mel_max_hz - self.mel_min_hz) * self.fft_samples / self.sample_rate
        for bands in range(min(self.bands, int(bins / 2) // 8 * 8), FEWEST_BANDS, -8):
            if (fewer := replace(self, bands=bands)).triangles().any(0).all():
                return fewer
        return replace(self, bands=FEWEST_BANDS)

    def triangles(self) -> np.ndarray:
        return tf.signal.linear_to_mel_weight_matrix(
            self.bands, self.fft_samples // 2 + 1, self.sample_rate, self.mel_min_hz, self.mel_max_hz
        ).numpy()

    def filter_bank(self) -> np.ndarray:
        """``[bins, bands]``, scaled so that white noise has its variance as the power of every band."""
        bank = self.triangles()
        if not bank.any(0).all():
            raise InputError(
                f"{self.mel_min_hz:g} to {self.mel_max_hz:g} Hz is too narrow for {self.bands} bands at this frame "
                "rate; widen the band range or lower the frame rate"
            )
        return bank / bank.sum(0) / np.square(_WINDOWS[self.window](self.window_samples)).sum()


@keras.saving.register_keras_serializable("sedadapt")
class MelPower(keras.layers.Layer):
    """Waveform ``[batch, samples]``, full scale at 1, to mel power ``[batch, hops, bands]``, with no padding."""

    def __init__(self, front_end: FrontEnd | dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.front_end = FrontEnd(**front_end) if isinstance(front_end, dict) else front_end
        with tf.init_scope():
            self._bank = self.front_end.filter_bank()

    def call(self, waveform: tf.Tensor) -> tf.Tensor:
        front = self.front_end
        spectrum = tf.signal.stft(
            waveform, front.window_samples, front.hop_samples, front.fft_samples, _WINDOWS[front.window]
        )
        return tf.matmul(tf.square(tf.math.real(spectrum)) + tf.square(tf.math.imag(spectrum)), self._bank)

    def of_chunk(self, waveform: tf.Tensor) -> tf.Tensor:
        """The same for one waveform of a fixed length, in the ops that TFLite runs fastest."""
        front = self.front_end
        frames = tf.signal.frame(tf.reshape(waveform, [-1]), front.window_samples, front.hop_samples)
        frames *= _WINDOWS[front.window](front.window_samples)
        frames = tf.pad(frames, [(0, 0), (0, front.fft_samples - front.window_samples)])
        return mel_power_of(frames, self._bank)[None]

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (shape[0], None, self.front_end.bands)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "front_end": asdict(self.front_end)}


def band_statistics(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each band's mean and deviation, from log-mels ``[..., bands]``. A dead band is not blown up."""
    rows = np.reshape(logs, (-1, logs.shape[-1])).astype(np.float64)
    return rows.mean(0), np.maximum(rows.std(0), 0.5)


@keras.saving.register_keras_serializable("sedadapt")
class LogMel(keras.layers.Layer):
    """Mel power to log-mels, standardised per band by the statistics that it stores.

    Args:
        level_hops: Measure each band against its mean over so many of the latest hops, so that gain changes nothing
            and a device's colour little. With 0, power is taken as it is.
    """

    def __init__(self, level_hops: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.level_hops = level_hops

    def build(self, shape: tuple) -> None:
        self.mean = self.add_weight(shape[-1:], "zeros", trainable=False, name="mean")
        self.deviation = self.add_weight(shape[-1:], "ones", trainable=False, name="deviation")

    def adapt(self, power: np.ndarray) -> None:
        """Take the statistics of mel power ``[batch, hops, bands]``."""
        mean, deviation = band_statistics(self.logs(tf.constant(power)).numpy())
        self.mean.assign(mean)
        self.deviation.assign(deviation)

    def logs(self, power: tf.Tensor) -> tf.Tensor:
        """The log-mels before they are standardised."""
        if not self.level_hops:
            return tf.math.log(power + POWER_FLOOR)
        recent = with_past(tf.concat([power, tf.ones_like(power[..., :1])], 2), self.level_hops - 1)
        window, hops = self.level_hops, power.shape[1]
        if hops and hops < window:  # All the windows of a stream's chunk share their middle, so that is added up once.
            shared = tf.reduce_sum(recent[:, hops - 1 : window], 1, keepdims=True)
            recent, window = tf.concat([recent[:, : hops - 1], shared, recent[:, window:]], 1), hops
        means = tf.nn.avg_pool1d(recent, window, 1, "VALID")
        bands = means[..., :-1] / means[..., -1:]  # At a recording's start, the mean is of the hops so far.
        level = tf.reduce_mean(bands, 2, keepdims=True) + POWER_FLOOR / 10
        return tf.math.log(power / level + RANGE) - COLOUR_REMOVED * tf.math.log(bands / level + RANGE)

    def call(self, power: tf.Tensor) -> tf.Tensor:
        return (self.logs(power) - self.mean) / self.deviation

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "level_hops": self.level_hops}
