import json

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import sedadapt
from sedadapt.audio import write_wav
from sedadapt.errors import InputError


@pytest.fixture
def edited(tmp_path, tflite):
    """Makes a copy of the stored file with other metadata."""

    def make(text=None, name=b"sedadapt", **changes):
        model = schema.ModelT.InitFromPackedBuf(tflite.read_bytes())
        buffer = model.buffers[model.metadata[0].buffer]
        buffer.data = np.frombuffer(text or json.dumps(json.loads(bytes(buffer.data)) | changes).encode(), np.uint8)
        model.metadata[0].name = name
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        (path := tmp_path / "edited.tflite").write_bytes(builder.Output())
        return path

    return make


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"name": b"other"}, "not exported by sedadapt"),
        ({"text": b"[" * 100_000}, "damaged metadata"),
        ({"text": b"\xff\xfe\xfd"}, "damaged metadata"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"frame_samples": 640.0}, "frame_samples"),
        ({"delay_frames": 10**12}, "delay_frames"),
        ({"state_size": 5}, "does not fit its tensor state"),
        ({"chunk_frames": 4, "frame_samples": 1280}, "does not fit its tensor scores"),
        ({"classes": ["a"], "thresholds": [0.5]}, "does not fit"),
        ({"classes": ["a", "a"]}, "name of its own"),
        ({"classes": ["a", 1]}, "damaged metadata"),
        ({"classes": ["a", "\ud800"]}, "damaged metadata"),
        ({"thresholds": [0.5, float("nan")]}, "threshold from 0 to 1"),
        ({"thresholds": [0.5, "x"]}, "damaged metadata"),
        ({"command": "x"}, "damaged metadata"),
    ],
)
def test_bad_metadata_is_refused(edited, changes, cause):
    with pytest.raises(InputError, match=f"edited.tflite: .*{cause}"):
        sedadapt.Listener(edited(**changes))


@pytest.mark.parametrize("kept", [0, 6, 12, 500, 20_000, -100])
def test_a_truncated_file_is_refused(tmp_path, tflite, kept):
    (tmp_path / "cut.tflite").write_bytes(tflite.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"cut\.tflite: "):
        sedadapt.Listener(tmp_path / "cut.tflite")


def test_a_class_name_cannot_steer_a_clip(tmp_path, edited, tones):
    names = ["/../../../escape", "..\\\0C:" + "é" * 500]
    listener = sedadapt.Listener(edited(classes=names), clips=tmp_path / "a/b/clips")
    ends = [event for event in listener.feed(tones(3, (1, 2, "low"), (1, 2, "high"))) if event.type == "end"]
    assert sorted(event.label for event in ends) == sorted(names)
    assert {event.clip for event in ends} == set(tmp_path.rglob("*.wav")) == set(tmp_path.glob("a/b/clips/*/*"))


def test_a_class_name_stays_text_in_a_table(tmp_path, edited, tones):
    write_wav(tmp_path / "a.wav", tones(2, (0.5, 1, "low")), 16000)
    sedadapt.detect(edited(classes=["=1+1", "b"]), tmp_path / "a.wav", out=tmp_path / "e.tsv")
    assert "\t=" not in (tmp_path / "e.tsv").read_text()
    assert sedadapt.read_labels(tmp_path / "e.tsv")["a.wav"][0].label == "=1+1"
