import logging
import re

import pytest

from sedadapt.data.folders import has_labels, labelled_folder, unlabelled_folder
from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.workflows.inputs import labelled

HEADER = "filename\tonset\toffset\tevent_label\n"
DOG, CAT = [Event(1, 2, "dog")], [Event(3, 4, "cat")]
DOG_ROW, CAT_ROW = "1\t2\tdog\n", "3\t4\tcat\n"
BOTH = f"{HEADER}x/a.wav\t{DOG_ROW}y/a.wav\t{CAT_ROW}"
NOTES = "GNU GENERAL PUBLIC LICENSE\nVersion 3, 29 June 2007\n\nEveryone is permitted to copy\n"
RAVEN = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tSpecies\n"
JAMS = '{"annotations": [{"namespace": "tag_open", "data": [{"time": 1.0004, "duration": 1, "value": "dog"}]}]}'
DETECTIONS = HEADER.replace("\n", "\tconfidence\n") + "x/a.wav\t5\t6\tdog\t0.9\ny/a.wav\t\t\t\t\n"

LAYOUTS = {
    "one table": {"labels.tsv": BOTH, "events.tsv": DETECTIONS, "x/a.txt": "windy"},
    "any name": {"Annotations.CSV": BOTH.replace("\t", ","), "LICENSE.txt": NOTES, "events.tsv": DETECTIONS},
    "windows paths": {"labels.tsv": BOTH.replace("x/a.wav", ".\\X\\a.WAV").replace("y/a.wav", "data/y/a")},
    "a table in each folder": {"x/labels.tsv": f"a.wav\t{DOG_ROW}", "y/labels.tsv": f"a.wav\t{CAT_ROW}"},
    "sidecars": {"x/a.txt": DOG_ROW, "y/a.wav.txt": CAT_ROW, "README.txt": "Tapes\n2, 1, side B\n"},
    "a parallel tree": {"meta/x/a.ann": DOG_ROW, "meta/y/a.ann": CAT_ROW},
    "two that agree": {"x/a.ann": DOG_ROW, "x/a.jams": JAMS, "y/a.txt": CAT_ROW},
    "raven": {"t.txt": RAVEN + "1\t1\t2\tD:\\me\\x\\a.wav\t1\tdog\n2\t13\t14\tD:\\me\\y\\a.wav\t3\tcat\n"},
    "raven sidecars": {
        "x/a.Table.1.selections.txt": RAVEN + "1\t1\t2\t/old/a.wav\t1\tdog\n",
        "y/a.Table.1.selections.txt": RAVEN + "1\t3\t4\t/old/a.wav\t3\tcat\n",
    },
    "hidden files": {"labels.tsv": BOTH, "._labels.tsv": "\0", "x/._a.wav": "\0", ".old/labels.tsv": "z.wav\t1\t2\tz"},
}


@pytest.mark.parametrize("texts", LAYOUTS.values(), ids=LAYOUTS)
def test_same_named_recordings_get_their_own_labels(folder, texts):
    path = folder("x/a.wav y/a.wav", texts)
    assert has_labels(path)
    assert labelled_folder(path).labels == {"x/a.wav": DOG, "y/a.wav": CAT}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({}, "expected labels.tsv, or a label file for each of x/a.wav, y/a.wav"),
        ({"events.tsv": DETECTIONS}, "has confidences"),
        ({"x/a.txt": DOG_ROW}, "audio with no labels: y/a.wav"),
        ({"labels.tsv": f"x/a.wav\t{DOG_ROW}"}, "audio with no labels: y/a.wav"),
        ({"labels.tsv": f"{BOTH}z/a.wav\t{DOG_ROW}b.wav\t{DOG_ROW}"}, "match no audio file: z/a.wav, b.wav"),
        ({"labels.tsv": f"a.wav\t{DOG_ROW}"}, "a.wav could be any of x/a.wav, y/a.wav"),
        ({"labels.tsv": f"{BOTH}old/x/a.wav\t{CAT_ROW}"}, "both match x/a.wav"),
        ({"labels.tsv": DOG_ROW}, "does not say which recording"),
        ({"a.txt": DOG_ROW}, "does not say which recording"),
        ({"x/a.txt": DOG_ROW, "y/a.txt": "", "y/b.txt": CAT_ROW}, "label files that match no audio file"),
        ({"x/a.txt": DOG_ROW, "y/a.txt": "windy"}, "a.txt, line 1: expected onset"),
        ({"labels.tsv": BOTH, "x/a.txt": CAT_ROW}, "give different labels for x/a.wav"),
        ({"marks.csv": BOTH + "y/a.wav\t5\t4\tcat\n"}, "marks.csv, line 4"),
        ({"x/a.txt": "1000\t2000\tdog\n", "y/a.txt": ""}, "x/a.wav lasts 10.0 s but has an event at 1000"),
        ({"x/a.txt": "1.2\t2418\tdog\n", "y/a.txt": ""}, "x/a.wav lasts 10.0 s but has an event at 1.2 to 2418"),
    ],
)
def test_labels_and_audio_must_match(folder, texts, message):
    with pytest.raises(InputError, match=re.escape(message)):
        labelled_folder(folder("x/a.wav y/a.wav", texts))


