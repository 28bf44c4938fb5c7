import csv
import json
import re
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile

import sedadapt
from sedadapt.audio import using_channel, write_wav
from sedadapt.data.domain import Domain, Recording
from sedadapt.errors import InputError, OutputError
from sedadapt.formats import read_scores
from sedadapt.workflows.detect import UnreadableAudioError

EVENTS = (0.52, 1.8, "low"), (1.2, 2.4, "high")


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels"),
    [
        ("a.wav", "PCM_24", 48000, 2),
        ("a.wav", "PCM_U8", 8000, 1),
        ("a.wav", "FLOAT", 96000, 4),
        ("a.flac", "PCM_16", 44100, 1),
        ("a.ogg", "VORBIS", 22050, 2),
        ("a.mp3", "MPEG_LAYER_III", 44100, 1),
    ],
)
def test_any_depth_rate_and_channel_count(tmp_path, tflite, tones, assert_finds, name, subtype, rate, channels):
    soundfile.write(tmp_path / name, np.tile(tones(3, *EVENTS, rate=rate)[:, None], channels), rate, subtype)
    assert_finds(sedadapt.detect(tflite, tmp_path / name).labels[name], *EVENTS)


def test_no_offset_passes_the_end_of_a_padded_m4a(tmp_path, tflite, tones):
    with av.open(tmp_path / "a.m4a", "w") as file:
        stream = file.add_stream("aac", 44100, layout="mono")
        frame = av.AudioFrame.from_ndarray(tones(2.01, (1, 3, "low"), rate=44100)[None], "fltp", "mono")
        frame.rate, frame.pts = 44100, 0
        file.mux(stream.encode(frame) + stream.encode())
    (event,) = sedadapt.detect(tflite, tmp_path).labels["a.m4a"]
    assert 1.99 <= event.offset_seconds <= 2.01


@pytest.mark.parametrize("samples", [2, 100, 1413, 14113, 44101])
def test_short_clips_and_the_end_of_the_audio(tmp_path, tflite, tones, samples):
    write_wav(tmp_path / "a.wav", tones(2, (0, 2, "low"), rate=44100)[:samples], 44100)
    (event,) = sedadapt.detect(tflite, tmp_path, thresholds={"low": 0}).labels["a.wav"]
    assert event.onset_seconds == 0
    assert samples / 44100 - 1e-4 < event.offset_seconds <= samples / 44100


@pytest.mark.parametrize(
    "spoil",
    [
        lambda audio: audio + 0.3,
        lambda audio: np.clip(audio, -0.38, 0.38),
        lambda audio: np.column_stack([0 * audio, audio]),
    ],
    ids=["dc offset", "clipping", "dead channel"],
)
def test_faulty_recorders(tmp_path, tflite, tones, assert_finds, spoil):
    soundfile.write(tmp_path / "a.wav", spoil(tones(3, *EVENTS)), 16000)
    assert_finds(sedadapt.detect(tflite, tmp_path).labels["a.wav"], *EVENTS)


def test_the_table(tmp_path, tflite, tones, program):
    (audio := tmp_path / "audio" / "site").mkdir(parents=True)
    write_wav(audio / "long.wav", tones(30, (6.6, 27.4, "high")), 16000)
    write_wav(audio / "silent.wav", np.zeros(16000), 16000)
    (audio / "._long.wav").write_bytes(b"\0\5\x16\7")
    result = program("detect", tflite, audio.parent, "--out", tmp_path / "e.tsv", "--scores", tmp_path / "scores")
    assert result.returncode == 0
    assert re.findall(rb"Wrote .*/(\S+)", result.stdout) == [b"e.tsv", b"scores"]
    event, silent = rows(tmp_path / "e.tsv")
    assert list(event) == ["filename", "onset", "offset", "event_label", "confidence"]
    assert re.fullmatch(r"site/long.wav 6\.600 27\.4[04]0 high 0\.\d{4}", " ".join(event.values()))
    assert list(silent.values()) == ["site/silent.wav", "", "", "", ""]
    saved, direct = read_scores(tmp_path / "scores/site/long.tsv"), sedadapt.frame_scores(tflite, audio)["long.wav"]
    assert saved.classes == direct.classes == ("low", "high")
    np.testing.assert_allclose(saved.scores, direct.scores, atol=1e-6)
    np.testing.assert_allclose(saved.boundaries_seconds, np.arange(751) / 25)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audio", "e.tsv", "scores"]


def test_raven_times_run_on_from_file_to_file(tmp_path, tflite, folder):
    sedadapt.detect(tflite, folder, out=tmp_path / "all.txt", format="raven")
    start = 0
    for row, path in zip(rows(tmp_path / "all.txt"), sorted(folder.iterdir()), strict=True):
        assert row["Begin Path"] == str(path)
        assert float(row["Begin Time (s)"]) == pytest.approx(start + float(row["File Offset (s)"]), abs=2e-6)
        start += soundfile.info(path).frames / 16000


