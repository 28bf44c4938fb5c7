"""A small world that trains in seconds: two tones, in a quiet source and a noisy, dull target."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sedadapt.audio import write_wav
from sedadapt.data.domain import Domain
from sedadapt.data.memory import memory_recording

HZ = {"low": 500, "high": 3000}
TONES = {"high": 2200, "low": 500}


@pytest.fixture(scope="session", autouse=True)
def yamnet_copy(tmp_path_factory):
    """The copy of YAMNet that the environment names, if any. Only a test that asks gets it, and none downloads it."""
    copy = os.environ.get("SEDADAPT_YAMNET")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEDADAPT_YAMNET", str(tmp_path_factory.getbasetemp() / "no-yamnet"))
        yield str(Path(copy).absolute()) if copy and Path(copy).is_file() else None


@pytest.fixture(scope="module", autouse=True)
def _settled():
    """Earlier modules' imports and traced graphs would make each of Python's searches for cycles ever slower."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def tone_domain():
    from sedadapt.data.domain import LabelledDomain
    from sedadapt.events import Event

    def make(name, *, seed, files=4, noise=1e-4, gain=1.0, gap=(0.5, 2), tones=TONES):
        rng, times, recordings, labels = np.random.default_rng(seed), np.arange(15 * 8000) / 8000, [], {}
        for index in range(files):
            audio, events = rng.normal(0, noise, len(times)), []
            for label, hz in tones.items():
                offset = 0
                while (offset := (onset := offset + rng.uniform(*gap)) + rng.uniform(0.4, 0.8)) < 15:
                    audio += 0.05 * np.sin(2 * np.pi * hz * times) * ((onset <= times) & (times < offset))
                    events.append(Event(onset, offset, label))
            recordings.append(memory_recording(f"{name}{index}.wav", gain * audio, 8000))
            labels[recordings[-1].name] = sorted(events)
        return LabelledDomain(name, tuple(recordings), labels)

    return make


@pytest.fixture(scope="session")
def small_architecture():
    from sedadapt.models.architectures import Architecture, keras
    from sedadapt.models.frontend import FrontEnd
    from sedadapt.models.streaming import Past

    def mapping(bands):
        inputs = keras.Input((None, bands))
        x = keras.layers.Conv1D(24, 4, 2)(Past(2)(inputs))
        return keras.Model(inputs, keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(x)))

    def classifier(features, classes):
        inputs = keras.Input((None, features))
        x = keras.layers.BatchNormalization(momentum=0.9)(keras.layers.Dense(16, "relu")(inputs))
        return keras.Model(inputs, keras.layers.Dense(classes)(x))

    front = FrontEnd(sample_rate=8000, window_samples=256, hop_samples=160, bands=24, mel_min_hz=62.5, mel_max_hz=3700)
    return Architecture(
        front_end=front,
        mapping=mapping,
        classifier=classifier,
        sequence_frames=32,
        look_ahead_frames=1,
        learning_rate=0.02,
    )


@pytest.fixture(scope="session")
def tone_data(tone_domain):
    return {
        "source": tone_domain("source", seed=0),
        "validation": tone_domain("validation", seed=1, files=2),
        "target": tone_domain("target", seed=2, files=8, noise=0.03, gain=0.01, gap=(2, 8)),
    }


@pytest.fixture(scope="session")
def tone_detector(tone_data, small_architecture):
    import sedadapt

    return sedadapt.train(tone_data["source"], validation=tone_data["validation"], arch=small_architecture, steps=250)


@pytest.fixture(scope="session")
def tflite():
    """A detector of two tones, ``low`` and ``high``; ``stored/make.py`` says how it was made."""
    return Path(__file__).parent / "runtime" / "stored" / "detector.tflite"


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


@pytest.fixture(scope="session")
def stored():
    """The folder of a detector of two tones: ``low`` at 500 Hz and ``high`` at 3 kHz."""
    return Path(__file__).parent / "runtime" / "stored"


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


@pytest.fixture(scope="session")
def encoded():
    """Writes mono audio with FFmpeg. Its timestamps can have a ``gap``, ``(at, seconds)``; a picture lasts a second."""

    def write(path, codec, samples, rate=16000, *, gap=(0, 0), pictures=0, **options):
        import av

        with av.open(str(path), "w", container_options=options) as container:
            video = pictures and container.add_stream("mpeg4", rate=1, width=16, height=16)
            if codec:
                stream = container.add_stream(codec, rate=rate, layout="mono", bit_rate=48_000)
                frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
                frame.rate, frame.pts = rate, 0
                for packet in stream.encode(frame) + stream.encode(None):
                    if max(packet.pts, 0) * packet.time_base >= gap[0]:
                        packet.pts = packet.dts = packet.pts + int(gap[1] / packet.time_base)
                    container.mux(packet)
            for second in range(pictures):
                (picture := av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))).pts = second
                container.mux(video.encode(picture))
        return path

    return write
