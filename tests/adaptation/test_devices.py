"""A far quieter device, in audio whose level and colour also differ from one recording to the next."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import sedadapt
from sedadapt.adaptation.methods import auto
from sedadapt.toolkit import Domain, Job, memory_recording, problem_of
from sedadapt.training.features import labelled_features
from sedadapt.training.scoring import class_f1

STAGE = replace(auto().stages[1], steps=150, learning_rate=1e-2, discriminator_learning_rate=3e-4, label_weight=1.0)
"""The default's own stage, at rates that suit the small network."""


@pytest.fixture(scope="module")
def recorded(tone_domain):
    def make(seed, device_gain=1):
        rng, domain = np.random.default_rng(seed), tone_domain("audio", seed=seed, files=8, noise=0.002)
        heard = []
        for recording in domain.recordings:
            gain, tilt = device_gain * 10 ** rng.uniform(-0.3, 0.3), rng.uniform(-0.4, 0.4)
            heard.append(memory_recording(recording.name, gain * lfilter([1, tilt], 1, recording.read(8000)), 8000))
        return replace(domain, recordings=tuple(heard))

    return make


@pytest.fixture(scope="module")
def world(recorded, small_architecture):
    source, validation = recorded(0), recorded(1)
    detector = sedadapt.train(source, validation=validation, arch=small_architecture, steps=250)
    problem = problem_of(detector, recorded(2, device_gain=0.01).unlabelled(), source, validation)
    return detector, problem, labelled_features(recorded(3, device_gain=0.01), detector)


def test_the_adversarial_stage_raises_f1(world):
    detector, problem, test = world
    before, after = (class_f1(each, test).mean() for each in (detector, STAGE(detector, problem, Job())))
    assert after > before + 0.1


def test_the_guard_drops_a_ruinous_stage(world):
    detector, problem, test = world
    ruinous = replace(STAGE, steps=40, learning_rate=0.3, label_weight=0.0)
    assert class_f1(ruinous(detector, problem, Job()), test).mean() < class_f1(detector, test).mean() - 0.1
    result = sedadapt.Chain([ruinous], guarded=True)(detector, problem, Job())
    assert result.history["adaptation"]["kept"] == "unadapted"
    assert class_f1(result, test).tolist() == class_f1(detector, test).tolist()


@pytest.mark.parametrize("shared", [False, True])
def test_the_discriminator_is_at_chance_on_identical_domains(world, small_architecture, shared):
    def with_dropout(bands):
        from sedadapt.models.architectures import keras

        inner = small_architecture.mapping(bands)
        return keras.Model(inner.input, keras.layers.Dropout(0.5)(inner.output))

    detector, problem, _ = world
    detector = sedadapt.Detector.build(replace(small_architecture, mapping=with_dropout), detector.classes)
    rare = problem.source.labelled(problem.source.active * (np.arange(len(problem.source)) < 100)[:, None])
    stage = sedadapt.Adversarial(steps=100, learning_rate=0.0, discriminator_learning_rate=3e-3, shared=shared)
    curve = stage(detector, replace(problem, source=rare, target=rare), Job()).history["curves"][-1]["rounds"]
    assert curve[-1]["discriminator_loss"] == pytest.approx(2 * np.log(2), abs=0.03)


def test_a_few_seconds_of_target_are_said_to_be_too_short(tone_detector, tone_data):
    blip = memory_recording("a.wav", tone_data["target"].recordings[0].read(8000)[:40000], 8000)
    result = sedadapt.adapt(tone_detector, **tone_data | {"target": Domain("short", (blip,))})
    assert result.history["adaptation"] == {
        "kept": "unadapted",
        "why": "the target has 5 s of audio, and it takes 60 s to judge a stage",
        "stages": [],
    }
