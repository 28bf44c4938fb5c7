import json
import resource
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given, settings
from hypothesis import strategies as st

import sedadapt
from sedadapt import deploy
from sedadapt.data.folders import unlabelled_folder
from sedadapt.deploy import exporting, keras_engine
from sedadapt.deploy.flatbuffer import quantized
from sedadapt.deploy.parity import check_agreement
from sedadapt.errors import ExportError, InputError
from sedadapt.models.architectures import ACRNN, Architecture
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import FrontEnd, MelPower
from sedadapt.runtime.lite import lite_engine, load_lite
from sedadapt.runtime.loop import Stream, stream_scores
from sedadapt.workflows import inputs

STORED = Path(__file__).parents[1] / "runtime" / "stored"


@pytest.fixture(scope="module")
def expected(detector, audio):
    return detector.whole_clip(audio[None])["scores"][0].numpy()


def tiny(look_ahead_frames=None):
    """A detector that looks one frame into the future."""
    import keras

    def convolution(inputs, outputs=4):
        return keras.Sequential([keras.Input((None, inputs)), keras.layers.Conv1D(outputs, 3, padding="same")])

    keras.utils.set_random_seed(0)
    recipe = Architecture(mapping=convolution, classifier=convolution, look_ahead_frames=look_ahead_frames)
    detector = Detector.build(recipe, ["a"])
    detector.log_mel.mean.assign(np.full(recipe.front_end.bands, -8.0))
    detector.log_mel.deviation.assign(np.full(recipe.front_end.bands, 8.0))
    return detector


def test_the_default_file_is_small_quick_to_answer_and_all_builtin(exported):
    model = schema.ModelT.InitFromPackedBuf(exported.tflite.read_bytes())
    assert exported.tflite.stat().st_size == exported.tflite_bytes <= 500_000
    assert exported.spec.delay_seconds <= 0.75
    assert all(code.builtinCode != schema.BuiltinOperator.CUSTOM for code in model.operatorCodes)


def test_the_documented_contract_by_name_alone(exported, detector, audio, expected):
    model = schema.ModelT.InitFromPackedBuf(exported.tflite.read_bytes())
    (entry,) = (entry for entry in model.metadata if entry.name == b"sedadapt")
    meta = json.loads(bytes(model.buffers[entry.buffer].data))
    assert (meta["format_version"], meta["classes"], meta["sample_rate"]) == (1, ["dog", "cat", "owl"], 16000)
    assert meta["thresholds"] == pytest.approx([*detector.thresholds[:2], 0.25])
    interpreter = Interpreter(str(exported.tflite))
    stream, size = interpreter.get_signature_runner("stream"), meta["chunk_frames"] * meta["frame_samples"]
    assert all(-1 not in each["shape_signature"] for each in stream.get_input_details().values())
    state, thresholds, rows = np.zeros(meta["state_size"], "f"), np.array([0, 1, 0.5], "f"), []
    for chunk in np.pad(audio, (0, 5 * size - len(audio) % size)).reshape(-1, size):
        outputs = stream(waveform=chunk, state=state, thresholds=thresholds)
        np.testing.assert_array_equal(outputs["active"], outputs["scores"] > thresholds)
        state = outputs["next_state"]
        rows.extend(outputs["scores"])
    np.testing.assert_allclose(rows[meta["delay_frames"] :][: len(expected)], expected, atol=1e-4)
    whole_clip = interpreter.get_signature_runner("whole_clip")
    outputs = whole_clip(waveform=audio)
    np.testing.assert_allclose(outputs["scores"], expected, atol=1e-4)
    np.testing.assert_array_equal(outputs["active"], outputs["scores"] > np.array(meta["thresholds"], "f"))
    assert whole_clip(waveform=audio[:1])["scores"].shape == (1, 3)


def test_the_saved_model_is_called_on_a_waveform_or_a_batch(exported, audio, expected):
    import tensorflow as tf

    model = tf.saved_model.load(str(exported.saved_model))
    np.testing.assert_allclose(model(audio)["scores"], expected, atol=1e-4)
    np.testing.assert_allclose(model(np.stack([0 * audio, audio]))["scores"][1], expected, atol=1e-4)


def test_streamed_scores_equal_offline_ones_however_audio_arrives(exported, audio, expected):
    engine = load_lite(exported.tflite)
    offline = stream_scores(engine, [audio])
    np.testing.assert_allclose(offline, expected, atol=1e-4)
    assert engine.long_step

    @settings(derandomize=True, deadline=None, max_examples=50)
    @given(st.lists(st.integers(0, len(audio)), max_size=30))
    def check(cuts):
        live = Stream(engine)
        results = [*map(live.feed, np.split(audio, sorted(cuts))), live.finish()]
        np.testing.assert_allclose(np.concatenate([update.scores for update in results]), offline, atol=1e-6)

    check()


def test_a_model_folder_and_its_tflite_find_the_same_events(exported, model, wav):
    found = [sedadapt.detect(each, wav, thresholds={"owl": 0.25}).labels["a.wav"] for each in (model, exported.folder)]
    keras, lite = ([replace(event, confidence=None) for event in events] for events in found)
    assert len(keras) > 3
    assert keras == lite


