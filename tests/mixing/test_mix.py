import json
import subprocess
import sys

import numpy as np
import pytest

import sedadapt
from sedadapt.errors import InputError, OutputError
from sedadapt.mixing.synthetic import synthetic_domain
from sedadapt.workflows.inputs import labelled, unlabelled
from sedadapt.workflows.source_split import split_source


def content(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_mix_writes_three_splits_of_each_category(tmp_path, clip_folder, wav, pitches):
    wav(tmp_path / "noise/street/a.wav", np.random.default_rng(0).normal(0, 0.1, 400_000), 16000)
    options = {"backgrounds": tmp_path / "noise", "minutes": 2.5, "seconds": 10}
    result = sedadapt.mix(clip_folder, out=tmp_path / "a", **options)
    assert [(each.category, each.split, each.minutes) for each in result.splits] == [
        (category, *split)
        for category in ("clean", "street")
        for split in [("train", 1.5), ("validation", 0.5), ("test", 0.5)]
    ]
    heard = [pitches(labelled(each.folder)) for each in result.splits]
    assert heard[:3] == heard[3:] and list(map(len, heard[:3])) == [6, 2, 2] and len(set.union(*heard)) == 10
    listed = json.loads((tmp_path / "a/mix.json").read_text())["clips"]["test"]
    assert {int(name.split("/")[1].split("_")[0]) for name in listed} == heard[2]
    events = [event for own in labelled(result.splits[0].folder).labels.values() for event in own]
    assert [event.offset_seconds - event.onset_seconds for event in events] == pytest.approx(
        [0.5] * len(events), abs=0.002
    )
    sedadapt.mix(clip_folder, out=tmp_path / "b", **options)
    sedadapt.mix(clip_folder, out=tmp_path / "c", seed=1, **options)
    assert content(tmp_path / "a") == content(tmp_path / "b") != content(tmp_path / "c")
    with pytest.raises(OutputError, match="already exists"):
        sedadapt.mix(clip_folder, out=tmp_path / "a")


def test_the_command_needs_no_tensorflow(tmp_path, clip_folder, wav):
    code = "import sys; sys.modules['tensorflow'] = None; from sedadapt.cli import main; main()"
    options = ["--minutes", "1", "--gap", "8", "9", "--device", wav(tmp_path / "mic.wav", [1.0, -1.0])]
    command = [sys.executable, "-c", code, "mix", clip_folder, "--out", tmp_path / "out", *options]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"{tmp_path}/out/filtered/test: 0.5 min, 3 high, 3 low" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 0}, "minutes"),
        ({"minutes": float("nan")}, "minutes"),
        ({"seconds": 1e9}, "seconds"),
        ({"gap_seconds": (5, 1)}, "gaps"),
        ({"snr_db": float("inf")}, "SNR"),
        ({"sample_rate": 0}, "sample rate"),
        ({"backgrounds": "absent"}, "absent: No such"),
        ({"backgrounds": "scenes"}, "'clean' is kept"),
        ({"backgrounds": "scenes/clean"}, "a.wav: is silent"),
        ({"room": "scenes/clean/a.wav"}, "found silence"),
    ],
)
def test_bad_settings_leave_nothing(tmp_path, clip_folder, wav, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    wav(tmp_path / "scenes/clean/a.wav", np.zeros(8000))
    with pytest.raises(InputError, match=message):
        sedadapt.mix(clip_folder, out="out", **{"minutes": 1} | options)
    assert not list(tmp_path.glob("out*"))


def test_a_clip_folder_is_data(clip_folder, wav, pitches):
    wav(clip_folder / "_background_noise_/a.wav", np.random.default_rng(0).normal(0, 0.1, 80000))
    training, validation, _ = split_source(clip_folder, seed=0)
    assert training.classes == validation.classes == labelled(str(clip_folder)).classes == ("high", "low")
    assert (len(pitches(training)), len(pitches(validation) - pitches(training))) == (8, 2)
    assert training.recordings[0].read(8000)[:8000].std() > 0
    assert len(unlabelled(clip_folder).recordings) == 21


def test_many_classes_do_not_pile_up_and_every_clip_is_used(tmp_path, wav):
    for index in range(60):
        wav(tmp_path / f"class{index % 30}/{index}.wav", np.sin(np.arange(8000 + 80 * index)))
    domain = labelled(tmp_path)
    lengths = [round(e.offset_seconds - e.onset_seconds, 2) for events in domain.labels.values() for e in events]
    assert len(set(lengths)) == 60 and sum(lengths) < 1.5 * domain.unlabelled().duration_seconds


def test_long_recordings_without_labels_are_not_taken_for_clips(tmp_path, wav):
    wav(tmp_path / "north/monday.wav", np.ones(60_000), 1000)
    with pytest.raises(InputError, match="too long to be clips"):
        labelled(tmp_path)


def test_a_folder_above_the_class_folders_is_not_a_class(clip_folder):
    with pytest.raises(InputError, match="clips/ is no class"):
        labelled(clip_folder.parent)


def test_subfolders_with_labels_are_not_classes(clip_folder):
    rows = (f"{path.relative_to(clip_folder)}\t0.3\t0.8\tbeep\n" for path in clip_folder.rglob("*.wav"))
    (clip_folder / "labels.tsv").write_text("".join(rows))
    training, validation, _ = split_source(clip_folder, seed=0)
    assert training.classes == ("beep",) and (len(training.recordings), len(validation.recordings)) == (16, 4)


def test_domains_pass_through():
    domain = synthetic_domain("studio", "train", minutes=0.25)
    assert split_source(domain, domain, seed=0)[:2] == (domain, domain)
    with pytest.raises(InputError, match="has no labels"):
        labelled(unlabelled(domain))


@pytest.fixture
def field_clips(tmp_path, wav):
    """Clips of 20 s of noise, each with one second of its class somewhere."""
    rng = np.random.default_rng(0)
    for label, step in [("low", 0.3), ("high", 1.5)]:
        for name in "abcde":
            samples = rng.normal(0, 0.02, 20 * 2000)
            samples[rng.integers(30_000) :][:2000] += 0.2 * np.sin(step * np.arange(2000))
            wav(tmp_path / f"clips/{label}/{label}{name}.wav", samples, 2000)
    return tmp_path / "clips"


def test_long_clips_are_mixed_as_tags(field_clips, tmp_path):
    sedadapt.mix(field_clips, out=tmp_path / "out", minutes=3)
    domain = labelled(tmp_path / "out/clean/train")
    tags = [mark for marks in domain.marks.values() for mark in marks]
    assert not any(domain.labels.values()) and domain.classes == ("high", "low")
    assert {(tag.tag, round(tag.end_seconds - tag.start_seconds)) for tag in tags} == {(True, 20)}


def test_long_clips_are_trained_on_as_they_are(field_clips):
    training, validation, _ = split_source(field_clips, seed=0)
    assert (training.examples(), validation.examples()) == ({"low": 4, "high": 4}, {"low": 1, "high": 1})
    assert {each.duration_seconds for each in training.recordings} == {20} and not any(training.labels.values())


def test_a_labelled_folder_gives_its_lone_events_as_clips(field_clips, tmp_path):
    rows = (
        f"{path.name},{row}\n"
        for path in field_clips.rglob("*.wav")
        for row in ("1,1.5,owl", "3,5,owl", "4,6,owl", "9,11,bat", "10,12,owl", "15,16,bat")
    )
    (field_clips / "survey.csv").write_text("file,von,bis,Art\n" + "".join(rows))
    options = sedadapt.LabelOptions(start_column="von", end_column="bis", label_column="Art")
    sedadapt.mix(field_clips, out=tmp_path / "out", minutes=3, label_options=options)
    events = [event for events in labelled(tmp_path / "out/clean/train").labels.values() for event in events]
    assert {(e.label, round(e.offset_seconds - e.onset_seconds, 2)) for e in events} == {
        ("owl", 0.5),
        ("owl", 3),
        ("bat", 1),
    }