def test_overlaps_are_merged_and_reported_and_offsets_end_with_the_audio(folder, caplog):
    rows = "1\t3\tdog\n2\t2.5\tdog\n2.8\t4\tdog\n4\t5\tdog\n2\t11\tcat\n"
    path = folder("a.wav b.1.wav q.wav", {"a.txt": rows, "b.1.txt": "1\t2\tDog\n", "q.txt": ""})
    with caplog.at_level(logging.INFO, "sedadapt"):
        labels = labelled_folder(path).labels
    assert labels == {
        "a.wav": [Event(1, 4, "dog"), Event(2, 10, "cat"), Event(4, 5, "dog")],
        "b.1.wav": DOG,
        "q.wav": [],
    }
    assert "merged 2 overlapping events of one class, in a.wav" in caplog.text
    assert "cut where the audio ends, in a.wav" in caplog.text


def test_notes_are_not_labels(folder):
    assert not has_labels(folder("dog/1.wav", {"LICENSE.txt": NOTES, "clips.csv": "file,author\n1.wav,me\n"}))


def test_a_list_of_each_clips_own_folder_adds_nothing(folder):
    assert not has_labels(folder("dog/1.wav cat/2.wav", {"metadata.csv": "file_name,label\n1.wav,dog\n2.wav,cat\n"}))
    assert has_labels(folder(texts={"metadata.csv": "file_name,label\n1.wav,dog\n2.wav,dog\n"}))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("survey.csv", "Datei,von,bis,Art\nx/a.wav,1.5,2.5,owl\n", "--start-column"),
        ("survey.csv", "wav,start,end,who\nx/a.wav,1,2,owl\n", "--label-column"),
        ("survey.xlsx", "PK", "not a readable Excel workbook"),
        ("survey.xls", "?", "not a supported format"),
        ("x/a.eaf", "<?xml", "ELAN's format is not a supported format"),
        ("x/a.json", '{"regions": [{"start": 1}]}', "not a supported format"),
        ("export.json", '{"a.wav": [{"onset": 1}]}', "not a supported format"),
        ("annotations.txt", "owl from 1 to 2", "expected onset"),
    ],
)
def test_a_label_file_that_cannot_be_read_does_not_turn_folders_into_classes(folder, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        labelled(folder("x/a.wav y/b.wav", {name: text}))


def test_unlabelled_audio_never_reads_labels(folder):
    path = folder("b.wav x/a.wav", {"labels.tsv": "\0", "._b.wav": "\0"})
    assert [(r.name, r.duration_seconds) for r in unlabelled_folder(path).recordings] == [
        ("b.wav", 10),
        ("x/a.wav", 10),
    ]
    (recording,) = unlabelled_folder(path / "x/a.wav").recordings
    assert (recording.name, recording.read(16_000).shape) == ("a.wav", (160_000,))


@pytest.mark.parametrize(("name", "message"), [(".", "holds no audio"), ("gone", "no such file or folder")])
def test_an_empty_or_missing_folder(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        unlabelled_folder(tmp_path / name)
