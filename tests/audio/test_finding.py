import numpy as np
import pytest

from sedadapt.audio import find_audio, read_audio, write_wav
from sedadapt.errors import InputError


def names(folder):
    return [path.relative_to(folder).as_posix() for path in find_audio(folder)]


def test_folders_are_searched_at_any_depth_and_through_links(tmp_path):
    for name in ["b.WAV", "a/b.flac", "a/._b.flac", ".trash/c.wav", "notes.txt", "d.wav/e.Mp3"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/circle").symlink_to(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path / "d.wav")
    assert names(tmp_path) == ["a/b.flac", "b.WAV", "d.wav/e.Mp3", "link/e.Mp3"]
    with pytest.raises(InputError, match="absent"):
        find_audio(tmp_path / "absent")


def test_what_ffmpeg_reads_is_found(tmp_path, tones, encoded):
    codecs = {
        "3gp": "aac",
        "au": "pcm_s16be",
        "avi": "mp3",
        "mkv": "flac",
        "mov": "aac",
        "wma": "wmav2",
        "wv": "wavpack",
    }
    for suffix, codec in codecs.items():
        encoded(tmp_path / f"a.{suffix}", codec, tones(1, (0.5, 1, "low")))
    assert names(tmp_path) == [f"a.{suffix}" for suffix in codecs]
    for path in find_audio(tmp_path):
        assert np.argmax(np.abs(read_audio(path, 16000)) > 0.1) / 16000 == pytest.approx(0.5, abs=0.1)


def test_what_is_passed_over_is_named(tmp_path, tones, encoded, caplog):
    for name in ("a.wav", "b.w4v", "data"):
        write_wav(tmp_path / name, tones(0.1), 16000)
    (tmp_path / "gone.wav").symlink_to(tmp_path / "nowhere")
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    (tmp_path / "notes.txt").write_text("Great tit, near the gate")
    encoded(tmp_path / "mute.mp4", None, None, pictures=2)
    assert names(tmp_path) == names(tmp_path) == ["a.wav"]
    named = [text.partition(": is passed over")[0] for text in caplog.messages]
    assert named == [str(tmp_path / name) for name in ("b.w4v", "data", "gone.wav", "loop", "mute.mp4")]
