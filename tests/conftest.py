"""A small world that trains in seconds: two tones, in a quiet source and a noisy, dull target."""

import gc
from dataclasses import replace

import numpy as np
import pytest

TONES = {"high": 2200, "low": 500}


@pytest.fixture(scope="module", autouse=True)
def _settled():
    """Earlier modules' imports and traced graphs would make each of Python's searches for cycles ever slower."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def tone_domain():
    from sedadapt.data.domain import LabelledDomain
    from sedadapt.data.memory import memory_recording
    from sedadapt.events import Event

    def make(name, *, seed, files=4, noise=1e-4, gain=1.0, gap=(0.5, 2), tones=TONES):
        rng, times, recordings, labels = np.random.default_rng(seed), np.arange(15 * 8000) / 8000, [], {}
        for index in range(files):
            audio, events = rng.normal(0, noise, len(times)), []
            for label, hz in tones.items():
                offset = 0
                while (offset := (onset := offset + rng.uniform(*gap)) + rng.uniform(0.4, 0.8)) < 15:
                    audio += 0.05 * np.sin(2 * np.pi * hz * times) * ((onset <= times) & (times < offset))
                    events.append(Event(onset, offset, label))
            recordings.append(memory_recording(f"{name}{index}.wav", gain * audio, 8000))
            labels[recordings[-1].name] = sorted(events)
        return LabelledDomain(name, tuple(recordings), labels)

    return make


@pytest.fixture(scope="session")
def small_architecture():
    from sedadapt.models.architectures import Architecture, keras
    from sedadapt.models.frontend import FrontEnd
    from sedadapt.models.memory import Past

    def mapping(bands):
        inputs = keras.Input((None, bands))
        x = keras.layers.Conv1D(24, 4, 2)(Past(2)(inputs))
        return keras.Model(inputs, keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x)))

    def classifier(features, classes):
        inputs = keras.Input((None, features))
        x = keras.layers.BatchNormalization(momentum=0.9)(keras.layers.Dense(16, "relu")(inputs))
        return keras.Model(inputs, keras.layers.Dense(classes)(x))

    front = FrontEnd(sample_rate=8000, window_samples=256, hop_samples=160, bands=24, mel_min_hz=62.5, mel_max_hz=3700)
    return Architecture(
        front_end=front,
        mapping=mapping,
        classifier=classifier,
        sequence_frames=32,
        look_ahead_frames=1,
        learning_rate=0.02,
    )


@pytest.fixture(scope="session")
def tone_data(tone_domain):
    return {
        "source": tone_domain("source", seed=0),
        "validation": tone_domain("validation", seed=1, files=2),
        "target": tone_domain("target", seed=2, files=8, noise=0.03, gain=0.01, gap=(2, 8)),
    }


@pytest.fixture(scope="session")
def tone_detector(tone_data, small_architecture):
    import sedadapt

    return sedadapt.train(tone_data["source"], validation=tone_data["validation"], arch=small_architecture, steps=250)


@pytest.fixture
def short_probe(monkeypatch):
    """Scoring the guard's minutes of audio can cost more than a test's training. This keeps so many frames."""
    from sedadapt.adaptation.probe import Probe

    def shorten(frames):
        mixed = Probe.mixed
        monkeypatch.setattr(Probe, "mixed", lambda *a, **k: replace(probe := mixed(*a, **k), tape=probe.tape[:frames]))

    return shorten
