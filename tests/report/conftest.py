from pathlib import Path

import numpy as np
import pytest

from sedadapt.data.domain import Domain
from sedadapt.data.memory import memory_recording


@pytest.fixture(scope="session")
def stored():
    """The folder of a detector of two tones: ``low`` at 500 Hz and ``high`` at 3 kHz."""
    return Path(__file__).parents[1] / "runtime" / "stored"


@pytest.fixture(scope="session")
def tone():
    """Makes quiet noise at 16 kHz with a tone in it."""

    def make(seconds, onset, offset, hz=500):
        times = np.arange(round(seconds * 16000)) / 16000
        audio = np.random.default_rng(0).normal(0, 1e-3, len(times))
        return (audio + 0.2 * np.sin(2 * np.pi * hz * times) * ((onset <= times) & (times < offset))).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def domain():
    def make(*arrays, rate=16000, name="audio"):
        return Domain(name, tuple(memory_recording(f"{name}{i}.wav", each, rate) for i, each in enumerate(arrays)))

    return make
