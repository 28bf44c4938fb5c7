"""Every input gives events or a one-line error that names the file."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sedadapt.errors import InputError
from sedadapt.formats import read_labels, read_scores

fuzz = settings(derandomize=True, deadline=None, database=None, max_examples=250)

SAMPLES = [
    "filename\tonset\toffset\tevent_label\tconfidence\na.wav\t0.4\t2.1\tDog\t0.5\nq.wav\t\t\t\t\n",
    'Title\nstart;duration;class\n1,5;2,5;"a;b"\n',
    "1.25\t2.5\tglass\n\\\t1800\t9500\n4.0\tclick\n",
    "a.wav street 1.5 2.5 car mixture a001\n",
    "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tAnnotation\tSpecies\n"
    "1\tW\t3.2\t4.1\t/a.wav\t3.2\towl\n1\tS\t3.2\t4.1\t/a.wav\t3.2\towl\n2\tS\t65\t66\t/b.wav\t5\tbat\n",
    '{"filename": "a.wav", "onset": 1, "offset": 2, "event_label": "a"}\n',
    "onset\toffset\ta\n0\t1\t0.5\n1\t2\t0.25\n",
]
PIECES = [*"\t\n\r,;| \"'\\#{}[]:-.09\0\x85é", "", "nan", "1e999", "9" * 400, "1:30", "onset", "a.wav", "null"]
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*PIECES, "\ud800", "foreground"])
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.sampled_from(["label", "role"]), scalars)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input.txt"


@st.composite
def damaged(draw):
    text = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(st.sampled_from(PIECES)) + text[start + draw(st.integers(0, 6)) :]
    return text.encode()


def objects(*keys):
    return st.fixed_dictionaries(dict.fromkeys(keys, st.sampled_from([1, 2.5, "a"]) | values))


def jams(data):
    return {"annotations": [{"namespace": "scaper", "data": data}]}


def outcome(read, path, content):
    path.write_bytes(content)
    try:
        return read(path)
    except InputError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)


def check_labels(path, content):
    for events in (outcome(read_labels, path, content) or {}).values():
        assert all(event.label.encode() and 0 <= event.onset_seconds <= event.offset_seconds <= 1e8 for event in events)


@fuzz
@given(damaged())
def test_damaged_files(path, content):
    check_labels(path, content)
    if frames := outcome(read_scores, path, content):
        assert frames.scores.shape == (len(frames.boundaries_seconds) - 1, len(frames.classes))


@fuzz
@given(st.binary(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=25).map(lambda x: "".join(x).encode()))
def test_noise(path, content):
    check_labels(path, content)


@fuzz
@given(
    objects("filename", "onset", "offset", "event_label", "confidence")
    | (st.lists(objects("time", "duration", "value") | values, max_size=2) | values).map(jams)
    | objects("annotations")
)
def test_json_of_any_shape(path, document):
    check_labels(path, json.dumps(document).encode())
