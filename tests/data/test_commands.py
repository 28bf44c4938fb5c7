import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import sedadapt
from sedadapt.cli import app
from sedadapt.data.folders import labelled_folder
from sedadapt.errors import InputError, OutputError
from sedadapt.events import Event, Timing
from sedadapt.formats import score_files, score_writer

HEADER = "filename\tonset\toffset\tevent_label\n"
TRUTH = HEADER + "x/a.wav\t1\t3\tdog\nx/a.wav\t5\t6\tcat\ny/a.wav\t\t\t\n"
FOUND = HEADER + "x\\a.wav\t1.1\t3\tDog\nx\\a.wav\t5\t6\tDog\n./y/a.wav\t0\t1\tcat\n"


@pytest.fixture
def site(folder):
    return folder("site/x/a.wav site/y/a.wav", {"site/labels.tsv": TRUTH, "found.tsv": FOUND, "apart.tsv": TRUTH})


def test_figures_worked_out_by_hand(site):
    result = sedadapt.evaluate(site / "site/labels.tsv", site / "found.tsv")
    assert (result.segment.micro.f1, result.segment.micro.error_rate) == pytest.approx((4 / 7, 2 / 3))
    assert (result.event.micro.f1, result.event.micro.substitutions) == pytest.approx((2 / 5, 1))
    assert result.fine_segment.class_mean_f1 == pytest.approx(38 / 49 / 2)
    assert result.segment.micro.always_on_f1 == pytest.approx(6 / 43)
    assert result.false_alarms.per_hour == pytest.approx(360)
    assert sedadapt.evaluate(site / "site", site / "found.tsv") == result
    assert sedadapt.evaluate(site / "apart.tsv", site / "found.tsv", audio=site / "site") == result
    assert sedadapt.evaluate(site / "apart.tsv", site / "found.tsv").false_alarms is None


def test_a_tfds_reference(site, monkeypatch):
    monkeypatch.setattr("sedadapt.workflows.evaluate.labelled", {"tfds:d/c:test": labelled_folder(site / "site")}.get)
    assert sedadapt.evaluate("tfds:d/c:test", site / "found.tsv") == sedadapt.evaluate(
        site / "site", site / "found.tsv"
    )


def test_unmatched_names_are_listed(folder):
    path = folder(texts={"r.tsv": TRUTH, "d.tsv": HEADER + "b.wav\t1\t2\tdog\nz/a.wav\t1\t2\tdog\n"})
    with pytest.raises(InputError, match=r"match no recording in .*r\.tsv: b\.wav, z/a\.wav"):
        sedadapt.evaluate(path / "r.tsv", path / "d.tsv")


@pytest.mark.parametrize("nothing", ["", HEADER])
def test_an_empty_file_is_valid_on_either_side(folder, nothing):
    path = folder(texts={"empty.tsv": nothing, "full.tsv": TRUTH})
    assert sedadapt.evaluate(path / "empty.tsv", path / "full.tsv").event.micro.insertions == 2
    assert sedadapt.evaluate(path / "full.tsv", path / "empty.tsv").event.micro.deletions == 2
    assert sedadapt.evaluate(path / "empty.tsv", path / "empty.tsv").event.micro.error_rate is None


def test_recordings_that_the_detections_leave_out_are_named(folder, caplog):
    path = folder(texts={"r.tsv": TRUTH, "d.tsv": HEADER + "y/a.wav\t\t\t\n"})
    assert sedadapt.evaluate(path / "r.tsv", path / "d.tsv").unlisted == ("x/a.wav",)
    assert "does not mention x/a.wav" in caplog.text


@pytest.fixture
def pair(folder):
    """Two files with the same event, of which only a .tsv names its recording."""

    def make(*names):
        path = folder(texts={name: "friday.wav\t" * name.endswith(".tsv") + "1\t2\tdog\n" for name in names})
        return [path / name for name in names]

    return make


@pytest.mark.parametrize(
    "names",
    [
        ("friday.txt", "d.tsv"),
        ("Label Track.txt", "d.tsv"),
        ("friday_truth.txt", "d.tsv"),
        ("r.tsv", "detections.txt"),
        ("friday_truth.txt", "friday-found.txt"),
        ("truth.txt", "friday.txt"),
    ],
)
def test_files_that_name_no_recording_are_paired(pair, names):
    assert sedadapt.evaluate(*pair(*names)).event.micro.f1 == 1


@pytest.mark.parametrize("names", [("monday.txt", "d.tsv"), ("r.tsv", "monday.txt"), ("monday.txt", "friday.txt")])
def test_one_recordings_labels_are_not_scored_against_anothers_detections(pair, names):
    with pytest.raises(InputError, match=r"monday.*--recording"):
        sedadapt.evaluate(*pair(*names))
    assert sedadapt.evaluate(*pair(*names), recording="friday.wav").event.micro.f1 == 1


@pytest.mark.parametrize("times", ["500\t501", "2\t2418"])
def test_detections_far_past_the_end_of_the_audio_are_refused(site, times):
    (site / "late.tsv").write_text(f"{HEADER}x/a.wav\t{times}\tdog\n")
    with pytest.raises(InputError, match=r"late\.tsv: x/a\.wav lasts 10\.0 s"):
        sedadapt.evaluate(site / "site", site / "late.tsv")


