import json
import logging

import pytest

from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.formats import read_labels, text

TSV = (
    "filename\tonset\toffset\tevent_label\n"
    "quiet.wav\t\t\t\n"
    "a.wav\t0.400\t2.100\tDog\n"
    "a.wav\t1200.5\t1203.25\tglass break\n"
    "b.wav\t7.0\t8.0\tDog\n"
)
ROWS = TSV.split("\n", 1)[1]
LABELS = {
    "quiet.wav": [],
    "a.wav": [Event(0.4, 2.1, "Dog"), Event(1200.5, 1203.25, "glass break")],
    "b.wav": [Event(7, 8, "Dog")],
}
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t"


@pytest.fixture
def read(tmp_path):
    def read(content, name="x.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_labels(tmp_path / name, **options)

    return read


def commas(table):
    return table.replace(".", ",").replace(",wav", ".wav")


SAVED = {
    "clean": TSV,
    "no header": ROWS,
    "csv": TSV.replace("\t", ","),
    "csv with no header": ROWS.replace("\t", ","),
    "semicolons and decimal commas": commas(TSV).replace("\t", ";"),
    "the same with no header": commas(ROWS).replace("\t", ";"),
    "all quoted": "".join('"' + line.replace("\t", '","') + '"\n' for line in commas(TSV).splitlines()),
    "spaces": TSV.replace("\t", "  "),
    "bom": TSV.encode("utf-8-sig"),
    "utf-16": TSV.encode("utf-16"),
    "crlf": TSV.replace("\n", "\r\n"),
    "cr": TSV.replace("\n", "\r"),
    "titles": "Site 3 2024 survey\t\t\t\nonset and offset by ear\n\n" + TSV,
    "title and no header": "2024 survey\n\n" + ROWS,
    "excel's hint": "sep=;\n" + TSV.replace("\t", ";"),
    "blank rows and a comment": TSV.replace("\n", "\n\t\t\t\n\n") + "# checked\n",
    "stray spaces": TSV.replace("\t", " \t ").replace("glass break", "glass  break"),
    "other headings": "File Name\tSTART (s)\tEnd_s\tClass\n" + ROWS,
    "header repeated": TSV + TSV.splitlines()[0],
    "other case": TSV.replace("8.0\tDog", "8.0\tDOG"),
    "thousands": TSV.replace("1200.5", "1,200.5").replace("1203.25", "1\u00a0203.25"),
    "clock times": TSV.replace("1200.5", "20:00.5").replace("1203.25", "0:20:03.25"),
    "short quiet row": TSV.replace("quiet.wav\t\t\t", "quiet.wav"),
    "pandas index": "".join(f"{i - 1 if i else ''}\t{line}\n" for i, line in enumerate(TSV.splitlines())),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == LABELS


FAULTS = [
    (TSV + "c.wav\t1\tsoon\tDog\n", "line 6: the offset 'soon' is no number"),
    (TSV + "c.wav\tNaN\t2\tDog\n", "line 6: the onset 'NaN' is no number"),
    (TSV + "c.wav\t3\t2\tDog\n", "line 6: expected 0 <= onset <= offset"),
    (TSV + "c.wav\t-1\t2\tDog\n", "line 6: expected 0 <= onset <= offset"),
    (TSV + "c.wav\t\t\tDog\n", "line 6: the onset is missing"),
    (TSV + "\t1\t2\tDog\n", "line 6: the file name is missing"),
    (TSV + "Exported on Monday\n", "line 6: expected cells split by"),
    (TSV + "c.wav\t1700000000\t1700000001\tDog\n", "line 6: times are seconds from the start"),
    (TSV + "c.wav\t1,200\t1,300\tDog\n", "line 6: times have both points .* may be thousands"),
    (commas(TSV).replace("\t", ","), "line 3: expected at most 4 columns, got 6"),
    ("1,5,2,5,dog\n", "line 1: expected at most 3 columns"),
    ('onset,offset,label\n1,2,"big\n3,4,cat\n', "line 2: unclosed quote"),
    ('onset\toffset\tlabel\tnote\n1\t2\tdog\t"\n3\t4\tcat\t"\n', "line 2: unclosed quote"),
    ("onset\toffset\tlabel\tLabel\n1\t2\tdog\tcat\n", "the class could be in 'label' or 'Label'"),
    ("von\tbis\twas\n1\t2\tdog\n", "line 1: expected columns called onset.*--start-column"),
    ("6.000000\t7.000000\t\n", "line 1: the event has no label.*--class"),
    ("1.0\tn/a\tdog\n3.0\t4.0\tcat\n", "line 1: expected an onset, an offset and a label"),
    ("1.0\t2.0\tdog\n3.0\t4.0\tcafé\n".encode("cp1252"), "line 2: not UTF-8"),
    ("filename\tevent_labels\na.wav\tDog,Speech\n", "has clip tags and no times"),
    ("audio/street/b099.wav\tstreet\n", "has clip tags"),
    (RAVEN + "Who\n1\tWaveform 1\t1\t1\t2\towl\n", "no label column among 'Selection', .*'Who'"),
    (RAVEN + "Species\n1\tWaveform 1\t1\t1\t2\towl\n1\tSpectrogram 1\t1\t1\t2\tbat\n", "line 3: .*'owl' on line 2"),
    (RAVEN + "Begin File\tSpecies\n1\tW\t1\t1\t2\ta.wav\towl\n2\tW\t1\t65\t66\tb.wav\towl\n", "line 3: .*File Offset"),
    (RAVEN + "File Offset (s)\tSpecies\n1\tW\t1\t65\t66\t5\towl\n", "line 2: .*Begin File"),
    ('{"onset": 1, "offset": 2, "event_label": "a"}\n{"onset": 1,\n', "line 3: not valid JSON"),
    ("\n" * 2_000_001, "a label file may hold at most 2,000,000 lines"),
    ('{"a":' * 100_000, "line 1: JSON nested too deeply"),
    ('{"annotations": [{"namespace": "beat", "data": []}]}', "expected one annotation .* got \\['beat'\\]"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_is_named_with_its_file_and_line(read, content, message):
    with pytest.raises(InputError, match=r"x\.txt[,:] " + message):
        read(content)


def test_a_title_is_reported(read, caplog):
    with caplog.at_level(logging.INFO, "sedadapt"):
        read("My survey\n" + TSV)
    assert "line 1: passed over as a title: 'My survey'" in caplog.text


@pytest.mark.parametrize(
    ("row", "name"),
    [
        ("1.5\t2.25\tpeople walking", "a001"),
        ("a.wav\t1.5\t2.25\tpeople walking", "a.wav"),
        ("audio/a.wav\tstreet\t1.5\t2.25\tpeople walking", "audio/a.wav"),
        ("audio/a.wav\tstreet\t1.5\t2.25\tpeople walking\tmixture\ta001", "audio/a.wav"),
    ],
)
def test_tut_rows_of_each_width(read, row, name):
    assert read(row + "\r\n", "a001.ann") == {name: [Event(1.5, 2.25, "people walking")]}


def test_audacity_with_frequencies_points_and_a_plain_quote(read):
    content = '1.25\t2.5\t"big" dog, far\n\\\t1800.0\t-1\n\\\tmore\n4.0\t4.0\tclick\n5.5\tclick\n6\t7\t3\n'
    events = [Event(1.25, 2.5, '"big" dog, far'), Event(4, 4, "click"), Event(5.5, 5.5, "click"), Event(6, 7, "3")]
    assert read(content) == {"x": events}


def test_durations_confidences_and_single_letters(read):
    content = "label,start,duration,confidence\na,0.1,0.2,85%\nA,1,1,sure\n"
    assert read(content, recording="r") == {"r": [Event(0.1, 0.3, "a", 0.85), Event(1, 2, "A")]}


@pytest.mark.parametrize("content", ["", "\n\n", RAVEN + "Annotation\t\n"])
def test_an_empty_file_is_a_recording_with_no_events(read, content):
    assert read(content, "a.Table.1.selections.txt") == {"a": []}


def test_raven_keeps_one_row_per_selection_from_whichever_views_there_are(read):
    rows = "1\tWaveform 1\t1\t3.2\t4.1\n1\tSpectrogram 1\t1\t3.2\t4.1\t\towl\n2\tWaveform 1\t1\t5\t6\t\tbat\n"
    pasted = "1\tWaveform 1\t1\t3.2\t9\t\towl\n"
    events = [Event(3.2, 4.1, "owl"), Event(3.2, 9, "owl"), Event(5, 6, "bat")]
    assert read(RAVEN + "Annotation\tSpecies\t\n" + rows + pasted) == {"x": events}


def test_raven_places_selections_in_each_file_of_a_sequence(read):
    content = (
        "Selection\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tWho\tCommon Name\n"
        "1\t3.2\t4.1\t/site/a.wav\t3.2\tann\towl\n2\t65.0\t66.5\t/site/b.wav\t5.0\tbo\towl\n"
    )
    assert read(content) == {"/site/a.wav": [Event(3.2, 4.1, "owl")], "/site/b.wav": [Event(5, 6.5, "owl")]}
    assert read(content, label_column="who")["/site/b.wav"] == [Event(5, 6.5, "bo")]
    with pytest.raises(InputError, match=r"no column 'call'; it has Selection, .* Common Name"):
        read(content, label_column="call")


@pytest.mark.parametrize("namespace", ["scaper", "sound_event"])
def test_jams_gives_foreground_events_at_their_outer_times(read, namespace):
    inner = {"event_time": 9.0, "event_duration": 1.0}
    data = [
        {"time": 0, "duration": 10.0, "value": {"label": "park", "role": "background", **inner}},
        {"time": 2.0, "duration": 1.2, "confidence": 1.0, "value": {"label": "siren", "role": "foreground", **inner}},
    ]
    document = json.dumps({"annotations": [{"namespace": namespace, "data": data}]}, indent=2)
    assert read(document, "s.jams") == {"s": [Event(2, 3.2, "siren")]}


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.tsv").open("wb") as file:
        file.truncate(text.MAX_LABEL_BYTES + 1)
    with pytest.raises(InputError, match=r"huge\.tsv: .* at most 64 MiB"):
        read_labels(tmp_path / "huge.tsv")