def test_a_large_job_exports_a_model_folder_for_itself(exported, detector, wav, monkeypatch):
    monkeypatch.setattr(inputs, "_WORTH_EXPORTING_BYTES", wav.stat().st_size)
    monkeypatch.setattr(deploy, "export_detector", lambda *_: exported)
    assert inputs.engine_of(detector, audio=[wav, wav]).long_step


def test_the_saved_model_needs_only_tensorflow(exported, audio, expected):
    code = """import sys
sys.modules["sedadapt"] = None
import json, numpy as np, tensorflow as tf
signatures = tf.saved_model.load(sys.argv[1]).signatures
scores = signatures["serving_default"](waveform=np.frombuffer(sys.stdin.buffer.read(), "f"))["scores"]
metadata = json.loads(signatures["metadata"]()["json"].numpy())
print(json.dumps([sorted(signatures), metadata, scores.numpy().tolist()]))"""
    output = subprocess.check_output([sys.executable, "-c", code, exported.saved_model], input=audio.tobytes())
    names, metadata, scores = json.loads(output)
    assert names == ["metadata", "serving_default", "stream", "stream_long", "whole_clip"]
    assert metadata["classes"] == ["dog", "cat", "owl"]
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize(("window", "hop", "bands"), [(512, 320, 48), (2048, 1024, 40), (400, 160, 20), (32, 16, 3)])
def test_the_streams_spectrum_equals_numpys(audio, window, hop, bands):
    front = FrontEnd(
        sample_rate=16000, window_samples=window, hop_samples=hop, bands=bands, mel_min_hz=100, mel_max_hz=8000
    )
    frames = np.lib.stride_tricks.sliding_window_view(audio[:9000], window)[::hop] * np.hanning(window + 1)[:-1]
    power = np.abs(np.fft.rfft(frames, front.fft_samples)) ** 2 @ front.filter_bank()
    np.testing.assert_allclose(MelPower(front).of_chunk(audio[None, :9000])[0], power, rtol=1e-3)


def test_quantising_halves_the_file_and_keeps_quiet_audio(exported, audio):
    content = exported.tflite.read_bytes()
    small = quantized(content)
    assert len(small) <= len(content) / 2
    for quiet in (audio, audio / 100):
        exact = stream_scores(lite_engine(content), [quiet])
        np.testing.assert_allclose(stream_scores(lite_engine(small), [quiet]), exact, atol=0.08)
        whole = Interpreter(model_content=small).get_signature_runner("whole_clip")(waveform=quiet)
        np.testing.assert_allclose(whole["scores"], exact, atol=0.08)


def test_agreement_is_an_f1_and_needs_detections(exported, wav):
    engine, recordings = load_lite(exported.tflite), unlabelled_folder(wav).recordings

    def with_on(*classes):
        return engine.with_thresholds({name: float(name not in classes) for name in engine.spec.classes})

    assert check_agreement(engine, engine, recordings) == 1
    with pytest.raises(ExportError, match=r"F1 0\.800, below 0\.98"):
        check_agreement(with_on("dog", "cat", "owl"), with_on("dog", "cat"), recordings)
    with pytest.raises(InputError, match="finds nothing"):
        check_agreement(with_on(), with_on(), recordings)


def test_a_bad_quantised_file_is_refused(tmp_path, wav, monkeypatch):
    bias = np.full(2, 3, "<f4").tobytes()
    monkeypatch.setattr(exporting, "quantized", lambda content: content.replace(bias, np.full(2, -9, "<f4").tobytes()))
    with pytest.raises(ExportError, match="quantised detector agrees"):
        sedadapt.export(STORED / "model", out=tmp_path / "out", quantize=True, check=wav)
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="go together"):
        sedadapt.export(STORED / "model", out=tmp_path / "out", quantize=True)


def test_a_network_that_wrongly_claims_to_stream_is_refused(tmp_path):
    with pytest.raises(ExportError, match="differs from Keras"):
        sedadapt.export(tiny(look_ahead_frames=0), out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_overlapping_windows_line_up_with_the_whole_clip(audio):
    detector = tiny()
    streamed, whole = stream_scores(keras_engine(detector), [audio]), detector.whole_clip(audio[None])["scores"][0]
    np.testing.assert_allclose(streamed[2:], whole[2:], atol=1e-4)  # At the very start, the two pad differently.


def test_a_two_way_paper_network_exports(tmp_path, wav):
    result = sedadapt.export(Detector.build(replace(ACRNN, sequence_frames=32), ["a"]), out=tmp_path / "out")
    (event,) = sedadapt.detect(result.tflite, wav, thresholds={"a": 0}).labels["a.wav"]
    assert (event.onset_seconds, event.offset_seconds) == (0, pytest.approx(96132 / 16000, abs=1e-4))


def test_format_version_1_still_opens(wav):
    keras, lite = (sedadapt.frame_scores(STORED / name, wav)["a.wav"] for name in ("model", "detector.tflite"))
    assert keras.classes == lite.classes == ("low", "high")
    assert np.ptp(lite.scores) > 0.5
    np.testing.assert_allclose(keras.scores, lite.scores, atol=1e-4)


def test_the_command_is_quiet_and_a_full_disk_leaves_nothing(tmp_path):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = [sys.executable, "-m", "sedadapt", "export", STORED / "model", "--out", tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=fill)
    progress, error = result.stderr.splitlines()
    assert (result.returncode, progress) == (1, "Exporting ...")
    assert error.endswith("File too large")
    assert not list(tmp_path.iterdir())
