"""Tables as other programs and people write them: read rightly, or refused with the option that settles it."""

import datetime
import json
import logging

import numpy as np
import openpyxl
import pytest
from praatio import textgrid

from sedadapt.audio import write_wav
from sedadapt.errors import InputError
from sedadapt.events import Event, Mark
from sedadapt.formats import read_labels
from sedadapt.formats.reading import read_annotations
from sedadapt.label_options import LabelOptions

OWL, WREN = Event(1.5, 3.5, "owl"), Event(4, 4.5, "wren")
ONE, TWO = {"x": [OWL, WREN]}, {"a.wav": [OWL], "b.wav": [WREN]}
BARE = {"a": [OWL], "b": [WREN]}
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t"
AUDITION = "Name\tStart\tDuration\tTime Format\tType\tDescription\n"
SEQUENCE = RAVEN + "Begin File\tEnd File\tFile Offset (s)\tSpecies\n1\tS\t1\t8\t11.5\ta.wav\tb.wav\t8\towl\n"


def region(event):
    return {"start": event.onset_seconds, "end": event.offset_seconds, "labels": [event.label]}


def task(audio, *values, **more):
    return {"data": {"audio": audio}, "annotations": [{"result": [{"value": value} for value in values], **more}]}


def heard(kind, event):
    line = {"type": kind, "event_label": event.label, "onset": event.onset_seconds, "onset_time": "2027-01-01T10:00:00"}
    if kind == "end":
        line |= {"offset": event.offset_seconds, "offset_time": "2027-01-01T10:00:02"}
    return json.dumps(line) + "\n"


