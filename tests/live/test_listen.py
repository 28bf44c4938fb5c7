import io
import json
import os
import pty
import signal
import subprocess
import sys
import tracemalloc
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import sedadapt
from sedadapt.audio import to_pcm16
from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.live import capture, clips, clock

EVENTS = (1.52, 2.8, "low"), (2.2, 4, "high")


def ended(changes):
    ends = [each for each in changes if each.type == "end"]
    return sorted(Event(each.onset_seconds, each.offset_seconds, each.label, each.confidence) for each in ends)


def heard(tflite, data, **options):
    changes = []
    sedadapt.listen(tflite, io.BytesIO(data), on_event=changes.append, **options)
    return ended(changes)


@pytest.mark.parametrize("rate", [16000, 44100])
def test_streamed_events_equal_a_files_however_audio_arrives(tmp_path, tflite, tones, assert_finds, rate):
    audio = to_pcm16(tones(4, *EVENTS, rate=rate))
    soundfile.write(tmp_path / "a.wav", audio, rate)
    offline = sedadapt.detect(tflite, tmp_path).labels["a.wav"]
    assert_finds(offline, *EVENTS)

    @settings(derandomize=True, deadline=None, max_examples=30)
    @given(st.lists(st.integers(0, len(audio)), max_size=20))
    def check(cuts):
        listener = sedadapt.Listener(tflite, sample_rate=rate)
        changes = [change for piece in np.split(audio, sorted(cuts)) for change in listener.feed(piece)]
        assert ended(changes + listener.close()) == offline

    check()


def test_pcm_encodings_and_a_wav_header(tflite, tones, assert_finds):
    audio = tones(4, *EVENTS, rate=48000)
    stereo = np.column_stack([audio, 0 * audio])
    assert_finds(heard(tflite, stereo.tobytes() + b"\1", sample_rate=48000, channels=2, encoding="f32le"), *EVENTS)
    assert_finds(heard(tflite, (audio * 2**31).astype("<i4").tobytes(), sample_rate=48000, encoding="s32le"), *EVENTS)
    soundfile.write(wav := io.BytesIO(), stereo, 48000, format="wav")
    unsized = wav.getvalue()[:4] + bytes(4) + wav.getvalue()[8:40] + bytes(4) + wav.getvalue()[44:]
    assert_finds(heard(tflite, unsized), *EVENTS)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (b"", {}, "ended before any audio"),
        (b"fLaC" + bytes(99), {}, "not audio in a supported format"),
        (b"RIFF\0\0\0\0WAVE" + bytes(99), {}, "not audio in a supported format"),
        (np.full(999, np.nan, "<f4").tobytes(), {"encoding": "f32le"}, "NaN"),
        (bytes(99), {"encoding": "mp3"}, "encoding"),
        (bytes(99), {"channels": 0}, "channels"),
        (bytes(99), {"sample_rate": 16}, "sample rate"),
    ],
    ids=range(7),
)
def test_bad_pcm(tflite, data, options, cause):
    with pytest.raises(InputError, match=cause):
        heard(tflite, data, **options)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_json_lines_come_at_once_and_a_signal_ends_open_events(tflite, tones, stop):
    command, pipe = [sys.executable, "-m", "sedadapt", "listen", tflite, "-"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdin.write(to_pcm16(tones(2, (1, 2, "high"))).tobytes())
        process.stdin.flush()
        start = json.loads(process.stdout.readline())
        process.send_signal(stop)
        assert process.wait(30) == 0
        (end,) = map(json.loads, process.stdout)
    assert (start["type"], start["event_label"], start["onset"]) == ("start", "high", 1)
    assert (end["type"], end["onset"], end["onset_time"]) == ("end", 1, start["onset_time"])
    duration = datetime.fromisoformat(end["offset_time"]) - datetime.fromisoformat(end["onset_time"])
    assert duration.total_seconds() == pytest.approx(end["offset"] - 1, abs=0.002)


def test_a_terminal_gets_meters(tflite, tones):
    screen, terminal = pty.openpty()
    command, audio = [sys.executable, "-m", "sedadapt", "listen", tflite, "-"], tones(1.3, (0.2, 0.6, "low"))
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    subprocess.run(command, input=to_pcm16(audio).tobytes(), stdout=terminal, env=env, check=True, timeout=60)
    os.set_blocking(screen, False)
    with os.fdopen(screen, "rb") as file:
        text = file.read().decode()
    os.close(terminal)
    assert "on above 0.50" in text
    assert "low ends after 0.4" in text


def test_a_microphone_on_the_right_is_heard_and_its_losses_are_reported(
    tflite, tones, assert_finds, monkeypatch, caplog
):
    class PortAudioError(Exception):
        pass

    def refuse(*arguments, **options):
        raise PortAudioError

    def input_stream(rate, size, device, channels, dtype, callback):
        def start():
            for index, block in enumerate(tones(4, *EVENTS, rate=rate).reshape(-1, size, 1)):
                callback(block * np.float32([0, 1]), size, None, SimpleNamespace(input_overflow=index == 25))

        assert (rate, device, channels) == (48000, 3, 2)
        return SimpleNamespace(start=start, close=lambda: None)

    fake = SimpleNamespace(
        PortAudioError=PortAudioError,
        query_devices=lambda device, kind: {"name": "USB", "default_samplerate": 48000.0, "max_input_channels": 2},
        check_input_settings=refuse,
        InputStream=input_stream,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", fake)
    monkeypatch.setattr(capture, "LOST_AFTER_SECONDS", 0.05)
    changes = []
    with pytest.raises(InputError, match="USB: the microphone was lost"):
        sedadapt.listen(tflite, on_event=changes.append, device="3")
    assert_finds(ended(changes), *EVENTS)
    assert "audio was dropped at 0." in caplog.text


def test_a_clip_holds_its_event_and_what_surrounds_it(tmp_path, tflite, tones):
    audio, listener = to_pcm16(tones(9, (0.4, 0.8, "high"), (5, 7, "low"))), sedadapt.Listener(tflite, clips=tmp_path)
    ends = [change for change in listener.feed(audio) if change.type == "end"]
    assert len(ends) == 2
    for end in ends:
        first, last = max(0, round((end.onset_seconds - 1) * 16000)), round((end.offset_seconds + 0.4) * 16000)
        np.testing.assert_array_equal(soundfile.read(end.clip, dtype="int16")[0], audio[first:last])


def test_memory_stays_flat_in_an_endless_event(tmp_path, tflite, tones, monkeypatch):
    monkeypatch.setattr(clips, "LONGEST_SECONDS", 5)
    listener, piece = sedadapt.Listener(tflite, clips=tmp_path), tones(10, (0, 10, "low"))
    tracemalloc.start()
    for _ in range(30):
        listener.feed(piece)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1_000_000  # The audio is 19 MB.
    assert soundfile.info(listener.close()[0].clip).duration == 5


@pytest.mark.parametrize(("speed", "last_heard"), [(0.999, 86400 / 0.999), (1.001, 86400 / 1.001), (1000, 86400)])
def test_times_follow_the_wall_clock_unless_audio_outruns_it(monkeypatch, speed, last_heard):
    now = 0
    monkeypatch.setattr(clock, "time", SimpleNamespace(time=lambda: 1e9 + now, monotonic=lambda: now))
    wall = clock.WallClock()
    for seconds in range(86401):
        now = seconds / speed
        wall.reached(seconds)
    assert wall.time_of(86400).timestamp() - 1e9 == pytest.approx(last_heard, abs=0.02)
