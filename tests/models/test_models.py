import librosa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sedadapt.data.memory import memory_recording
from sedadapt.errors import InputError
from sedadapt.events import Event, Timing
from sedadapt.models.architectures import ARCHITECTURES, architecture, keras
from sedadapt.models.classes import with_classes
from sedadapt.models.crnn import ConvBlock
from sedadapt.models.decision import Decision
from sedadapt.models.detector import Detector, tf
from sedadapt.models.discriminators import acrnn_discriminator, voice_discriminator
from sedadapt.models.frontend import MelPower
from sedadapt.models.store import load_detector, save_detector
from sedadapt.models.streaming import OneWayGRU, remembering
from sedadapt.training.features import Features, mel_power
from sedadapt.training.scoring import scores_of

NOISE = np.random.default_rng(0).normal(0, 0.1, (1, 40000)).astype(np.float32)


def built(name, classes="abc"):
    keras.utils.set_random_seed(0)
    return Detector.build(architecture(name), classes)


def of_kind(model, kind):
    return [layer for layer in model.layers if isinstance(layer, kind)]


@pytest.fixture(scope="module")
def compact():
    return built("compact")


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_mel_power_agrees_with_librosa(name):
    front = architecture(name).front_end
    spectrum = librosa.stft(
        NOISE[0], n_fft=front.fft_samples, hop_length=front.hop_samples, window=front.window, center=False
    )
    bank = librosa.filters.mel(
        sr=front.sample_rate,
        n_fft=front.fft_samples,
        n_mels=front.bands,
        fmin=front.mel_min_hz,
        fmax=front.mel_max_hz,
        htk=True,
        norm=1,
    )
    expected = (bank @ np.abs(spectrum) ** 2).T / np.square(
        librosa.filters.get_window(front.window, front.window_samples)
    ).sum()
    power = MelPower(front)(NOISE).numpy()[0]
    np.testing.assert_allclose(power, expected, rtol=0.1)  # librosa's triangles are straight in hertz, ours in mels.
    assert power.mean() == pytest.approx(0.01, rel=0.05)


def test_the_papers_networks_have_the_papers_sizes():
    acrnn, voice = built("acrnn"), built("voice")
    assert (acrnn.front_end.window_samples, acrnn.front_end.hop_samples, acrnn.sequence_frames) == (2048, 1024, 256)
    assert (voice.front_end.window_samples, voice.front_end.hop_samples, voice.front_end.bands) == (1024, 512, 40)
    assert [(block.filters, block.size) for block in of_kind(acrnn.mapping, ConvBlock)] == [(128, 3)] * 3
    assert [block.pool for block in of_kind(acrnn.mapping, ConvBlock)] == [5, 2, 2]
    assert [d.units for d in of_kind(acrnn.classifier, keras.layers.Dense)] == [16, 3]
    assert [layer.units for layer in acrnn_discriminator(8).layers[1:]] == [32, 32, 32, 64, 64, 16, 1]
    assert [type(layer).__name__ for layer in voice.classifier.layers[1:]] == ["CompiledGRU", "Dense"]
    assert len(of_kind(voice_discriminator(8), keras.layers.Dense)) == 2
    assert {block.norm.gamma.shape for block in of_kind(acrnn.mapping, ConvBlock)} == {(128,)}


def test_compact_hears_only_a_bounded_future(compact):
    changed = NOISE.copy()
    changed[:, 40 * compact.timing.frame_samples :] *= 5
    before, after = (compact.whole_clip(audio)["scores"].numpy()[0] for audio in (NOISE, changed))
    first = np.flatnonzero((before != after).any(1))[0]
    assert 40 - compact.lag_frames <= first < 40
    assert 50_000 < compact.model.count_params() < 130_000


def test_training_scores_the_same_frames_as_a_whole_clip(compact):
    audio = np.tile(NOISE, 2)
    power = mel_power(memory_recording("a", audio[0], 16000), compact)
    whole = compact.whole_clip(audio)["scores"].numpy()[0]
    assert len(power) == len(whole) == 125
    np.testing.assert_allclose(
        scores_of(compact, Features(power, np.array([0, 125]), compact.timing))[2:110], whole[2:110], atol=1e-4
    )


