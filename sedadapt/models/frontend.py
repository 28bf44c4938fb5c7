"""The front end: waveform to mel power, where sounds nearly add, then to normalised log-mels."""

from dataclasses import asdict, dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sedadapt.errors import InputError
from sedadapt.models.spectrum import band_power

POWER_FLOOR = 1e-10
"""Added to mel power before the log: about the noise of 16-bit audio, so that digital silence is no outlier."""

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

    def filter_bank(self) -> np.ndarray:
        """``[bins, bands]``, scaled so that white noise has its variance as the power of every band."""
        bank = tf.signal.linear_to_mel_weight_matrix(
            self.bands, self.fft_samples // 2 + 1, self.sample_rate, self.mel_min_hz, self.mel_max_hz
        ).numpy()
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
        return band_power(frames, self._bank)[None]

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (shape[0], None, self.front_end.bands)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "front_end": asdict(self.front_end)}


def log_statistics(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each band's mean and deviation of log power, from mel power ``[..., bands]``. A dead band is not blown up."""
    rows = power.reshape(-1, power.shape[-1])
    logs = np.log(rows[:: 1 + len(rows) // 500_000] + POWER_FLOOR, dtype=np.float64)
    return logs.mean(0), np.maximum(logs.std(0), 0.5)


@keras.saving.register_keras_serializable("sedadapt")
class LogMel(keras.layers.Layer):
    """Mel power to log-mels, standardised per band by the statistics that it stores."""

    def build(self, shape: tuple) -> None:
        self.mean = self.add_weight(shape[-1:], "zeros", trainable=False, name="mean")
        self.deviation = self.add_weight(shape[-1:], "ones", trainable=False, name="deviation")

    def adapt(self, power: np.ndarray) -> None:
        """Take the statistics of mel power ``[..., bands]``."""
        mean, deviation = log_statistics(power)
        self.mean.assign(mean)
        self.deviation.assign(deviation)

    def call(self, power: tf.Tensor) -> tf.Tensor:
        return (tf.math.log(power + POWER_FLOOR) - self.mean) / self.deviation

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape
