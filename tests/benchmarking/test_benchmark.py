import csv
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np
import pytest
import soundfile

import sedadapt
from sedadapt.benchmarking.cache import cell, key_of
from sedadapt.benchmarking.splits import Readers, chosen_pairs, named_splits
from sedadapt.benchmarking.tables import Benchmark, Trial
from sedadapt.errors import InputError, OutputError
from sedadapt.events import Mark
from sedadapt.training import fingerprint
from sedadapt.workflows.inputs import labelled, unlabelled
from tests.builders import miniatures

workflow = import_module("sedadapt.workflows.benchmark")
READERS = Readers(labelled, unlabelled)
CLASSES, SECONDS = ["=owl|x", "wren"], 4
SMALL = {"arch": "tiny", "steps": 2, "seeds": [0]}


@dataclass(frozen=True)
class Deaf:
    """A method that harms: it never reports the classes listed."""

    columns: tuple = (0, 1)
    steps: int = 5
    name = "deaf"

    def __call__(self, detector, problem, job):
        adapted = detector.copy()
        bias = adapted.classifier.layers[-1].bias
        bias.assign(np.where(np.isin([0, 1], self.columns), -1e3, 1e3))
        return adapted


def rows_of(file):
    return list(csv.DictReader(file.read_text(encoding="utf-8").splitlines()))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for domain, noise in {"quiet": 0.001, "loud": 0.03}.items():
        for split in ("train", "validation", "test"):
            (folder := root / domain / split).mkdir(parents=True)
            soundfile.write(folder / "a.wav", miniatures.scene(domain + split, CLASSES, SECONDS, 16000, noise), 16000)
            events = miniatures.events_of(domain + split, CLASSES, SECONDS)
            (folder / "a.txt").write_text("".join("\t".join(map(str, event)) + "\n" for event in events))
    return root