@pytest.mark.parametrize("gain", [0.1, 10])
def test_gain_changes_no_score(compact, gain):
    usual, changed = (compact.whole_clip(audio)["scores"] for audio in (NOISE, gain * NOISE))
    np.testing.assert_allclose(changed, usual, atol=1e-4)


def test_gaps_are_bridged_and_blips_dropped_for_each_class_alone():
    on = np.array([int(digit) for digit in "0011100111000100000111110000000000"])
    decision = Decision(gap_frames=[2, 0], blip_frames=[1, 0])
    active = decision(np.float32(np.tile(60 * on[None, :, None] - 30, 2)))["active"].numpy()[0, decision.delay_frames :]
    assert "".join(f"{value:.0f}" for value in active[:25, 0]) == "0011111111000000000111110"
    assert active[:25, 1].tolist() == on[:25].tolist()


def test_the_gru_streams_as_it_runs_on_a_whole_clip():
    layer, inputs = OneWayGRU(5), tf.constant(NOISE[0, :32].reshape(1, 8, 4) * 10)
    whole, state = layer(inputs), None
    for half in (slice(0, 4), slice(4, 8)):
        with remembering(state) as memory:
            np.testing.assert_allclose(layer(inputs[:, half]), whole[:, half], atol=1e-5)
        state = memory.state()


def test_each_class_has_its_own_smoothing_and_threshold():
    decision, logits = Decision(), np.full((1, 9, 2), -30, np.float32)
    decision.build(logits.shape)
    decision.smooth_over([1, 5])
    decision.thresholds.assign([0.5, 0.3])
    logits[0, 3] = 30
    outputs = decision(logits)
    np.testing.assert_allclose(
        outputs["scores"][0].numpy().T, [np.arange(9) == 5, [0] * 3 + [0.2] * 5 + [0]], atol=1e-6
    )
    assert outputs["active"].numpy().sum(1).tolist() == [[1, 0]]


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_saved_detector_reloads_whole(name, tmp_path):
    detector = built(name).noting(seed=3)
    detector.decision.thresholds.assign([0.1, 0.2, 0.3])
    save_detector(detector, tmp_path)
    loaded, power = load_detector(tmp_path), np.square(NOISE[0, : 24 * detector.front_end.bands]).reshape(2, 12, -1)
    assert (loaded.classes, loaded.front_end, loaded.history) == (detector.classes, detector.front_end, {"seed": 3})
    np.testing.assert_array_equal(loaded.thresholds, detector.thresholds)
    np.testing.assert_array_equal(loaded.logits(power), detector.logits(power))


def test_bats_get_their_own_rates_and_band():
    detector = Detector.build(
        architecture(sample_rate=256000, frame_rate=200, mel_min_hz=15000, mel_max_hz=110000), ["bat"]
    )
    assert detector.timing == Timing(256000, 1280)
    assert detector.whole_clip(NOISE[:, :12800])["scores"].shape == (1, 10, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mel_max_hz": 9000}, "half the sample rate"),
        ({"frame_rate": 0}, "frame rate"),
        ({"arch": "big"}, "compact"),
        ({"mel_min_hz": 1000, "mel_max_hz": 1050}, "too narrow"),
    ],
)
def test_impossible_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        architecture(**options).front_end.filter_bank()


def test_changing_classes_keeps_the_outputs_that_stay(compact):
    changed = with_classes(compact, {"z": ["c"], "new": [], "merged": ["a", "b"]})
    old, new = (each.whole_clip(NOISE)["scores"].numpy()[0] for each in (compact, changed))
    np.testing.assert_allclose(new[:, 0], old[:, 2], atol=1e-6)
    assert new[:, 1].max() < 0.1
    np.testing.assert_allclose(new[:, 2], old[:, :2].max(1), atol=1e-6)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**5), st.integers(1, 500), st.sampled_from([(16000, 640), (44100, 1024), (256000, 1280)]))
def test_frames_survive_a_trip_through_seconds(first, length, grid):
    timing = Timing(*grid)
    roll = timing.roll([Event(timing.seconds(first), timing.seconds(first + length), "a")], ["a"], first + length + 2)
    assert np.flatnonzero(roll).tolist() == list(range(first, first + length))
