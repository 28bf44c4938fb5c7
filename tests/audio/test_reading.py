import subprocess
import sys

import numpy as np
import pytest
import soundfile

from sedadapt.audio import AudioInfo, probe, read_audio, resample, stream_audio, write_wav
from sedadapt.errors import InputError


def tone(rate, seconds=4.0):
    return (0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)).astype(np.float32)


def assert_is_tone(path, tolerance=1e-3):
    samples = read_audio(path, 16000)
    assert samples.dtype == np.float32
    assert len(samples) == pytest.approx(64000, abs=400)
    assert np.sqrt(np.mean((samples[2000:62000] - tone(16000)[2000:62000]) ** 2)) < tolerance
    assert probe(path).duration_seconds == pytest.approx(4, abs=0.06)


@pytest.mark.parametrize("channels", [1, 2, 3, 10])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
def test_wav_of_any_depth_has_one_scale(tmp_path, subtype, channels):
    soundfile.write(tmp_path / "a.wav", np.tile(tone(44100)[:, None], channels), 44100, subtype)
    assert_is_tone(tmp_path / "a.wav", 0.01 if subtype in ("PCM_U8", "ULAW") else 1e-3)
    assert probe(tmp_path / "a.wav") == AudioInfo(44100, channels, 4.0)


@pytest.mark.parametrize("kind", ["flac", "mp3", "ogg", "aiff", "caf", "w64", "rf64"])
def test_other_formats(tmp_path, kind):
    soundfile.write(tmp_path / f"a.{kind}", np.tile(tone(48000)[:, None], 2), 48000)
    assert_is_tone(tmp_path / f"a.{kind}", 0.02)


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.m4a", "alac"), ("a.opus", "libopus")])
def test_phone_formats(tmp_path, encoded, name, codec):
    encoded(tmp_path / name, codec, tone(48000), 48000)
    assert_is_tone(tmp_path / name, 0.05)


def test_an_mp3_that_states_no_length_is_measured(tmp_path, encoded):
    encoded(tmp_path / "a.mp3", "mp3", tone(44100), 44100, write_xing="0")
    assert probe(tmp_path / "a.mp3").duration_seconds == pytest.approx(
        len(read_audio(tmp_path / "a.mp3", 8000)) / 8000, 1e-3
    )


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "ogg", "m4a"])
def test_starting_at_an_offset_gives_the_same_samples(tmp_path, encoded, kind):
    path, noise = tmp_path / f"a.{kind}", np.random.default_rng(0).normal(0, 0.1, 40_000).astype(np.float32)
    encoded(path, "alac", noise, 8000) if kind == "m4a" else soundfile.write(path, noise, 8000)
    whole = read_audio(path, 8000)
    for first in (4000, 27_001, 50_000):
        rest = np.concatenate([[], *stream_audio(path, 8000, first / 8000)])
        np.testing.assert_allclose(rest, whole[first:], atol=1e-5)


def test_a_bat_recorder_streams_in_short_blocks(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(768000), 768000)
    assert_is_tone(tmp_path / "a.wav")
    assert max(map(len, stream_audio(tmp_path / "a.wav", 768000))) < 768000


@pytest.mark.parametrize("fault", ["zero", "hiss", "offset", "inverted"])
def test_a_faulty_channel_does_not_change_the_level(tmp_path, fault):
    good = tone(44100)
    hiss = np.random.default_rng(0).normal(0, 1e-4, len(good))
    bad = {"zero": 0 * good, "hiss": hiss, "offset": hiss + 0.2, "inverted": -good}[fault]
    soundfile.write(tmp_path / "a.wav", np.stack([good, bad], axis=1), 44100)
    assert_is_tone(tmp_path / "a.wav")


def test_live_channels_are_averaged(tmp_path):
    stereo = np.random.default_rng(0).uniform(-0.5, 0.5, (200_000, 2)) * [1, 0.3]
    soundfile.write(tmp_path / "a.wav", stereo, 16000, "FLOAT")
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", 16000), stereo.mean(axis=1), atol=1e-6)


