from itertools import pairwise

import numpy as np
import pytest

from sedadapt.data.memory import memory_recording
from sedadapt.errors import InputError
from sedadapt.mixing.mixer import Clip, Recipe, soundscapes
from sedadapt.mixing.synthetic import synthetic_domain

RATE = 4000


def sound(samples):
    return memory_recording("sound", np.asarray(samples, float), RATE)


def noise(seconds, seed=0):
    return sound(np.random.default_rng(seed).normal(0, 0.1, round(seconds * RATE)))


def clips(label="a", count=7):
    """A clip's length tells which it is."""
    return [Clip(label, "", noise(0.5 + index / 10, index)) for index in range(count)]


def mixed(recipe=None, given=None, minutes=0.5, seed=0, **scene):
    return soundscapes("x", given or clips(), recipe or Recipe(RATE), minutes=minutes, seed=seed, **scene)


def test_labels_are_exactly_where_the_sound_is():
    for recording, events in mixed(given=clips("a") + clips("b"), minutes=2):
        labelled = np.zeros(30 * RATE, bool)
        for event in events:
            labelled[round(event.onset_seconds * RATE) : round(event.offset_seconds * RATE)] = True
        np.testing.assert_array_equal(recording.read(RATE) != 0, labelled)


def test_gaps_are_1_to_5_seconds_and_no_clip_returns_before_all_were_used():
    labels = mixed(minutes=20).labels.values()
    gaps = [b.onset_seconds - a.offset_seconds for events in labels for a, b in pairwise(events)]
    assert 1 <= min(gaps) < 1.2 and 4.8 < max(gaps) <= 5
    lengths = [round(event.offset_seconds - event.onset_seconds, 2) for events in labels for event in events]
    assert all(len(set(lengths[at : at + 7])) == 7 for at in range(0, len(lengths) - 7, 7))


def test_gaps_longer_than_a_soundscape_keep_their_density():
    labels = mixed(Recipe(RATE, seconds=10, gap_seconds=(50, 70)), minutes=100).labels
    assert sum(map(len, labels.values())) == pytest.approx(6000 / 60.8, rel=0.05)


@pytest.mark.parametrize("snr_db", [-30, -9, 12])
def test_the_snr_is_as_stated_and_nothing_clips(snr_db):
    hum = sound(np.sin(2 * np.pi * 50 * np.arange(40 * RATE) / RATE))
    [(recording, events)] = mixed(Recipe(RATE, snr_db=snr_db), backgrounds=[hum])
    samples = recording.read(RATE)
    spectrum = np.fft.rfft(samples)
    spectrum[50 * 30] = 0
    foreground = np.fft.irfft(spectrum)
    assert np.abs(samples).max() < 0.99
    for event in events:
        power = np.mean(foreground[round(event.onset_seconds * RATE) : round(event.offset_seconds * RATE)] ** 2)
        assert 10 * np.log10(power / np.mean((samples - foreground) ** 2)) == pytest.approx(snr_db, abs=0.05)


def test_a_short_background_loops_without_a_click():
    hum = sound(np.sin(2 * np.pi * 20.125 * np.arange(2 * RATE) / RATE))
    [recording] = soundscapes("x", [], Recipe(RATE), minutes=0.5, seed=0, backgrounds=[hum]).recordings
    samples = recording.read(RATE)
    assert np.abs(np.diff(samples)).max() < 0.06 * np.abs(samples).max()


def test_a_response_filters_without_delay_and_a_room_spares_the_background():
    echo = sound([0] * 300 + [1, 0, 0, 0.5])
    dry, wet = (mixed(rooms=rooms).recordings[0].read(RATE) for rooms in ([], [echo]))
    expected = np.convolve(dry, [1, 0, 0, 0.5])[: len(dry)]
    np.testing.assert_allclose(wet, expected * dry.std() / expected.std(), atol=1e-5)
    plain, room, device = (
        mixed(backgrounds=[noise(40)], **scene).recordings[0].read(RATE)[:RATE]
        for scene in ({}, {"rooms": [echo]}, {"devices": [echo]})
    )
    assert np.allclose(plain, room, atol=1e-6) and not np.allclose(plain, device, atol=1e-3)


def test_the_seed_decides():
    first, again, other = (mixed(seed=seed, backgrounds=[noise(40)]).recordings[0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.read(RATE), again.read(RATE))
    assert first.fingerprint == again.fingerprint != other.fingerprint


def test_an_event_must_fit():
    with pytest.raises(InputError, match="does not fit"):
        mixed(Recipe(RATE, seconds=1))


def test_synthetic_splits_repeat_and_differ():
    train, again, test = (synthetic_domain("site", split, minutes=0.25) for split in ("train", "train", "test"))
    assert train.classes == ("alarm", "bark", "glass") and train.unlabelled().duration_seconds == 15
    np.testing.assert_array_equal(train.recordings[0].read(16000), again.recordings[0].read(16000))
    assert abs(np.corrcoef(train.recordings[0].read(16000), test.recordings[0].read(16000))[0, 1]) < 0.1
    with pytest.raises(InputError, match="studio, site"):
        synthetic_domain("moon", "train", minutes=1)


def test_the_synthetic_site_is_noisier_and_narrower_than_the_studio():
    studio, site = (
        synthetic_domain(name, "train", minutes=0.25).recordings[0].read(16000) for name in ("studio", "site")
    )
    floor = [np.percentile(x.reshape(-1, 400).std(axis=1), 10) / x.std() for x in (studio, site)]
    treble = [(np.abs(np.fft.rfft(x)[5000 * 15 :]) ** 2).sum() / x.var() for x in (studio, site)]
    assert floor[1] > 20 * floor[0] and treble[1] < treble[0] / 20