def test_psds_from_a_folder_of_scores(site):
    truth, timing = sedadapt.read_labels(site / "apart.tsv"), Timing(1000, 20)
    for name, file in score_files(truth).items():
        with score_writer(site / "scores" / file, ["dog", "cat"], timing) as append:
            append(timing.roll(truth[name], ["dog", "cat"], 500).astype(np.float32))
    assert sedadapt.evaluate(site / "apart.tsv", site / "found.tsv", scores=site / "scores").psds == (1, 1)
    (site / "scores/y/a.tsv").unlink()
    with pytest.raises(InputError, match=r"no file of frame scores: y/a\.wav"):
        sedadapt.evaluate(site / "apart.tsv", site / "found.tsv", scores=site / "scores")


@pytest.mark.parametrize("name", ["o.tsv", "o.jsonl", "o.txt", "o.selections.txt"])
def test_every_format_scores_the_same_and_converts_back(site, name):
    sedadapt.convert(site / "found.tsv", out=site / name, audio=site / "site")
    assert sedadapt.evaluate(site / "site", site / name) == sedadapt.evaluate(site / "site", site / "found.tsv")
    back = sedadapt.convert(site / name, out=site / "back.tsv", audio=site / "site")
    assert back.labels == {"x/a.wav": [Event(1.1, 3, "Dog"), Event(5, 6, "Dog")], "y/a.wav": [Event(0, 1, "cat")]}


def test_convert_names_recordings_after_their_audio_and_drops_another_machines_folders(folder):
    raven = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin Path\tSpecies\n1\t1\t2\tC:\\me\\b.wav\towl\n"
    path = folder("a.wav", {"a.txt": "1\t3\tdog\n2\t4\tdog\n", "t.txt": raven})
    assert sedadapt.convert(path / "a.txt", out=path / "1.tsv").labels == {
        "a.wav": [Event(1, 3, "dog"), Event(2, 4, "dog")]
    }
    assert list(sedadapt.convert(path / "t.txt", out=path / "2.tsv").labels) == ["b.wav"]
    with pytest.raises(OutputError):
        sedadapt.convert(path / "t.txt", out=path / "2.tsv")
    with pytest.raises(InputError, match="--format"):
        sedadapt.convert(path / "t.txt", out=path / "2.xlsx")


def test_the_command_prints_settings_beside_the_figures(site):
    arguments = ["evaluate", str(site / "site"), str(site / "found.tsv")]
    text = CliRunner().invoke(app, arguments).stdout
    assert "0.571 (0.140)" in text
    assert "offset within max(0.2 s, 20% of the reference's length)" in text
    figures = json.loads(CliRunner().invoke(app, [*arguments, "--json", "--segment", "10"]).stdout)
    assert (figures["segment"]["f1"], figures["event"]["error_rate"]) == (0.5, 1)
    assert figures["settings"]["segment_seconds"] == 10
    assert figures["settings"]["version"]


def test_neither_command_imports_tensorflow(site):
    code = (
        "import sys, sedadapt.cli; sedadapt.evaluate('site', 'found.tsv'); sedadapt.convert('found.tsv', out='o.tsv');"
        "print(sorted({'tensorflow', 'keras'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=site, text=True) == "[]\n"


@pytest.mark.parametrize(
    "command",
    [
        "convert site/labels.csv --out o.tsv",
        "evaluate site site/labels.csv",
        "mix site --out o",
        "train site --out o",
        "run --source site --target site --out o",
        "adapt model --source site --target site --out o",
    ],
)
def test_every_command_that_reads_labels_takes_the_same_options(folder, monkeypatch, caplog, command):
    path = folder(
        "site/a.wav", {"site/labels.csv": "x,y,z\na,1,2000\n", "model/detector.json": "", "model/detector.keras": ""}
    )
    monkeypatch.chdir(path)
    options = "--file-column x --start-column y --end-column z --label-column none --class owl"
    with caplog.at_level("INFO", "sedadapt"):
        CliRunner().invoke(app, f"{command} {options}")
    assert "read 'x' as file, 'y' as start, 'z' as end; classes: owl (1)" in caplog.text


def test_convert_prints_for_a_dash_and_refuses_a_folder(site, monkeypatch):
    monkeypatch.chdir(site)
    assert CliRunner().invoke(app, "convert apart.tsv --out - --format csv").stdout.startswith("filename,onset,")
    assert not (site / "-").exists()
    with pytest.raises(OutputError, match="is a folder"):
        sedadapt.convert("apart.tsv", out=".")


@pytest.mark.parametrize("out", [".", "-"])
@pytest.mark.parametrize(
    "command",
    ["mix site", "train site", "run --source site --target site", "demo", "review d.tflite site"],
)
def test_a_folder_is_never_written_as_a_dot_or_a_dash(site, monkeypatch, command, out):
    monkeypatch.chdir(site)
    assert isinstance(CliRunner().invoke(app, f"{command} --out {out}").exception, OutputError)
    assert not (site / "-").exists()


def test_detect_refuses_a_dot(site):
    with pytest.raises(OutputError, match="is a folder"):
        sedadapt.detect("d.tflite", site / "site", out=".")