@pytest.fixture
def file(tmp_path):
    def write(content, name="x.txt"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write


PLAIN = {
    "wav_file": ("wav_file,start,end,label\na.wav,1.5,3.5,owl\nb.wav,4,4.5,wren\n", TWO),
    "names under any heading": ("label,onset_s,offset_s,Quelle\nowl,1.5,3.5,a.wav\nwren,4,4.5,b.wav\n", TWO),
    "audioset": ("segment_id\tstart_time_seconds\tend_time_seconds\tlabel\na\t1.5\t3.5\towl\nb\t4\t4.5\twren\n", BARE),
    "milliseconds": ("start_ms,end_ms,label\n1500,3500,owl\n4000,4500,wren\n", ONE),
    "species beats notes": (
        RAVEN + "Annotation\tSpecies\n1\tS\t1\t1.5\t3.5\tfaint\towl\n2\tS\t1\t4\t4.5\t\twren\n",
        ONE,
    ),
    "a column that denies a row": (
        "start,end,label,present\n1.5,3.5,owl,PRESENT\n2,3,bat,NOT_PRESENT\n4,4.5,wren,\n",
        ONE,
    ),
    "percentages": (
        "start,end,label,score\n1,2,owl,1\n2,3,owl,93\n",
        {"x": [Event(1, 2, "owl", 0.01), Event(2, 3, "owl", 0.93)]},
    ),
    "one name at two sites": (
        "site,file,start,end,label\nn,a,1.5,3.5,owl\ns,a,4,4.5,wren\n",
        {"n/a": [OWL], "s/a": [WREN]},
    ),
    "numbered rows": ("id,start,end,label\n1,4,4.5,wren\n2,1.5,3.5,owl\n", ONE),
    "kaleidoscope's noise": (
        "IN FILE,OFFSET,DURATION,AUTO ID\na.wav,1.5,2,owl\nb.wav,0,5,Noise\n",
        {"a.wav": [OWL], "b.wav": []},
    ),
    "birdnet's csv": (
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n1.5,3.5,Strix aluco,owl,0.5,a.wav\n"
        "0,3,nocall,nocall,1.0,b.wav\n",
        {"a.wav": [Event(1.5, 3.5, "owl", 0.5)], "b.wav": []},
    ),
    "kaleidoscope": (
        "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,OUT FILE FS,DATE,TIME,AUTO ID*,MANUAL ID\n"
        "D:,n,a.wav,0,1.5,2,a_0.wav,2024-01-01,22:10:00,bat,owl\nD:,n,b.wav,0,4,.5,b_0.wav,2024-01-01,22:11:00,bat,wren\n",
        TWO,
    ),
    "kaleidoscope's folders": (
        'FOLDER,IN FILE,OFFSET,DURATION,MANUAL ID\nn1,a.wav,1.5,2,"owl,wren"\nn2,a.wav,4,0.5,wren\n',
        {"n1/a.wav": [OWL, Event(1.5, 3.5, "wren")], "n2/a.wav": [WREN]},
    ),
    "audition": (
        AUDITION + "owl\t0:01.500\t0:02.000\tdecimal\tCue\t\nwren\t0:04.000\t0:00.500\tdecimal\tCue\tx\n",
        ONE,
    ),
    "audition's samples": (AUDITION + "owl\t12000\t16000\t8000 Hz\tCue\nwren\t32000\t4000\t8000 Hz\tCue\n", ONE),
    "sonic visualiser": ("1.500000000,1,2.000000000,owl\n4.000000000,2,0.500000000,wren\n", ONE),
    "sonic visualiser's tabs": ("1.5\t0\t2.0\towl\n4.0\t1\t0.5\twren\n", ONE),
    "sonic visualiser's header": ("TIME,VALUE,DURATION,LABEL\n1.5,0,2,owl\n4,1,0.5,wren\n", ONE),
    "svl": (
        '<?xml version="1.0"?><sv><data><model type="sparse" sampleRate="100"/><dataset>'
        '<point frame="150" duration="200" label="owl"/><point frame="400" duration="50" label="wren"/>'
        "</dataset></data></sv>",
        ONE,
    ),
    "few-shot": ("Audiofilename,Starttime,Endtime,owl,wren\na.wav,1.5,3.5,POS,NEG\nb.wav,4,4.5,UNK,POS\n", TWO),
    "ones and noughts": ("file,start_time,end_time,owl,wren\na.wav,1.5,3.5,1,0\nb.wav,4,4.5,0,1\n", TWO),
    "label studio": (
        json.dumps([task("/data/upload/3/0a1b2c3d-a.wav", region(OWL)), task("b.wav", region(WREN))]),
        TWO,
    ),
    "label studio's json-min": (
        json.dumps([{"audio": name, "id": 1, "label": [region(*events)]} for name, events in TWO.items()]),
        TWO,
    ),
    "label studio's csv": (
        "audio,id,label\n"
        + "".join('{},1,"{}"\n'.format(n, json.dumps([region(*e)]).replace('"', '""')) for n, e in TWO.items()),
        TWO,
    ),
    "listen": (heard("start", OWL) + heard("end", OWL) + heard("start", WREN) + heard("end", WREN), ONE),
    "detect's csv with dates": (
        "filename,onset,offset,event_label,onset_time,offset_time\n"
        "a.wav,1.5,3.5,owl,2027-01-01T10:00:01.500,2027-01-01T10:00:03.500\nb.wav,4,4.5,wren,,\n",
        TWO,
    ),
    "a selection through two files": (
        SEQUENCE + "2\tS\t1\t14\t14.5\tb.wav\tb.wav\t4\twren\n",
        {"a.wav": [Event(8, 10, "owl")], "b.wav": [Event(0, 1.5, "owl"), WREN]},
    ),
}


@pytest.mark.parametrize(("content", "labels"), PLAIN.values(), ids=PLAIN)
def test_a_programs_file_needs_no_options(file, content, labels):
    assert read_labels(file(content)) == labels


AMBIGUOUS = {
    "an unknown column of text": (
        "tape,start,end,label\na,1.5,3.5,owl\nb,4,4.5,wren\n", "--file-column", {"file_column": "tape"}, BARE
    ),
    "that is only a note": (
        "tape,start,end,label\na,1.5,3.5,owl\nb,4,4.5,wren\n", "--file-column none", {"file_column": "none"}, ONE
    ),
    "numbered recordings": (
        "recording_id,start,end,label\n7,1.5,3.5,owl\n8,4,4.5,wren\n",
        "--file-column", {"file_column": "1"}, {"7": [OWL], "8": [WREN]},
    ),
    "two columns of classes": (
        "start,end,species,call_type\n1.5,3.5,owl,song\n4,4.5,wren,alarm\n",
        "--label-column", {"label_column": "species"}, ONE,
    ),
    "another language": (
        "Datei;von;bis;Art\na.wav;1,5;3,5;owl\nb.wav;4;4,5;wren\n",
        "--start-column", {"start_column": "von", "end_column": "bis", "label_column": "Art"}, TWO,
    ),
    "names beside labels": (
        "name,start,end,label\na,1.5,3.5,owl\nb,4,4.5,wren\n", "--file-column", {"file_column": "name"}, BARE
    ),
    "notes beside an unknown column": (
        RAVEN + "Bird\tAnnotation\n1\tS\t1\t1.5\t3.5\towl\tfaint\n",
        "'Annotation' or 'Bird'; choose with --label-column", {"label_column": "bird"}, {"x": [OWL]},
    ),
    "three numbers": (
        "1.5\t3.5\t0.9\n",
        "--class", {"start_column": "1", "end_column": "2", "label_column": "none", "class_name": "owl"}, {"x": [OWL]},
    ),
    "no class": ("file,start,end\na.wav,1.5,3.5\n", "--class", {"class_name": "owl"}, {"a.wav": [OWL]}),
    "no class and no header": ("1.5\t3.5\n", "--class", {"class_name": "owl"}, {"x": [OWL]}),
    "unnamed markers": (
        AUDITION + "Marker 01\t0:01.500\t0:02.000\tdecimal\tCue\n", "--class", {"class_name": "owl"}, {"x": [OWL]}
    ),
    "numbered rows": (
        "1\t1.5\t3.5\towl\n2\t4\t4.5\twren\n", "--start-column",
        {"start_column": "2", "end_column": "3", "label_column": "4"}, ONE
    ),
}  # fmt: skip


@pytest.mark.parametrize(("content", "option", "options", "labels"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_what_could_be_read_in_two_ways_is_refused_until_an_option_says(file, content, option, options, labels):
    with pytest.raises(InputError, match=rf"x\.txt.*{option}"):
        read_labels(file(content))
    assert read_labels(file(content), label_options=LabelOptions(**options)) == labels


def test_one_line_says_what_was_read(file, caplog):
    with caplog.at_level(logging.INFO, "sedadapt"):
        read_labels(file(PLAIN["wav_file"][0]))
    (line,) = caplog.messages
    assert line.endswith(
        "'wav_file' as file, 'start' as start, 'end' as end, 'label' as class; classes: owl (1), wren (1)"
    )


def test_a_row_with_no_label_is_named_and_unknown(file, caplog):
    path = file(RAVEN + "Species\n1\tS\t1\t1.5\t3.5\towl\n2\tS\t1\t5\t6\t\n")
    assert read_labels(path) == {"x": [OWL]}
    assert "x.txt, line 3" in caplog.text
    assert read_annotations(path).marks == {"x": [Mark(5, 6)]}


def test_only_the_audio_may_say_where_a_selection_leaves_its_file(file, tmp_path):
    with pytest.raises(InputError, match=r"runs from a\.wav into b\.wav"):
        read_labels(file(SEQUENCE))
    write_wav(tmp_path / "a.wav", np.zeros(80_000, np.float32), 8000)
    assert read_labels(file(SEQUENCE)) == {"a.wav": [Event(8, 10, "owl")], "b.wav": [Event(0, 1.5, "owl")]}


@pytest.mark.parametrize("form", ["short_textgrid", "long_textgrid"])
def test_praat(tmp_path, form):
    grid, path = textgrid.Textgrid(), tmp_path / "x.TextGrid"
    grid.addTier(textgrid.IntervalTier("calls", [(1.5, 3.5, "owl"), (4, 4.5, "wren")], 0, 9))
    grid.save(str(path), form, includeBlankSpaces=True)
    path.write_text(path.read_text(), encoding="utf-16")
    assert read_labels(path) == ONE
    grid.addTier(textgrid.PointTier("notes", [(2, "faint")], 0, 9))
    grid.save(str(path), form, includeBlankSpaces=True)
    with pytest.raises(InputError, match="'calls', 'notes'; choose with --label-column"):
        read_labels(path)
    assert read_labels(path, label_column="calls") == ONE


def test_excel_with_a_title_times_of_day_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Survey"], [], ["File", "Start", "End", "Species"], ["a.wav", 1.5, "3,5", "owl"], []]:
        book.active.append(row)
    book.active.append(["b.wav", datetime.time(0, 0, 4), datetime.timedelta(seconds=4.5), "wren"])
    book.create_sheet("notes").append(["windy"])
    book.save(tmp_path / "x.xlsx")
    assert read_labels(tmp_path / "x.xlsx") == TWO


def test_label_studios_skipped_tasks_are_unknown_and_choices_are_tags(file):
    tasks = [task("a.wav", was_cancelled=True), task("b.wav", {"choices": ["owl"]}), task("c.wav")]
    found = read_annotations(file(json.dumps(tasks), "x.json"))
    assert found.marks == {"a.wav": [Mark()], "b.wav": [Mark(label="owl", tag=True)]}
    assert found.labels == {"a.wav": [], "b.wav": [], "c.wav": []}


@pytest.mark.parametrize(
    ("name", "content"),
    [("x.eaf", "<?xml"), ("x.xls", "?"), ("x.aup3", "SQLite"), ("x.xml", "<a/>"), ("x.json", '{"a": {"start": 1}}')],
)
def test_an_unsupported_format_is_called_so(file, name, content):
    with pytest.raises(InputError, match="is not a supported format"):
        read_labels(file(content, name))
