import io
import json
import os
import struct
import threading

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import sedadapt
from sedadapt.audio import read_audio, to_pcm16
from sedadapt.audio.channels import mono_blocks
from sedadapt.audio.pcm import Pcm
from sedadapt.audio.pipes import Pipe
from sedadapt.errors import InputError
from sedadapt.live import waiting


def piped(data, step=1000):
    stream = io.BytesIO(data)
    blocks = Pipe("pipe", lambda: stream.read(step), Pcm("s16le", 16000, 1)).blocks()
    return np.concatenate([[], *mono_blocks(blocks, 16000, "pipe", None)])


def wav(samples, rate, subtype="PCM_16", size=None, format="WAV"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=format)
    data = file.getvalue()
    return data if size is None else data[:40] + struct.pack("<I", size) + data[44:]


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24", "FLOAT", "ALAW", "ULAW"])
def test_a_piped_wav_is_the_files_audio(tmp_path, tones, subtype, format):
    data = wav(np.tile(tones(1, (0.2, 0.6, "low"), rate=48000)[:, None], 2), 48000, subtype, format=format)
    (tmp_path / "a.wav").write_bytes(data := data + b"LIST\4\0\0\0INFO")
    np.testing.assert_allclose(piped(data), read_audio(tmp_path / "a.wav", 16000), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *[("a.mp3", "mp3"), ("a.aac", "aac"), ("a.mp2", "mp2"), ("a.flac", "flac"), ("a.opus", "libopus")],
        *[("a.ts", "aac"), ("a.flv", "aac"), ("a.mkv", "aac"), ("a.wav", "adpcm_ima_wav"), ("a.au", "pcm_mulaw")],
    ],
)
def test_a_pipe_is_decoded_as_a_file_is(tmp_path, tones, encoded, name, codec):
    gap = (1, 2) if name in ("a.ts", "a.flv", "a.mkv") else (0, 0)
    whole = read_audio(path := encoded(tmp_path / name, codec, tones(3, (2, 2.5, "low")), gap=gap), 16000)
    np.testing.assert_allclose((heard := piped(path.read_bytes()))[: len(whole)], whole, atol=1e-6)
    assert len(heard) - len(whole) < 1200  # A pipe does not know where the encoder's padding starts.


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "mp3"), ("a.aac", "aac"), ("a.ts", "aac")])
def test_a_stream_can_be_joined_anywhere(tmp_path, tones, encoded, name, codec):
    heard = piped(encoded(tmp_path / name, codec, tones(6, (5, 5.5, "low"))).read_bytes()[1001:])
    assert np.count_nonzero(np.abs(heard.reshape(-1, 64)).max(1) > 0.1) * 64 / 16000 == pytest.approx(0.5, abs=0.05)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 99), st.floats(-5, -0.5), st.integers(99, 9000))
def test_raw_samples_are_never_taken_for_a_format(seed, level, step):
    samples = to_pcm16(np.r_[-(2.0**-15), np.random.default_rng(seed).normal(0, 10**level, 5000)])
    np.testing.assert_array_equal(piped(samples.tobytes(), step) * 32768, samples)


@pytest.mark.parametrize("step", [16_050, 1 << 16], ids=["within a header", "at once"])
@pytest.mark.parametrize("size", [None, 0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_recorder_can_start_again_in_another_format(tones, caplog, size, step):
    first, second = tones(0.5), tones(0.5, (0.2, 0.4, "low"), rate=22050)
    heard = piped(wav(first, 16000, size=size) + wav(np.tile(second[:, None], 2), 22050, "PCM_24", size), step)
    assert len(heard) == 16000
    assert np.argmax(np.abs(heard) > 0.1) / 16000 == pytest.approx(0.7, abs=0.001)
    assert "changes its format part of the way through, to 22050 Hz, channels: 2" in caplog.text


def test_a_compressed_stream_can_change_its_rate_but_not_its_codec(tmp_path, tones, encoded, caplog):
    first = encoded(tmp_path / "a.aac", "aac", tones(2)).read_bytes()
    second = encoded(tmp_path / "b.aac", "aac", tones(2, (1, 1.5, "low"), rate=48000), 48000).read_bytes()
    assert np.argmax(np.abs(piped(first + second)) > 0.1) / 16000 == pytest.approx(3.1, abs=0.1)
    assert "to 48000 Hz" in caplog.text
    with pytest.raises(InputError, match="has its format changed"):
        piped(encoded(tmp_path / "a.mp3", "mp3", tones(4)).read_bytes() + second)


def test_an_mp4_is_read_from_a_file_but_refused_on_a_pipe(tmp_path, tflite, tones, encoded, program):
    path = encoded(tmp_path / "a.m4a", "aac", tones(3, (1, 2, "low")))
    with path.open("rb") as file:
        _, end = map(json.loads, program("listen", tflite, "-", stdin=file).stdout.splitlines())
    assert (end["onset"], end["offset"]) == pytest.approx((1, 2), abs=0.045)
    with pytest.raises(InputError, match="index at the end"):
        piped(path.read_bytes())


def test_hum_on_a_live_channel_is_left_out(tflite, tones):
    stereo = np.column_stack([0.5 * np.sin(np.arange(64000) * np.pi / 160), tones(4, (2, 3, "high"))])
    heard = piped(wav(stereo, 16000, "FLOAT"), step=2560)
    np.testing.assert_allclose(heard[36000:], stereo[36000:, 1], atol=1e-6)


@pytest.mark.parametrize("seconds", [1, 9])
def test_zeros_are_warned_of(tflite, caplog, seconds):
    sedadapt.listen(tflite, io.BytesIO(bytes(32000 * seconds)), on_event=print)
    assert caplog.text.count("gives only zeros") == 1


def test_a_stalled_pipe_is_noticed_and_waited_for(tflite, tones, monkeypatch):
    monkeypatch.setattr(waiting, "STALLED_AFTER_SECONDS", 0.05)
    noticed, (reading, writing), changes = threading.Event(), os.pipe(), []
    monkeypatch.setattr("sedadapt.workflows.listen.log.warning", lambda text, *_: "stalled" in text and noticed.set())

    def write():
        with os.fdopen(writing, "wb", 0) as pipe:
            pipe.write(to_pcm16(tones(1)).tobytes())
            if noticed.wait(30):
                pipe.write(to_pcm16(tones(1, (0.2, 0.8, "low"))).tobytes())

    threading.Thread(target=write).start()
    with os.fdopen(reading, "rb") as pipe:
        assert sedadapt.listen(tflite, pipe, on_event=changes.append).seconds == 2
    assert [change.type for change in changes] == ["start", "end"]
