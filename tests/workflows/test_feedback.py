from pathlib import Path

import numpy as np
import pytest

import sedadapt
from sedadapt.audio import read_audio
from sedadapt.data.domain import Domain
from sedadapt.data.folders import labelled_folder
from sedadapt.data.memory import memory_recording
from sedadapt.reviewing.audacity import most_useful

TFLITE = Path(__file__).parents[1] / "runtime" / "stored" / "detector.tflite"


def beeps(name, seconds, levels):
    """A 500 Hz tone for one second from each onset in ``levels``."""
    times = np.arange(seconds * 16000) / 16000
    audio = np.random.default_rng(0).normal(0, 1e-3, len(times))
    for onset, level in levels.items():
        audio += level * np.sin(2 * np.pi * 500 * times) * (np.abs(times - onset - 0.5) < 0.5)
    return Domain("beeps", (memory_recording(name, audio, 16000),))


def test_review_writes_the_busiest_clips_which_read_back_as_labelled_data(tmp_path):
    target = beeps("../up/a.wav", 40, {9: 0.02, 21: 0.5})
    clips = sedadapt.review(TFLITE, target, out=tmp_path / "clips", minutes=8 / 60)
    assert [clip.start_seconds for clip in clips] == [20, 8]
    assert {path.parent for path in tmp_path.rglob("*.*")} == {tmp_path / "clips"}
    (tmp_path / "clips" / "guesses.manifest").unlink()
    (event,) = labelled_folder(tmp_path / "clips").labels[clips[0].file]
    assert (event.onset_seconds, event.offset_seconds) == pytest.approx((1, 2), abs=0.05)
    original = target.recordings[0].read(16000)[20 * 16000 : 24 * 16000]
    np.testing.assert_allclose(read_audio(tmp_path / "clips" / clips[0].file, 16000), original, atol=1e-4)


def test_review_spreads_its_clips_over_the_classes():
    assert most_useful(np.array([[9, 0], [8, 0], [0, 4], [0, 0]]), 9) == [0, 2, 1, 3]
