from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import sedadapt
from sedadapt.audio import write_wav
from sedadapt.cli import app
from sedadapt.errors import InputError
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.spec import Spec

SPEC = Spec(
    classes=("dog", "horn"),
    thresholds=(0.5, 0.5),
    sample_rate=1000,
    frame_samples=100,
    chunk_frames=1,
    delay_frames=0,
    state_size=1,
    event_scores={"dog": [0.4, 0.6, 0.8, 0.95]},
)


def step(waveform, state, thresholds):
    """Its ``dog`` scores the audio's height above 0, and its ``horn`` the depth below."""
    scores = np.clip([[waveform.mean(), -waveform.mean()]], 0, 1).astype(np.float32)
    return scores, (scores > thresholds).astype(np.float32), state


ENGINE = Engine(SPEC, step)


@pytest.fixture
def night(domain):
    def make(heights, seconds=360):
        audio = np.zeros(1000 * seconds, np.float32)
        for onset, height in heights.items():
            audio[1000 * onset : 1000 * (onset + 1)] = height
        return domain(audio, rate=1000, name="night")

    return make


@pytest.mark.parametrize("allowed", [0, 2])
def test_thresholds_give_the_rate_that_was_asked_for(night, allowed):
    audio = night({3: 0.55, 9: 0.7, 15: 0.85, 21: 0.9})
    thresholds = sedadapt.calibrate(ENGINE, audio, false_alarms_per_hour=10 * allowed + 1)
    found = [sedadapt.detect(ENGINE, audio, thresholds={"dog": thresholds["dog"] - less}) for less in (0, 0.03)]
    assert [len(each.labels["night0.wav"]) for each in found] == [allowed, allowed + 1]


def test_the_cost_in_recall_is_given_and_a_heavy_one_is_warned_of(night, caplog):
    change = sedadapt.calibrate(ENGINE, night({3: 0.6, 20: 0.9}), false_alarms_per_hour=0).changes["dog"]
    assert (change.old_per_hour, change.new_per_hour, change.old_recall, change.new_recall) == (20, 0, 0.75, 0.25)
    assert "dog: its new threshold is estimated to lose over half" in caplog.text
    assert "night0.wav at 20.0 s, night0.wav at 3.0 s" in caplog.text


@pytest.mark.parametrize(("per_hour", "lowered"), [(0, False), (20, False), (30, True)])
def test_a_threshold_is_lowered_only_on_enough_audio(night, per_hour, lowered, caplog):
    assert (sedadapt.calibrate(ENGINE, night({}), false_alarms_per_hour=per_hour)["dog"] < 0.5) == lowered
    assert ("no threshold is lowered" in caplog.text) != lowered


def test_a_class_that_cannot_reach_the_rate_does_not_stop_the_others(night, caplog):
    thresholds = sedadapt.calibrate(ENGINE, night({3: 0.6, 40: -1}), false_alarms_per_hour=0)
    assert thresholds["horn"] == 0.5 and 0.6 <= thresholds["dog"] < 0.63
    assert (
        "horn: no threshold keeps to that rate, so it stays at 0.5. Listen for real events in night0.wav at 40.0"
        in (caplog.text)
    )


def test_a_class_that_stays_on_is_not_one_alarm(night):
    assert sedadapt.calibrate(ENGINE, night(dict.fromkeys(range(360), 0.7)), false_alarms_per_hour=30)["dog"] >= 0.7


def test_a_negative_rate_is_refused(night):
    with pytest.raises(InputError, match="0 or more"):
        sedadapt.calibrate(ENGINE, night({}), false_alarms_per_hour=-1)


def test_a_trained_detector_carries_its_event_scores(tone_detector):
    scores = tone_detector.history["event_scores"]
    assert all(np.median(scores[name]) > bar for name, bar in zip(scores, tone_detector.thresholds, strict=True))
    assert Spec.from_json(replace(SPEC, event_scores=scores).to_json()).event_scores == scores


def test_the_command_prints_options_alone_and_the_changes_beside_them(tflite, tones, tmp_path):
    write_wav(tmp_path / "a.wav", tones(3), 16000)
    result = CliRunner().invoke(app, ["calibrate", str(tflite), str(tmp_path), "--false-alarms-per-hour", "0"])
    assert result.stdout.split()[::2] == ["--threshold"] * 2
    assert "estimated recall" in result.stderr and result.stderr.count("not known") == 2