@pytest.fixture(scope="module")
def options(data, tiny, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return {"domains": [data / "quiet", data / "loud"], "pairs": ["quiet:loud"], "cache": cache, **SMALL}


@pytest.fixture(scope="module")
def result(options, tmp_path_factory):
    return sedadapt.benchmark(**options, methods=[Deaf()], out=tmp_path_factory.mktemp("out"))


@pytest.fixture
def made(monkeypatch):
    """The calls that trained or adapted."""
    calls = []
    for name in ("train", "adapt"):
        real = getattr(workflow, name)
        monkeypatch.setattr(workflow, name, lambda *a, name=name, real=real, **k: calls.append(name) or real(*a, **k))
    return calls


def roll(events, step_ms):
    active = np.zeros((SECONDS * 1000 // step_ms, len(CLASSES)), bool)
    for onset, offset, label in events:
        active[round(onset * 1000) // step_ms : -(-round(offset * 1000) // step_ms), CLASSES.index(label)] = True
    return active


@pytest.mark.parametrize(("side", "domain"), [("source", "quiet"), ("target", "loud")])
def test_figures_match_a_count_of_segments(result, data, side, domain):
    truth = miniatures.events_of(f"{domain}test", CLASSES, SECONDS)
    trials = {trial.model: trial for trial in result.trials}
    (detected,) = sedadapt.detect(trials["unadapted"].cell.folder, data / domain / "test").labels.values()
    for model, found in {
        "always-on": [(0, SECONDS, label) for label in CLASSES],
        "unadapted": [(e.onset_seconds, e.offset_seconds, e.label) for e in detected],
        "deaf": [],
    }.items():
        figures = trials[model].figures[side]
        true, guess = roll(truth, 100), roll(found, 100)
        f1 = 2 * (true & guess).sum(0) / (true.sum(0) + guess.sum(0))
        assert [figures[label]["f1_100ms"] for label in ("", *CLASSES)] == pytest.approx([f1.mean(), *f1])
        true, guess = roll(truth, 1000), roll(found, 1000)
        assert figures[""]["f1_1s"] == pytest.approx(2 * (true & guess).sum() / (true.sum() + guess.sum()))
        errors = np.maximum((true & ~guess).sum(1), (guess & ~true).sum(1)).sum()
        assert figures[""]["error_rate_1s"] == pytest.approx(errors / true.sum())


def test_target_trained_has_the_steps_of_the_method_and_not_its_harm(result):
    _, unadapted, adapted, oracle = result.trials
    assert [trial.steps for trial in result.trials] == [0, 2, 7, 7]
    assert (oracle.model, oracle.cell.kept, adapted.cell.kept) == ("target-trained", "unadapted", "deaf")
    assert oracle.cell.folder != unadapted.cell.folder
    assert oracle.figures["target"][""]["f1_100ms"] > 0


def test_files_hold_settings_and_versions_and_names_stay_text(result):
    settings = {row["setting"]: row["value"] for row in rows_of(result.folder / "settings.csv")}
    assert settings["method deaf"] == "Deaf(columns=(0, 1), steps=5)"
    assert "tensorflow 2." in settings["versions"]
    assert "train+validation: 2 recordings" in settings["loud adaptation"]
    for name in ("results.csv", "trials.csv"):
        assert {row["class"] for row in rows_of(result.folder / name)} == {"", "'=owl|x", "wren"}
    page = (result.folder / "results.md").read_text(encoding="utf-8")
    assert r"| =owl\|x |" in page
    assert settings["versions"] in page


def test_an_interrupted_run_resumes_and_makes_only_what_is_new(result, options, made, monkeypatch, tmp_path):
    options = options | {"methods": {"deaf": Deaf(), "half": Deaf((0,))}, "out": tmp_path}

    def interrupt(task, done, total):
        if task.startswith("Reading"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sedadapt.benchmark(**options, progress=interrupt)
    first = sedadapt.benchmark(**options)
    assert made == ["adapt", "adapt"]
    assert [trial for trial in first.trials if trial.model != "half"] == list(result.trials)
    assert first.values("quiet", "loud", "half", label="wren") == first.values(
        "quiet", "loud", "always-on", label="wren"
    )
    monkeypatch.setattr(workflow, "detect", None)
    assert sedadapt.benchmark(**options) == first
    assert len(made) == 2


def test_the_targets_labels_are_not_needed_or_used(result, options, data, made, tmp_path):
    shutil.copytree(data / "loud", tmp_path / "loud")
    for split in ("train", "validation"):
        (tmp_path / "loud" / split / "a.txt").write_text("5\t1\tbroken\n")
    options = options | {"domains": [data / "quiet", tmp_path / "loud"], "target_trained": False}
    assert sedadapt.benchmark(**options, methods=[Deaf()], out=tmp_path / "out").trials == result.trials[:3]
    assert not made


def test_a_cell_that_two_want_at_once_is_made_once(result, tmp_path):
    detector, calls, together = sedadapt.load_detector(result.trials[1].cell.folder), [], threading.Barrier(2)

    def want(_):
        together.wait()
        return cell(tmp_path, "inputs", lambda: calls.append(1) or detector)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(want, range(2))
    assert first == second
    assert calls == [1]


def test_keys_follow_data_and_settings(data, tiny):
    class Plain:
        def __init__(self, rate):
            self.rate = rate

    def mapping(size):
        return lambda bands: size

    def variants():
        quiet, loud = (each.train for each in named_splits([data / "quiet", data / "loud"], {}, READERS).values())
        networks = [replace(tiny, mapping=mapping(size)) for size in (1, 2)]
        relabelled = replace(quiet, labels=loud.labels)
        marked = [replace(quiet, marks={"train/a.wav": [Mark(0, end)]}) for end in (1, 2)]
        return [quiet, loud, relabelled, *marked, Plain(1), Plain(2), Deaf(), Deaf(steps=6), tiny, *networks]

    first, second = variants(), variants()
    assert list(map(key_of, first)) == list(map(key_of, second))
    assert len(set(map(key_of, first))) == len(first)


def test_an_edit_to_sedadapt_makes_models_anew(result, tmp_path, monkeypatch):
    detector, calls = sedadapt.load_detector(result.trials[1].cell.folder), []
    (source := tmp_path / "package/training/loop.py").parent.mkdir(parents=True)
    for code in ("rate = 1", "rate = 1", "rate = 2"):
        source.write_text(code)
        monkeypatch.setattr(fingerprint, "_OWN_CODE", fingerprint.source_digest(tmp_path / "package"))
        cell(tmp_path, "inputs", lambda code=code: calls.append(code) or detector)
    assert calls == ["rate = 1", "rate = 2"]


def test_mean_and_deviation_are_over_seeds(tmp_path):
    def trial(target, seed, f1):
        figures = {"": {"f1_100ms": f1, "f1_1s": 0, "error_rate_1s": 0}}
        return Trial("a", target, "m", seed, {"source": figures, "target": figures})

    scores = {"b": [0.2, 0.4, 0.6], "c": [0.6, 0.6, 0.6]}
    result = Benchmark(tuple(trial(t, *each) for t in scores for each in enumerate(scores[t])), {}, tmp_path)
    cells = [line.split("|")[2].strip() for line in result.table().splitlines()[2:]]
    assert cells == ["0.400 ± 0.200", "0.600 ± 0.000", "0.500 ± 0.100"]
    result.write()
    row = rows_of(tmp_path / "results.csv")[0]
    assert (row["seeds"], row["f1_100ms_mean"], row["f1_100ms_deviation"]) == ("3", "0.4", "0.2")


def test_scored_audio_is_not_adapted_on_unless_asked(tmp_path):
    (tmp_path / "unlabelled").mkdir()

    def adapted_on(place, **splits):
        return named_splits({"d": place}, splits, READERS)["d"].split("adaptation")

    assert adapted_on(tmp_path) == "unlabelled"
    assert adapted_on("tfds:voice/clean") == "train+validation"
    assert adapted_on(tmp_path, test="validation") == adapted_on("tfds:voice/clean", test="validation") == "train"
    assert adapted_on(tmp_path, **{"d.adaptation": "test", "adaptation": "train"}) == "test"


def test_names_and_default_pairs(data):
    domains = named_splits([f"{data}/quiet/", f"x={data}/loud", "tfds:voice/clean"], {}, READERS)
    pairs = [f"{source.name}:{target.name}" for source, target in chosen_pairs(domains, [])]
    assert pairs == ["quiet:x", "quiet:clean", "x:quiet", "x:clean", "clean:quiet", "clean:x"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pairs": ["quiet:lout"]}, "among quiet, loud"),
        ({"domains": ["nowhere"]}, "nowhere: no such folder"),
        ({"domains": ["tfds:voice/clean:train"]}, "no split"),
        ({"domains": ["tfds:a/clean", "tfds:b/clean"]}, "both called clean"),
        ({"domains": ["tfds:voice/clean"], "pairs": []}, "two domains"),
        ({"splits": {"lout.test": "test"}}, "got 'lout.test'"),
        ({"splits": {"loud.test": "eval"}}, "sub-folder 'eval'"),
        ({"splits": {"test": "train"}}, "both trained on and scored"),
        ({"methods": ["match", "match"]}, "two columns"),
        ({"seeds": [0, -1]}, "seed"),
        ({"steps": 0}, "steps"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(options, made, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        sedadapt.benchmark(**options | change, out=tmp_path / "out")
    assert not made
    assert not any(tmp_path.iterdir())


def test_a_folder_of_other_things_is_left_alone(options, tmp_path):
    (tmp_path / "results.md").write_text("mine")
    with pytest.raises(OutputError, match="not a benchmark's"):
        sedadapt.benchmark(**options, out=tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