def test_thresholds(tmp_path, tflite, folder, program):
    program("detect", tflite, folder / "00.wav", "--out", tmp_path / "e.jsonl", "--threshold", "low=1")
    assert json.loads((tmp_path / "e.jsonl").read_text())["event_label"] is None
    for bad, cause in (({"dog": 0.5}, "no class 'dog'; it has low, high"), ({"low": np.nan}, "from 0 to 1")):
        with pytest.raises(InputError, match=cause):
            sedadapt.detect(tflite, folder, thresholds=bad)


def test_same_named_files_are_told_apart_and_none_is_scanned_twice(tmp_path, tflite, tones):
    for label in ("low", "high"):
        (tmp_path / label).mkdir()
        write_wav(tmp_path / label / "a.wav", tones(2, (0.5, 1, label)), 16000)
    labels = sedadapt.detect(tflite, [tmp_path / "low", tmp_path / "high/a.wav", tmp_path / "low/a.wav"]).labels
    found = {name: [event.label for event in events] for name, events in labels.items()}
    assert found == {"low/a.wav": ["low"], "high/a.wav": ["high"]}


def test_a_domain_and_no_name_can_steer_a_file_of_scores(tmp_path, tflite, tones, assert_finds):
    recording = Recording("../../escape", 16000, 3, lambda rate: iter([tones(3, *EVENTS, rate=rate)]))
    result = sedadapt.detect(tflite, Domain("memory", (recording,)), scores=tmp_path / "a/b/scores")
    assert_finds(result.labels["../../escape"], *EVENTS)
    assert list(tmp_path.rglob("*.tsv")) == [tmp_path / "a/b/scores/escape.tsv"]


def test_unreadable_files_stop_no_other(tmp_path, tflite, folder, program):
    (folder / "01.wav").write_text("not audio")
    (folder / "02.wav").write_bytes((folder / "02.wav").read_bytes()[:30000])
    soundfile.write(folder / "03.wav", np.r_[np.zeros(400_000), np.nan], 16000, "FLOAT")
    write_wav(folder / "04.wav", np.zeros(0), 16000)
    result = program("detect", tflite, folder, "--out", tmp_path / "e.tsv", "--scores", tmp_path / "scores", text=True)
    assert result.returncode == 1
    assert re.findall(r"warning: .*(\d\d)\.wav", result.stderr) == ["01", "02", "03", "04"]
    good = [f"{index:02}" for index in (0, *range(5, 12))]
    assert [row["filename"] for row in rows(tmp_path / "e.tsv")] == [f"{name}.wav" for name in good]
    assert sorted(path.stem for path in (tmp_path / "scores").iterdir()) == good
    with pytest.raises(UnreadableAudioError, match="4 of 12") as raised:
        sedadapt.detect(tflite, folder)
    assert len(raised.value.detections.labels) == 8


def test_bad_input_leaves_nothing_and_overwrites_nothing(tmp_path, tflite, folder):
    (tmp_path / "bad.wav").write_text("not audio")
    (tmp_path / "old.tsv").write_text("mine")
    before = set(tmp_path.rglob("*"))
    for audio, options, cause in (
        (tmp_path / "missing.wav", {}, "missing.wav: no such file"),
        (tmp_path / "bad.wav", {"scores": tmp_path / "scores"}, "bad.wav: is damaged"),
        (folder, {"format": "xml"}, "formats"),
        (folder, {"out": tmp_path / "new/e.tsv", "scores": tmp_path / "new"}, "one lies in the other"),
        (folder, {"out": tmp_path / "old.tsv"}, "already exists"),
    ):
        with pytest.raises((InputError, OutputError), match=cause):
            sedadapt.detect(tflite, audio, **{"out": tmp_path / "e.tsv"} | options)
    assert set(tmp_path.rglob("*")) == before
    assert (tmp_path / "old.tsv").read_text() == "mine"


def test_a_tflite_needs_neither_tensorflow_nor_scipy(tflite, folder):
    code = """import sys, sedadapt.cli
sedadapt.detect(*sys.argv[1:])
sedadapt.listen(sys.argv[1], "-", on_event=id)
print({"tensorflow", "keras", "scipy", "matplotlib"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code, tflite, folder], input=bytes(999)).strip() == b"set()"


@pytest.mark.parametrize("workers", [1, 2])
def test_workers_read_the_chosen_channel_and_what_they_notice_is_said(tmp_path, tflite, tones, caplog, workers):
    sides = [tones(3, (1, 2, label)) for label in ("low", "high")]
    soundfile.write(tmp_path / "stereo.wav", np.column_stack(sides), 16000)
    write_wav(tmp_path / "narrow.wav", tones(3, rate=8000), 8000)
    with using_channel(2):
        found = sedadapt.detect(tflite, tmp_path, workers=workers)
    assert [event.label for event in found.labels["stereo.wav"]] == ["high"]
    assert caplog.text.count("narrow.wav: holds nothing above about 4 kHz") == 1
