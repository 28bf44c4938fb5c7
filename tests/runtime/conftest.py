import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sedadapt.audio import write_wav

HZ = {"low": 500, "high": 3000}


@pytest.fixture(scope="session")
def tflite():
    """A detector of two tones, ``low`` and ``high``; ``stored/make.py`` says how it was made."""
    return Path(__file__).with_name("stored") / "detector.tflite"


@pytest.fixture(scope="session")
def tones():
    """Makes quiet noise with a tone for each ``(onset, offset, label)``."""

    def make(seconds, *events, rate=16000):
        times = np.arange(round(seconds * rate)) / rate
        audio = np.random.default_rng(0).normal(0, 1e-3, len(times))
        for onset, offset, label in events:
            audio += 0.2 * np.sin(2 * np.pi * HZ[label] * times) * ((onset <= times) & (times < offset))
        return audio.astype(np.float32)

    return make


@pytest.fixture(scope="session")
def assert_finds():
    def check(events, *expected):
        assert [event.label for event in events] == [label for *_, label in expected]
        times = [time for event in events for time in (event.onset_seconds, event.offset_seconds)]
        assert times == pytest.approx([time for event in expected for time in event[:2]], abs=0.045)

    return check


@pytest.fixture
def folder(tmp_path, tones):
    """Twelve recordings, each with its own onset."""
    (path := tmp_path / "audio").mkdir()
    for index in range(12):
        write_wav(path / f"{index:02}.wav", tones(3 + index / 7, (1 + index / 10, 2.6, "low")), 16000)
    return path


@pytest.fixture(scope="session")
def program():
    """Runs the command line in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "sedadapt", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, timeout=120, **options)

    return run