@pytest.mark.parametrize("size", [0, 6000, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
@pytest.mark.parametrize("stray_bytes", [0, 1])
def test_an_unfinished_wav_is_read_to_its_end(tmp_path, size, stray_bytes):
    path = tmp_path / "a.wav"
    soundfile.write(path, np.tile(tone(32768)[:, None], 2), 32768)
    data = path.read_bytes()
    path.write_bytes(data[:4] + bytes(4) + data[8:40] + size.to_bytes(4, "little") + data[44:] + bytes(stray_bytes))
    assert_is_tone(path)


@pytest.mark.parametrize("tail", [b"guan\4\0\0\0abcd", b"ID3\3\0\0\0\0\0\0" + bytes(99)])
def test_metadata_after_the_audio_is_not_played(tmp_path, tail):
    write_wav(path := tmp_path / "a.wav", tone(16000), 16000)
    path.write_bytes(path.read_bytes() + tail)
    assert len(read_audio(path, 16000)) == 64000


def test_a_tag_that_is_not_utf8_is_harmless(tmp_path):
    write_wav(path := tmp_path / "a.wav", tone(16000), 16000)
    data, tag = path.read_bytes(), b"LIST\x12\0\0\0INFOINAM\6\0\0\0caf\xe9s\0"
    path.write_bytes(b"RIFF" + (len(data) + len(tag) - 8).to_bytes(4, "little") + data[8:36] + tag + data[36:])
    assert_is_tone(path)


@pytest.mark.parametrize("kind", ["wav", "rf64", "flac", "mp3", "ogg", "aiff", "m4a", "caf", "w64"])
def test_a_truncated_file_is_reported(tmp_path, encoded, kind):
    path = tmp_path / f"a.{kind}"
    if kind == "m4a":
        encoded(path, "aac", tone(44100), 44100, movflags="faststart")
    else:
        soundfile.write(path, tone(44100), 44100)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(InputError, match=rf"a\.{kind}: is (truncated|damaged)"):
        read_audio(path, 16000)


@pytest.mark.parametrize("kind", ["mp3", "flac", "ogg"])
def test_padding_at_the_end_is_harmless_but_a_hole_is_not(tmp_path, kind):
    soundfile.write(path := tmp_path / f"a.{kind}", np.random.default_rng(0).normal(0, 0.1, 5 * 44100), 44100)
    data = path.read_bytes()
    path.write_bytes(data + bytes(20_000))
    assert len(read_audio(path, 8000)) / 8000 == pytest.approx(5, abs=0.06)
    assert probe(path).duration_seconds == pytest.approx(5, abs=0.1)
    path.write_bytes(data[:9000] + bytes(900) + data[9900:])
    with pytest.raises(InputError, match=r"damaged|truncated"):
        read_audio(path, 8000)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinite"), (3e4, "times full scale")])
def test_impossible_samples_are_refused(tmp_path, value, cause):
    samples = np.zeros((9000, 2))
    samples[5001, 1] = value
    soundfile.write(tmp_path / "a.wav", samples, 16000, "FLOAT")
    with pytest.raises(InputError, match=cause):
        read_audio(tmp_path / "a.wav", 16000)


@pytest.mark.parametrize(("rate", "channels", "cause"), [(10, 1, "rate"), (2_000_000, 1, "rate"), (8000, 65, "chan")])
def test_limits(tmp_path, rate, channels, cause):
    soundfile.write(tmp_path / "a.wav", np.zeros((100, channels)), rate)
    with pytest.raises(InputError, match=cause):
        probe(tmp_path / "a.wav")


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"",
        b"some notes\n" * 99,
        b"RIFF\0\0\0\0WAVE",
        b"ffconcat version 1.0\nfile other.wav\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_what_is_not_audio_is_refused_and_playlists_are_not_followed(tmp_path, content):
    write_wav(tmp_path / "other.wav", tone(8000), 8000)
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.wav: "):
        read_audio(tmp_path / "a.wav", 8000)


def test_a_name_is_never_taken_for_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav("concat:12:30 é%d.wav", tone(16000), 16000)
    assert_is_tone("concat:12:30 é%d.wav")


@pytest.mark.parametrize("length", [0, 1, 5])
def test_writing_clips_instead_of_wrapping(tmp_path, length):
    write_wav(tmp_path / "a.wav", np.array([2, -2, 0.25, 0, 1])[:length], 8000)
    expected = [32767, -32768, 8192, 0, 32767][:length]
    assert soundfile.read(tmp_path / "a.wav", dtype="int16")[0].tolist() == expected
    assert (read_audio(tmp_path / "a.wav", 8000) * 32768).tolist() == expected
    assert probe(tmp_path / "a.wav").duration_seconds == length / 8000


def test_resampling_keeps_time_and_does_not_alias():
    whistle = 0.3 * np.sin(2 * np.pi * 9000 * np.arange(4 * 44100) / 44100)
    np.testing.assert_allclose(
        resample(tone(44100) + whistle, 44100, 16000)[500:-500], tone(16000)[500:-500], atol=1e-4
    )


def test_import_is_light():
    code = "import sys, sedadapt.audio; sys.exit(bool({'av', 'scipy', 'tensorflow'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
