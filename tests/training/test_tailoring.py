"""The front end that the default chooses, and what ``compact`` makes of quiet, of long sounds and of dense calls."""

import numpy as np
import pytest

import sedadapt
from sedadapt.toolkit import Domain, LabelledDomain, memory_recording


def sounding(seed, *, rate, hz, lasts, gaps, seconds=10, files=4, noise=2e-3):
    """Rising calls over faint noise, with lengths, gaps and pitches drawn from these ranges."""
    rng, recordings, labels = np.random.default_rng(seed), [], {}
    for index in range(files):
        audio, events, offset = rng.normal(0, noise, seconds * rate), [], 0
        while (offset := (onset := offset + rng.uniform(*gaps)) + rng.uniform(*lasts)) < seconds - 0.1:
            rise = np.linspace(1, 1.1, round((offset - onset) * rate))
            call = np.sin(2 * np.pi * np.cumsum(rng.uniform(*hz) * rise) / rate)
            audio[round(onset * rate) :][: len(call)] += rng.uniform(0.03, 0.1) * call
            events.append(sedadapt.Event(onset, offset, "call"))
        recordings.append(memory_recording(f"{seed}-{index}.wav", audio, rate))
        labels[recordings[-1].name] = events
    return LabelledDomain("calls", tuple(recordings), labels)


@pytest.mark.parametrize(
    ("rate", "hz", "lasts", "chosen_rate", "frame_seconds"),
    [
        (44100, (500, 3000), (0.5, 1), 16000, 0.04),
        (44100, (40, 150), (0.1, 0.14), 2000, 0.02),
        (48000, (9000, 11000), (0.5, 1), 32000, 0.04),
        (256000, (40000, 50000), (0.008, 0.012), 192000, 0.00125),
    ],
)
def test_the_front_end_follows_the_sounds(rate, hz, lasts, chosen_rate, frame_seconds):
    source = sounding(0, rate=rate, hz=hz, lasts=lasts, gaps=(0.3, 1), files=2)
    front = sedadapt.Choice().made_for(source).front_end
    assert front.sample_rate == chosen_rate
    assert front.mel_min_hz < hz[0] < 1.1 * hz[1] < front.mel_max_hz
    assert 2 * front.hop_samples / front.sample_rate == pytest.approx(frame_seconds)
    assert front.filter_bank().any(0).all()


def test_a_frame_rate_can_be_asked_for_alone():
    source = sounding(0, rate=16000, hz=(500, 3000), lasts=(0.5, 1), gaps=(0.3, 1), files=1)
    front = sedadapt.Choice(frame_rate=100).made_for(source).front_end
    assert (front.hop_samples, len(front.filter_bank().T)) == (80, front.bands)


def test_dense_short_calls_are_counted():
    calls = {"rate": 32000, "hz": (4000, 9000), "lasts": (0.025, 0.1), "gaps": (0.02, 0.1)}
    detector, test = sedadapt.train(sounding(0, **calls), steps=150), sounding(1, **calls, files=2)
    found = sedadapt.detect(detector, test.unlabelled()).labels
    assert sum(map(len, found.values())) == pytest.approx(test.examples()["call"], rel=0.1)
    assert detector.history["classes"]["call"]["validation_event_f1"] > 0.9


def test_long_sounds_and_first_seconds_are_heard_and_quiet_is_not(tones):
    source = sounding(0, rate=16000, hz=(400, 600), lasts=(0.5, 3), gaps=(1, 3), seconds=30, files=6)
    detector, noise = sedadapt.train(source, steps=300), np.random.default_rng(1).normal(size=20 * 16000)
    sounds = {"long": tones(20, (2, 12, "low")), "early": tones(10, (0, 0.8, "low"))}
    sounds |= {"silence": 0 * noise, "faint": 1e-4 * noise, "hiss": 0.2 * noise}
    audio = Domain("audio", tuple(memory_recording(name, sound, 16000) for name, sound in sounds.items()))
    found = sedadapt.detect(detector, audio).labels
    times = {name: [t for e in events for t in (e.onset_seconds, e.offset_seconds)] for name, events in found.items()}
    expected = {"long": [2, 12], "early": [0, 0.8], "silence": [], "faint": [], "hiss": []}
    assert times == {name: pytest.approx(each, abs=0.15) for name, each in expected.items()}
