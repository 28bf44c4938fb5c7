"""Each file holds a tone at a known time, which must be read at that time."""

import struct

import numpy as np
import pytest
import soundfile

from sedadapt.audio import open_audio, probe, read_audio, stream_audio, to_pcm16
from sedadapt.errors import InputError

CODECS = {"mp4": "aac", "mkv": "aac", "webm": "libopus", "ts": "aac", "flv": "aac", "opus": "libopus", "wma": "wmav2"}


def assert_timeline(path, seconds, onset, tolerance=0.1):
    assert probe(path).duration_seconds == pytest.approx(seconds, abs=2 * tolerance)
    for start in (0, onset / 2, onset - 0.5):
        samples = np.concatenate([*stream_audio(path, 16000, start)])
        assert start + len(samples) / 16000 == pytest.approx(seconds, abs=2 * tolerance)
        assert start + np.argmax(np.abs(samples) > 0.1) / 16000 == pytest.approx(onset, abs=tolerance)


def skipped(sectors):
    return np.int16([1 if sectors >> bit & 1 else -1 for bit in range(32)] + [0] * 224)


def comment(text):
    return b"LIST", b"INFO" + struct.pack("<4sI", b"ICMT", len(text)) + text


@pytest.mark.parametrize(
    ("name", "text"), [("20240101_000000T.WAV", b"Recorded at home"), ("moved.wav", b"Amplitude threshold was 64. ")]
)
def test_a_triggered_audiomoth_file_gets_its_silences_back(tmp_path, tones, wav_bytes, caplog, name, text):
    audio, before = to_pcm16(tones(3, (2, 2.5, "low"))), [comment(text)]
    aligned = -len(wav_bytes(audio[:0], before=before)) % 512 // 2
    pieces = np.split(audio, [aligned, aligned + 256 * 40])
    stored = np.concatenate([pieces[0], skipped(125), pieces[1], skipped(1000), skipped(250), pieces[2]])
    (path := tmp_path / name).write_bytes(wav_bytes(stored, before=before, after=[(b"guan", b"GUANO|Version: 1.0")]))
    whole = np.concatenate([pieces[0], np.zeros(125 * 256), pieces[1], np.zeros(1250 * 256), pieces[2]])
    np.testing.assert_array_equal(read_audio(path, 16000) * 32768, whole)
    assert_timeline(path, 25, 24, 0.001)
    assert caplog.text.count("the 22.0 s between its triggers") == 1


def test_years_of_silence_are_refused(tmp_path, wav_bytes):
    (path := tmp_path / "000000T.WAV").write_bytes(wav_bytes(np.r_[np.zeros(234, np.int16), skipped(2**32 - 1)]))
    with pytest.raises(InputError, match="48 hours of gaps"):
        probe(path)


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize(
    ("stored_rate", "fields"),
    [
        (1600, "TE: 10\nSamplerate: 16000"),
        (800, "TE:20.0\r\nNote: caf\xe9\nno colon"),
        (1600, "TE: 10\nSamplerate: 1600\nLength: 3.00"),
        (16000, "TE: 10\nSamplerate: 16000"),
        (16000, "TE: 1"),
        (16000, "TE: none"),
    ],
)
def test_time_expansion_is_undone(tmp_path, tones, wav_bytes, place, stored_rate, fields):
    guano = [(b"guan", f"GUANO|Version: 1.0\n{fields}".encode("latin-1"))]
    (path := tmp_path / "a.wav").write_bytes(wav_bytes(tones(3, (2, 2.5, "low")), stored_rate, **{place: guano}))
    assert probe(path).sample_rate == 16000
    assert_timeline(path, 3, 2, 0.001)


def test_metadata(tmp_path, tones, wav_bytes):
    before = [(b"bext", bytes(320) + b"2024-04-1205:30:00" + bytes(264)), comment(b"Recorded\0\0")]
    after = [(b"junk", b"odd"), (b"guan", b"GUANO|Version: 1.0\nTimestamp:  2024-04-12T05:30:00+01:00 \n\0")]
    (path := tmp_path / "a.wav").write_bytes(wav_bytes(tones(1), before=before, after=after))
    with open_audio(path) as audio:
        assert audio.metadata == {
            "origination_date": "2024-04-12",
            "origination_time": "05:30:00",
            "comment": "Recorded",
            "GUANO|Version": "1.0",
            "Timestamp": "2024-04-12T05:30:00+01:00",
        }


@pytest.mark.parametrize("suffix", CODECS)
def test_a_gap_in_timestamps_is_silence(tmp_path, tones, encoded, caplog, suffix):
    path = encoded(tmp_path / f"a.{suffix}", CODECS[suffix], tones(5, (4, 4.5, "low")), gap=(1, 5))
    assert_timeline(path, 10, 9)
    assert caplog.text.count("by its timestamps") == 1


@pytest.mark.parametrize(("suffix", "video"), [("mp4", 0), ("mp4", 1), ("mkv", 1), ("webm", 0), ("ts", 1)])
def test_sound_can_start_late(tmp_path, tones, encoded, suffix, video):
    path = encoded(tmp_path / f"a.{suffix}", CODECS[suffix], tones(3, (2, 2.5, "low")), gap=(0, 5), pictures=8 * video)
    assert_timeline(path, 8, 7)


