import json
import shutil

import pytest
from typer.testing import CliRunner

import sedadapt
from sedadapt.cli import app
from sedadapt.errors import InputError
from sedadapt.workflows.inputs import engine_of
from sedadapt.workflows.run_folder import RESULTS, RunRecord, original_model, place_of, replace_results


@pytest.fixture(scope="module")
def site(tone_domain):
    """It has a whistle near the pitch of ``high`` that is no event."""
    return lambda seed: tone_domain("site", seed=seed, files=8, noise=0.003, gap=(2, 6), tones=TONES)


TONES = {"low": 500, "high": 2200, "whistle": 1900}


def answer(model, audio, truth, count):
    with sedadapt.review_round(model, audio) as review:
        while (asked := review.question) and len(review.new_answers) < count:
            events = (each for each in truth.labels[asked.recording] if each.label == asked.label)
            heard = any(
                e.onset_seconds < asked.offset_seconds and asked.onset_seconds < e.offset_seconds for e in events
            )
            review.answer("yes" if heard else "no")


def detections_of(detector, domain, label, heard):
    """How many of the ``heard`` tones a detection of ``label`` covers the middle of."""
    found = sedadapt.detect(detector, domain.unlabelled()).labels
    return sum(
        any(
            f.label == label and f.onset_seconds < (e.onset_seconds + e.offset_seconds) / 2 < f.offset_seconds
            for f in found[name]
        )
        for name, events in domain.labels.items()
        for e in events
        if e.label == heard
    )


@pytest.fixture(scope="module")
def answered(tmp_path_factory, tone_detector, tone_data, site, write_folder):
    folder = tmp_path_factory.mktemp("learn")
    source, target = write_folder(tone_data["source"], folder / "source"), write_folder(site(3), folder / "site")
    sedadapt.save_detector(tone_detector, (run := folder / "run") / "model")
    RunRecord(source=place_of(source), target=place_of(target), report_audio=False).write(run)
    answer(run / "model", target, site(3), 60)  # Exporting first would only take longer.
    (run / "model/review").rename(run / "review")
    (run / "detector.tflite").write_text("old")
    return run


@pytest.fixture
def run(answered, tmp_path):
    return shutil.copytree(answered, tmp_path / "run")


def test_answers_remove_false_alarms_and_nothing_is_lost(run, site):
    before = [(run / name).read_bytes() for name in ("detector.tflite", "review/answers.jsonl")]
    (run / "notes.txt").write_text("mine")
    moved = shutil.copytree(RunRecord.read(run).target, run.parent / "moved")
    done = CliRunner().invoke(app, ["learn", str(run), "--target", str(moved)], catch_exceptions=False)
    assert RunRecord.read(run).target == str(moved)
    assert "The answers taught the network" in done.output
    old, test = engine_of(run / "earlier/0/model"), site(4)
    assert detections_of(run, test, "high", "whistle") < detections_of(old, test, "high", "whistle") / 2
    for label in ("high", "low"):
        assert detections_of(run, test, label, label) >= 0.9 * detections_of(old, test, label, label)
    assert [(run / name).read_bytes() for name in ("earlier/0/detector.tflite", "review/answers.jsonl")] == before
    assert {each.name for each in run.iterdir()} == {*RESULTS, "earlier", "notes.txt", "review", "run.json"}
    page = (run / "report.html").read_text()
    assert "Your answers have been applied" in page and "<audio" not in page


def test_every_round_starts_from_the_original_and_keeps_what_it_replaces(tmp_path):
    def results(folder, text):
        for name in ("model", "saved_model"):
            (folder / name).mkdir(parents=True)
        for name in ("model/a", "saved_model/a", "report.html", "detector.tflite"):
            (folder / name).write_text(text)
        return folder

    run = results(tmp_path / "run", "0")
    for number in "12":
        replace_results(run, results(tmp_path / number / "new", number))
    assert [(run / each / "detector.tflite").read_text() for each in ("earlier/0", "earlier/1", ".")] == list("012")
    assert [(model / "a").read_text() for model in (original_model(run), run / "model")] == list("02")


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (None, "no run.json; give --source and --target"),
        ({"source": None}, "in memory; give --source$"),
        ({"target": "/moved/away"}, "away: no such file or folder; say where the target is now with --target"),
        ({"seed": "x"}, "run.json: is damaged"),
    ],
)
def test_audio_that_cannot_be_found_is_asked_for(run, record, message):
    stored = json.loads((path := run / "run.json").read_text())
    path.write_text(json.dumps(stored | record)) if record else path.unlink()
    with pytest.raises(InputError, match=message):
        sedadapt.learn(run)
    assert not (run / "earlier").exists()


def test_a_folder_with_no_answers_or_no_model_is_refused(run):
    shutil.rmtree(run / "review")
    with pytest.raises(InputError, match="no answers yet; give some with: sedadapt review"):
        sedadapt.learn(run / "detector.tflite")
    with pytest.raises(InputError, match="a folder that run wrote"):
        sedadapt.learn(run.parent)


def test_data_in_memory_has_no_place_even_if_a_folder_has_its_name(tone_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "source").mkdir()
    assert [place_of(tone_data["source"]), place_of("source")] == [None, str(tmp_path / "source")]
