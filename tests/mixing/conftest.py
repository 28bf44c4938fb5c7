import numpy as np
import pytest
import soundfile

RATE = 8000


@pytest.fixture
def wav():
    def write(path, samples, rate=RATE):
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, rate, "FLOAT")
        return path

    return write


@pytest.fixture
def clip_folder(tmp_path, wav):
    """Two classes of five sources with two clips each, between silences. A clip's pitch tells its source."""
    for label, base in [("low", 400), ("high", 2000)]:
        for source in range(5):
            for part in range(2):
                tone = 0.1 * (part + 1) * np.sin(2 * np.pi * (base + 100 * source) * np.arange(4000) / RATE)
                wav(tmp_path / f"clips/{label}/{base + 100 * source}_{part}.wav", np.pad(tone, (2400, 5000)))
    return tmp_path / "clips"


@pytest.fixture
def pitches():
    """The pitches that a domain's events have."""

    def measure(domain):
        found = set()
        for recording, events in domain:
            samples = recording.read(RATE)
            for event in events:
                spectrum = np.abs(np.fft.rfft(samples[round(event.onset_seconds * RATE) :][:4000], RATE))
                first = {"low": 400, "high": 2000}[event.label]
                found.add(first + 100 * int(spectrum[first : first + 500 : 100].argmax()))
        return found

    return measure