@pytest.mark.parametrize("suffix", ["mkv", "ts"])
def test_a_piece_of_a_long_stream_starts_at_its_first_sample(tmp_path, tones, encoded, suffix):
    assert_timeline(encoded(tmp_path / f"a.{suffix}", "aac", tones(3, (2, 2.5, "low")), gap=(0, 600)), 3, 2)


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        *{**CODECS, "aac": "aac", "mp3": "mp3", "avi": "mp3", "flac": "flac", "mka": "flac"}.items(),
    ],
)
def test_lost_audio_never_gives_a_shorter_file(tmp_path, tones, encoded, suffix, codec):
    options = {"mp3": {"write_xing": "0"}, "mp4": {"movflags": "faststart"}}.get(suffix, {})
    data = encoded(path := tmp_path / f"a.{suffix}", codec, tones(8, (7, 7.5, "low")), **options).read_bytes()
    third, junk = len(data) // 3, np.random.default_rng(0).bytes
    path.write_bytes(data[:-third] + junk(third))
    with pytest.raises(InputError, match=r"damaged|truncated"):
        read_audio(path, 16000)
    for hole in (bytes(third // 3), junk(third // 3)):
        path.write_bytes(data[:third] + hole + data[third + len(hole) :])
        try:
            read_audio(path, 16000)
            assert_timeline(path, 8, 7)  # Where only whole packets are gone, the timestamps still hold.
            assert suffix in ("ts", "wma")
        except InputError as error:
            assert "damaged" in str(error) or "truncated" in str(error)


@pytest.mark.parametrize("between", [b"", b"TAG" + bytes(125), bytes(500)], ids=["nothing", "tag", "padding"])
@pytest.mark.parametrize("rate", [16000, 44100])
def test_joined_mp3s_are_read_whole(tmp_path, tones, encoded, caplog, between, rate):
    first = encoded(tmp_path / "a.mp3", "mp3", tones(3)).read_bytes()
    second = encoded(tmp_path / "b.mp3", "mp3", tones(3, (2, 2.5, "low"), rate=rate), rate).read_bytes()
    picture = b"ID3\3\0\0\0\1\0\0" + np.random.default_rng(0).bytes(1 << 14)
    for name, tag in (("plain.mp3", b""), ("cover.mp3", picture)):
        (path := tmp_path / name).write_bytes(first + between + tag + second)
        assert_timeline(path, 6.1, 5.1, 0.15)
        assert f"{name}: is several recordings joined" in caplog.text


def test_a_short_mp3_joined_to_a_long_one_counts(tmp_path, tones, encoded):
    parts = [encoded(tmp_path / "a.mp3", "mp3", each).read_bytes() for each in (tones(20), tones(1, (0.5, 1, "low")))]
    (path := tmp_path / "joined.mp3").write_bytes(b"".join(parts))
    assert_timeline(path, 21.1, 20.6, 0.15)


@pytest.mark.parametrize("suffix", ["wav", "ogg"])
def test_other_joined_files_are_read_whole(tmp_path, tones, suffix):
    parts = []
    for audio in (tones(4), tones(3, (2, 2.5, "low"))):
        soundfile.write(path := tmp_path / f"a.{suffix}", audio, 16000)
        parts.append(path.read_bytes())
    path.write_bytes(b"".join(parts))
    assert_timeline(path, 7, 6)


@pytest.mark.parametrize(("riff_extra", "data_extra"), [(0, 44), (44, 44), (8, 36), (0, 96000)])
def test_a_whole_wav_that_overstates_its_size_is_read(tmp_path, tones, wav_bytes, caplog, riff_extra, data_extra):
    data = bytearray(wav_bytes(tones(3, (2, 2.5, "low"))))
    struct.pack_into("<I", data, 4, len(data) - 8 + riff_extra)
    struct.pack_into("<I", data, 40, 96000 + data_extra)
    (path := tmp_path / "a.wav").write_bytes(data)
    assert_timeline(path, 3, 2, 0.001)
    assert "it holds 96000; all are read" in caplog.text


@pytest.mark.parametrize("samples", [49_152, 48_000])
@pytest.mark.parametrize("factor", [0, 0.5, 2])
def test_a_whole_flac_with_a_wrong_length_is_read(tmp_path, tones, caplog, factor, samples):
    soundfile.write(path := tmp_path / "a.flac", tones(samples / 16000, (2, 2.5, "low")), 16000)
    data = bytearray(path.read_bytes())
    struct.pack_into(">I", data, 22, int(factor * samples))
    path.write_bytes(data)
    assert_timeline(path, samples / 16000, 2, 0.001)
    assert ("its header states" in caplog.text) == bool(factor)


def test_a_trait_of_every_file_is_told_of_only_a_few(tmp_path, tones, wav_bytes, caplog):
    for index in range(9):
        (path := tmp_path / f"{index}.wav").write_bytes(wav_bytes(tones(0.1), after=[(b"guan", b"TE: 2")]))
        probe(path)
    assert len(caplog.messages) == 3
    assert "more such files" in caplog.messages[-1]
