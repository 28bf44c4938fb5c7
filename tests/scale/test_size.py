import tracemalloc

import numpy as np
import pytest

import sedadapt
from sedadapt.data.domain import Domain, LabelledDomain, Recording
from sedadapt.data.memory import memory_recording
from sedadapt.errors import InputError
from sedadapt.training.features import labelled_features, mel_power, unlabelled_features

RATE = 16000


@pytest.fixture(scope="module")
def detector(trained):
    return sedadapt.load_detector(trained)


def clock(first_minute, minutes):
    """A tone whose power is the number of its minute, from 1."""
    tone = np.sin(np.arange(10 * RATE, dtype="f") % 16 * np.pi / 8) / 100

    def blocks(_):
        return (tone * (first_minute + 1 + block // 6) ** 0.5 for block in range(6 * minutes))

    return Recording(str(first_minute), RATE, 60 * minutes, blocks)


def test_spans_equal_the_front_end_on_the_whole_recording(detector):
    audio = np.random.default_rng(0).normal(0, 0.1, 20 * RATE + 7).astype("f")
    front, recording = detector.front_end, memory_recording("a", audio, RATE)
    padded = np.pad(audio, (front.window_samples - front.hop_samples, -len(audio) % front.hop_samples))
    expected = detector.mel_power(padded[None]).numpy()[0, :, None]
    np.testing.assert_allclose(mel_power(recording, detector), expected, rtol=1e-4)


@pytest.mark.parametrize("minutes_each", [1, 120])
def test_a_long_target_is_sampled_throughout_in_little_memory(detector, minutes_each):
    domain = Domain("days", tuple(clock(first, minutes_each) for first in range(0, 240, minutes_each)))
    unit = np.median(mel_power(clock(0, 1), detector).sum(2))
    tracemalloc.start()
    features = unlabelled_features(domain, detector, most_seconds=480)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert detector.timing.seconds(len(features)) == pytest.approx(480, abs=30)
    minutes = np.sort(features.power.sum(2).ravel() / unit)
    assert np.diff(minutes, prepend=0, append=240).max() < 16  # Sixteen excerpts, evenly spread.
    assert peak < 50e6  # All four hours would take 138 MB.


def test_more_labelled_audio_than_fits_is_refused_before_it_is_read(detector):
    domain = LabelledDomain("years", (Recording("a", RATE, 1e10, None),), {"a": []})
    with pytest.raises(InputError, match=r"years: this machine has the memory for \d+ hours"):
        labelled_features(domain, detector)
