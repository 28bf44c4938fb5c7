import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import sedadapt
from sedadapt.cli import app
from sedadapt.data.domain import Domain
from sedadapt.data.memory import memory_recording
from sedadapt.errors import InputError, OutputError, SedadaptError


@pytest.fixture
def folders(tone_data, write_folder, tmp_path):
    return {name: write_folder(tone_data[name], tmp_path / name) for name in ("source", "target")}


def command(*arguments, cwd):
    return subprocess.run([sys.executable, "-m", "sedadapt", *arguments], cwd=cwd, capture_output=True, text=True)


def test_run_detect_and_evaluate_from_the_command_line(folders, tmp_path):
    options = ["--steps", "120", "--adapt-steps", "140", "--sample-rate", "8000", "--no-report-audio"]
    run = command("run", "--source", "source", "--target", "target", "--out", "out", *options, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    said = [line for line in run.stderr.splitlines() if not line.endswith(" ...")]
    assert all("source: read " in line or line.startswith("using compact: ") for line in said), run.stderr
    assert "Kept " in run.stdout
    assert {path.name for path in tmp_path.glob("out*/*")} == {
        "model",
        "saved_model",
        "detector.tflite",
        "report.html",
        "run.json",
    }
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "sedadapt detect out/detector.tflite target " in report and "data:audio" not in report
    assert command("detect", "out/detector.tflite", "target", "--out", "found.tsv", cwd=tmp_path).returncode == 0
    scores = json.loads(command("evaluate", "target/labels.tsv", "found.tsv", "--json", cwd=tmp_path).stdout)
    assert scores["segment"]["f1"] > 0.8


@pytest.mark.parametrize("name", ["acrnn", "voice"])
def test_the_papers_networks_train_adapt_export_and_detect(name, tone_domain, tmp_path):
    arch = replace(sedadapt.architecture(name, sample_rate=8000, frame_rate=10), sequence_frames=16)
    source, target = tone_domain("source", seed=0, files=2), tone_domain("target", seed=1, files=1, noise=0.03)
    trained = sedadapt.train(source, arch=arch, steps=1, out=tmp_path / "trained")
    adapted = sedadapt.adapt(tmp_path / "trained", source=source, target=target, method="adversarial", steps=1)
    assert not np.array_equal(adapted.mapping.get_weights()[0], trained.mapping.get_weights()[0])
    exported = sedadapt.export(adapted, out=tmp_path / "exported")
    lite, keras = (sedadapt.frame_scores(model, target.unlabelled()) for model in (exported.tflite, adapted))
    np.testing.assert_allclose(lite["target0.wav"].scores, keras["target0.wav"].scores, atol=1e-3)


def empty(folder):
    for path in folder.iterdir():
        path.unlink()


FAULTS = {
    "nowhere": lambda source, target: {"target": target / "nowhere"},
    "target3.wav": lambda source, target: (target / "target3.wav").write_text("not audio") and None,
    "NaN": lambda source, target: soundfile.write(target / "target7.wav", np.full(800, np.nan), 8000, "FLOAT"),
    "source2.wav": lambda source, target: (source / "source2.wav").unlink(),
    "no audio": lambda source, target: empty(target),
}


@pytest.mark.parametrize("named", FAULTS)
def test_bad_input_is_one_line_before_training_and_leaves_nothing(named, folders, small_architecture, tmp_path):
    arguments, tasks = folders | (FAULTS[named](**folders) or {}), set()
    with pytest.raises(InputError, match=named) as caught:
        sedadapt.run(
            **arguments, out=tmp_path / "out", arch=small_architecture, progress=lambda task, *_: tasks.add(task)
        )
    assert "\n" not in str(caught.value)
    assert "Training" not in tasks
    assert not list(tmp_path.glob("out*"))


def test_an_existing_folder_is_left_alone(folders):
    before = sorted(folders["target"].iterdir())
    with pytest.raises(OutputError, match="already exists"):
        sedadapt.run(**folders, out=folders["target"])
    assert sorted(folders["target"].iterdir()) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train sorce --out out", "sorce: no such"),
        ("train source --validation bad --out out", "line 1"),
        ("run --source source --target tagret --out out", "tagret: no such"),
        ("run --source source --target target --out target", "already exists"),
        ("demo --out target", "already exists"),
        ("adapt modle --source source --target target --out out", "modle: no such"),
        ("adapt done --source source --target target --out out", "try done/model"),
        ("adapt done/model --source source --target bad --target-labels bad --out out", "line 1"),
        ("benchmark source tagret --out out", "tagret: no such"),
    ],
)
def test_commands_refuse_bad_paths_before_tensorflow_loads(folders, tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sedadapt, "_HOMES", {})
    shutil.copytree(Path(__file__).parents[1] / "runtime/stored/model", "done/model")
    shutil.copytree("target", "bad")
    Path("bad/labels.tsv").write_text("target0.wav\t2\t1\tlow\n")
    with pytest.raises(SedadaptError, match=message):
        CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_help_and_import_need_no_tensorflow():
    program = (
        "import sys, sedadapt.cli; assert 'numpy' not in sys.modules;"
        "import sedadapt.benchmarking.splits, sedadapt.formats.model_folder;"
        "assert 'tensorflow' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_audio_as_narrow_as_the_target_is_not_warned_of(tone_detector, tone_data, tones, caplog, tmp_path):
    def heard_at(rate):
        return memory_recording(f"{rate}.wav", tones(3, (1, 2, "low"), rate=rate), rate)

    target = Domain("target", (heard_at(4000),))
    adapted = sedadapt.adapt(tone_detector, **tone_data | {"target": target}, method="match")
    for model, warned in (
        (tone_detector, ["2000", "4000"]),
        (sedadapt.export(adapted, out=tmp_path / "e").tflite, ["2000"]),
    ):
        caplog.clear()
        for rate in 2000, 4000:
            (path := tmp_path / str(len(warned)) / f"{rate}.wav").parent.mkdir(exist_ok=True)
            soundfile.write(path, heard_at(rate).read(rate), rate)
            sedadapt.detect(model, path)
        assert re.findall(r"(\d+)\.wav: holds nothing above", caplog.text) == warned
