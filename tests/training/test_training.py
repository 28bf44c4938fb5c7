import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import sedadapt
from sedadapt.data.domain import Domain
from sedadapt.data.memory import memory_recording
from sedadapt.events import Timing
from sedadapt.metrics import segment_scores
from sedadapt.training.augment import Batch, crops, mixed
from sedadapt.training.features import LabelledFeatures, labelled_features
from sedadapt.training.scoring import THRESHOLDS, frame_f1, logits_of


def test_a_trained_detector_finds_unseen_events_in_their_place(tone_detector, tone_domain):
    test = tone_domain("test", seed=9, files=2)
    found = sedadapt.detect(tone_detector, test.unlabelled()).labels
    assert segment_scores(test.labels, found, segment_seconds=0.04).class_mean_f1 > 0.9
    assert all(figures["validation_f1"] > 0.9 for figures in tone_detector.history["classes"].values())


def test_silence_and_steady_noise_raise_no_detections(tone_detector):
    noise = np.random.default_rng(0).normal(size=80000)
    sounds = {"silence": 0 * noise, "offset": 0 * noise + 0.2, "faint": 1e-4 * noise, "hiss": 3e-3 * noise}
    sounds |= {"loud hiss": 0.1 * noise, "rumble": 0.03 * lfilter([1], [1, -0.95], noise)}
    domain = Domain("none", tuple(memory_recording(name, sound, 8000) for name, sound in sounds.items()))
    assert sedadapt.detect(tone_detector, domain).labels == {name: [] for name in sounds}


def test_the_seed_decides_the_model(tone_data, small_architecture):
    first, again, other = (
        np.concatenate(
            [
                w.ravel()
                for w in sedadapt.train(
                    tone_data["source"], arch=small_architecture, steps=4, seed=seed
                ).model.get_weights()
            ]
        )
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_class_that_was_not_learnt_gets_a_warning(tone_domain, small_architecture, caplog):
    source = tone_domain("source", seed=0, gap=(5, 9), tones={"low": 500, "inaudible": 0})
    sedadapt.train(source, validation=source, arch=small_architecture, steps=20)
    assert "inaudible scores only" in caplog.text


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(1, 200), st.floats(1, 2))
def test_labels_stay_with_their_sound_however_they_are_cropped(seed, frames, speed):
    rng = np.random.default_rng(seed)
    active = rng.integers(2, size=(frames, 1)).astype(np.float16)
    power = np.repeat(active[:, None], 2, 1).astype(np.float32)
    batch = crops(LabelledFeatures(power, np.array([0, frames]), Timing(8000, 320), active), rng, 4, 20, speed=speed)
    assert any(np.array_equal(batch.power[:, hop::2], batch.active) for hop in (0, 1))


def test_an_event_outweighs_an_unknown_and_an_unknown_outweighs_nothing():
    ours, theirs = (Batch(np.ones(4), np.array(labels)) for labels in ([1, 0, 0, 1], [np.nan, np.nan, 0, 1]))
    np.testing.assert_array_equal(mixed(ours, theirs, np.random.default_rng(0)).active, [1, np.nan, 0, 1])


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1))
def test_f1_at_every_threshold_equals_counting(seed):
    rng = np.random.default_rng(seed)
    scores, active = rng.random((50, 2)), rng.random((50, 2)) < rng.random()
    found = scores > THRESHOLDS[:, None, None]
    expected = 2 * (found & active).sum(1) / np.maximum(found.sum(1) + active.sum(0), 1)
    assert frame_f1(scores, active) == pytest.approx(expected)


def test_scores_follow_the_weights(tone_detector, tone_data):
    detector, features = tone_detector.copy(), labelled_features(tone_data["validation"], tone_detector)
    before = logits_of(detector, features)
    logits_of(detector, features)[:] = 0
    np.testing.assert_array_equal(logits_of(detector, features), before)
    bias = detector.classifier.layers[-1].bias
    bias.assign(bias + 1)
    np.testing.assert_allclose(logits_of(detector, features), before + 1, atol=1e-4)
