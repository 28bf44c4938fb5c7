"""Clip tags, soft labels and partly checked recordings, from the files to the scores."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import sedadapt
from sedadapt.cli import app
from sedadapt.data.folders import labelled_folder
from sedadapt.data.truth import truth_of
from sedadapt.errors import InputError
from sedadapt.events import Event, Mark, Timing
from sedadapt.formats import score_writer
from sedadapt.formats.annotations import Annotations
from sedadapt.formats.reading import read_annotations
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.metrics.unknown import Known

HEADER = "filename\tonset\toffset\tevent_label\n"
DOG, CAT = (Mark(label=label, tag=True) for label in ("dog", "cat"))
WEAK = "filename\tevent_labels\na.wav\tdog,cat\nb.wav\tdog\nc.wav\t\n"


@pytest.mark.parametrize(
    "table",
    [
        WEAK,
        "filename,label\na.wav,dog\na.wav,cat\nb.wav,dog\nc.wav,none\n",
        'fname,labels,mids,split\na,"dog,cat",/m/1,train\nb,dog,/m/2,val\nc,,,val\n',
        "filename,fold,target,category,esc10,src_file,take\na.wav,1,0,dog,True,10,A\na.wav,1,5,cat,False,10,A\n"
        "b.wav,2,0,dog,True,12,B\nc.wav,1,9,nocall,False,13,A\n",
        "file,dog,cat\na.wav,1,1\nb.wav,1,0\nc.wav,0,0\n",
        "a.wav\tdog,cat\nb.wav\tdog\nc.wav\tnone\n",
    ],
)
def test_tables_of_clip_tags(folder, table):
    domain = labelled_folder(folder("a.wav b.wav c.wav", {"labels.tsv": table}))
    assert (domain.marks, domain.classes) == ({"a.wav": [DOG, CAT], "b.wav": [DOG]}, ("cat", "dog"))
    assert domain.labels == {"a.wav": [], "b.wav": [], "c.wav": []}


def test_tags_are_scored_by_clip(folder):
    found = HEADER + "a.wav\t1\t2\tdog\na.wav\t4\t5\tdog\nb.wav\t0\t1\tdog\nc.wav\t1\t2\tcat\n"
    path = folder(texts={"weak.tsv": WEAK, "found.tsv": found})
    scores = sedadapt.evaluate(path / "weak.tsv", path / "found.tsv").clip
    assert (scores.per_class["dog"].f1, scores.per_class["cat"].f1) == (1, 0)
    assert (scores.micro.f1, scores.micro.always_on_f1) == pytest.approx((2 / 3, 2 / 3))
    assert sedadapt.evaluate(path / "weak.tsv", path / "weak.tsv").clip.micro.f1 == 1
    arguments = ["evaluate", str(path / "weak.tsv"), str(path / "found.tsv")]
    assert "2 of 3" in CliRunner().invoke(app, arguments).stdout
    assert json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["clip"]["recall"] == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="has clip tags, which cannot be scored"):
        sedadapt.evaluate(path / "found.tsv", path / "weak.tsv")


def test_a_soft_label_is_an_event_from_a_half_up(folder):
    path = folder("a.wav", {"a.txt": "0\t1\tdog\t0.02\n1\t2\tdog\t0.93\n", ".d.tsv": HEADER + "a\t1\t2\tdog\n"})
    domain = labelled_folder(path)
    assert (domain.labels, domain.marks) == (
        {"a.wav": [Event(1, 2, "dog", 0.93)]},
        {"a.wav": [Mark(0, 1, "dog", 0.02)]},
    )
    assert sedadapt.evaluate(path / "a.txt", path / ".d.tsv").segment.micro.f1 == 1
    assert len(labelled_folder(path, LabelOptions(min_confidence=0)).labels["a.wav"]) == 2


@pytest.mark.parametrize(
    ("rows", "checked", "known"),
    [
        ("", None, "0010000000"),
        ("", "0-4,8-9", "0010????0?"),
        ("", "to-last", "001???????"),
        ("", "events", "??1???????"),
        ("1\t5\tChecked\n", None, "?0100?????"),
        ("1\t5\tchecked\n4\t6\t\n", "0-9", "?010??????"),
        ("4\t6\t?\n", None, "0010??0000"),
    ],
)
def test_what_was_not_checked_is_unknown_and_convert_keeps_that(folder, rows, checked, known):
    path, options = folder("a.wav", {"a.txt": "2\t3\tdog\n" + rows}), LabelOptions(checked=checked)
    domain = labelled_folder(path, options)
    targets = Timing(1, 1).targets(domain.labels["a.wav"], domain.marks.get("a.wav", []), ["dog"], 10)
    assert "".join("?" if np.isnan(value) else str(int(value)) for value in targets[:, 0]) == known
    for name in ("o.tsv", "o.txt", "o.jsonl", "o.selections.txt"):
        sedadapt.convert(path / "a.txt", out=path / name, label_options=options)
        assert list(read_annotations(path / name).marks.values()) == list(domain.marks.values())


def test_unchecked_stretches_are_not_scored(folder):
    found = HEADER + "a.wav\t1\t2\tdog\na.wav\t4\t7\tdog\na.wav\t8\t9\tdog\n"
    path = folder("site/a.wav", {"site/a.txt": "1\t2\tdog\n0\t5\tchecked\n", "found.tsv": found})
    with score_writer(path / "scores/a.tsv", ["dog"], Timing(1, 1)) as append:
        append(np.array([[0, 0.6, 0, 0, 0, 0, 0, 0, 0.9, 0]]).T)
    result = sedadapt.evaluate(path / "site", path / "found.tsv", scores=path / "scores")
    assert (result.segment.micro.hits, result.segment.micro.insertions, result.event.micro.insertions) == (1, 1, 1)
    assert (result.segment.micro.always_on_f1, result.false_alarms.per_hour) == pytest.approx((1 / 3, 720))
    assert (result.known_seconds, result.psds, result.best_thresholds["dog"].f1) == (5, (1, 1), 1)


stretches = st.tuples(st.integers(0, 9), st.integers(1, 5)).map(lambda pair: (pair[0], sum(pair)))
marks = st.builds(
    lambda span, label, value: Mark(*span, label, value),
    *(stretches, st.sampled_from([None, "dog", "cat"]), st.sampled_from([None, 0])),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(stretches, max_size=2), st.lists(marks, max_size=4))
def test_scoring_and_training_agree_on_what_is_known(spans, marks):
    events, timing = [Event(*span, "dog") for span in spans], Timing(1, 1)
    judged = Known({"a": events}, {"a": marks}).cut({"a": [Event(0, 15, "dog")]})["a"]
    trained = ~np.isnan(timing.targets(events, marks, ["dog", "cat"], 15)[:, 0])
    assert timing.roll(judged, ["dog"], 15)[:, 0].tolist() == trained.tolist()


def truth(onsets, seconds, options=USUAL):
    items = {f"{number}.wav": [Event(t, t + 0.5, "dog") for t in own] for number, own in enumerate(onsets)}
    return truth_of(Annotations(items), dict.fromkeys(items, seconds), options, "site")


@pytest.mark.parametrize(
    ("onsets", "seconds"),
    [
        ([range(2, 60, 7)] * 6, 120),
        ([range(2, 60, 7)], 600),
        ([range(7)] * 10, 30),
        ([range(62, 120, 15)] * 4, 300),
        ([range(2, 100, 5), range(2, 130, 5), range(2, 600, 5)], 600),
    ],
    ids=["first minutes", "one long file", "short files", "second minutes", "some files"],
)
def test_labels_that_keep_to_a_part_of_the_audio_raise_a_question(onsets, seconds):
    with pytest.raises(InputError, match=r"Was the rest checked\? .*--checked all"):
        truth(onsets, seconds)
    assert truth(onsets, seconds, LabelOptions(checked="all"))[1] == {}


def test_honest_sparse_labels_do_not():
    rng = np.random.default_rng(0)
    for files, seconds, events in [(1, 3600, 3), (3, 60, 2), (20, 600, 1), (5, 300, 8)] * 50:
        assert truth([rng.uniform(0, seconds - 1, rng.poisson(events)) for _ in range(files)], seconds)[1] == {}
    assert truth([[0.5, 2]] * 100, 60)[1] == {}  # A recorder that each call sets off.
    assert truth([start + np.arange(40) for start in rng.uniform(0, 550, 20)], 600)[1] == {}  # A bout in each.


def test_convert_keeps_tags_or_refuses(folder):
    path = folder(texts={"tags.csv": "file,label\na.wav,dog\na.wav,cat\nb.wav,dog\nc.wav,none\n"})
    sedadapt.convert(path / "tags.csv", out=path / "o.tsv")
    assert (path / "o.tsv").read_text() == WEAK
    with pytest.raises(InputError, match="cannot hold clip tags"):
        sedadapt.convert(path / "tags.csv", out=path / "o.txt")
