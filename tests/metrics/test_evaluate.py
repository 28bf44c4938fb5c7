import json
import re
import shlex
import shutil

import pytest
from typer.testing import CliRunner

import sedadapt
from sedadapt.cli import app
from sedadapt.errors import InputError, OutputError
from sedadapt.events import Event


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.fixture
def site(tmp_path, folder, tflite, monkeypatch):
    """Labelled recordings, and what is detected in them with a threshold that nothing passes."""
    truth = {f"{index:02}.wav": [Event(1 + index / 10, 2.6, "low")] for index in range(12)}
    sedadapt.write_labels(folder / "labels.tsv", truth)
    monkeypatch.chdir(tmp_path)
    sedadapt.detect(tflite, folder, out="deaf.tsv", scores="scores", thresholds={"low": 1})


def test_the_printed_thresholds_give_the_promised_figures(site, tflite, tmp_path):
    arguments = ["evaluate", "audio", "deaf.tsv", "--scores", "scores", "--segment", 0.1]
    text = command(*arguments, "--plot", "curve.svg")
    assert re.search(r"low +0 of 12 +0 +0\.0 ", text)
    assert "best F1, at" in (tmp_path / "curve.svg").read_text()
    (options,) = re.findall(r"--threshold .*", text)
    command("detect", tflite, "audio", "--out", "tuned.tsv", *shlex.split(options))
    figures = json.loads(command(*arguments, "--json"))
    tuned = sedadapt.evaluate("audio", "tuned.tsv", segment_seconds=0.1)
    assert tuned.segment.per_class["low"].f1 == pytest.approx(figures["best_thresholds"]["low"]["f1"])
    assert tuned.found["low"].found == 12
    assert figures["psds_floor"][0] == 0 < figures["psds"][0]


def test_a_class_name_stays_one_word_of_the_options(site, tmp_path):
    name = "it's $(low)"
    for path in tmp_path / "audio/labels.tsv", *(tmp_path / "scores").iterdir():
        path.write_text(path.read_text().replace("low", name))
    (options,) = re.findall(r"--threshold .*", command("evaluate", "audio", "deaf.tsv", "--scores", "scores"))
    assert [word.partition("=")[0] for word in shlex.split(options)] == ["--threshold", name]


def test_two_recordings_get_no_interval_and_are_told_why(tmp_path):
    sedadapt.write_labels(tmp_path / "a.tsv", {name: [Event(0, 20, "dog")] for name in "ab"})
    sedadapt.write_labels(tmp_path / "b.tsv", {name: [Event(0, 21, "dog")] for name in "ab"})
    text = command("evaluate", tmp_path / "a.tsv", tmp_path / "b.tsv")
    assert not re.search(r"\d to \d", text)
    assert "An interval needs at least 5 recordings" in text


def test_a_plot_that_cannot_be_made_is_refused_first(site):
    shutil.copy("deaf.tsv", "taken.png")
    with pytest.raises(InputError, match="needs --scores"):
        sedadapt.evaluate("audio", "deaf.tsv", plot="a.png")
    with pytest.raises(InputError, match=r"ending in \.png"):
        sedadapt.evaluate("audio", "deaf.tsv", scores="missing", plot="a.doc")
    with pytest.raises(OutputError, match="already exists"):
        sedadapt.evaluate("audio", "deaf.tsv", scores="missing", plot="taken.png")
