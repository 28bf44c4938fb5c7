import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sedadapt.errors import InputError, OutputError
from sedadapt.events import Event, Timing
from sedadapt.formats import AudioFile, read_labels, read_scores, score_files, score_writer, write_labels
from sedadapt.formats.reading import read_label_files

words = st.text("ab=+-@'\",;#\\ é鳥1", min_size=1, max_size=6).map(lambda text: " ".join(text.split())).filter(bool)
times = st.integers(0, 10**10).map(lambda ticks: ticks / 10**6)
events = st.lists(st.builds(lambda a, b, label: Event(min(a, b), max(a, b), label), times, times, words), max_size=4)


def cells(path, format="tsv"):
    quoting = csv.QUOTE_NONE if format == "audacity" else csv.QUOTE_MINIMAL
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="," if format == "csv" else "\t", quoting=quoting))


@pytest.mark.parametrize("format", ["tsv", "csv", "jsonl", "audacity", "raven"])
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.dictionaries(words.map("{}.wav".format), events.map(sorted), min_size=1, max_size=3))
def test_labels_come_back_and_no_cell_is_a_formula(tmp_path_factory, format, labels):
    path = tmp_path_factory.mktemp("out") / "out.txt"
    if format in ("audacity", "raven"):
        labels = dict([labels.popitem()])
    write_labels(path, labels, format=format)
    found = read_labels(path, recording=next(iter(labels)))
    assert found == labels or (format == "raven" and not found and not any(labels.values()))
    exposed = [cell for row in cells(path, format) for cell in row if cell.startswith(tuple("=+-@"))]
    assert all(cell.endswith(".wav") and not set(cell) & set("=+@(|!") for cell in exposed)


def test_sed_eval_finds_names_that_start_with_a_dash(tmp_path):
    import sed_eval

    names = ["-5xOcMJpTUk_70.000_80.000.wav", "--4gqARaEJE_0.000_10.000.wav"]
    write_labels(tmp_path / "a.tsv", {name: [Event(1, 2.5, "Dog", 0.75)] for name in names})
    rows = sed_eval.io.load_event_list(str(tmp_path / "a.tsv"))
    assert [(r.filename, r.onset, r.offset, r.event_label) for r in rows] == [(name, 1, 2.5, "Dog") for name in names]


def test_a_name_that_ends_in_csv_gets_commas_and_audacity_no_quotes(tmp_path):
    labels = {"a.wav": [Event(1, 2, '"big" dog'), Event(3, 4, "-2+3")]}
    write_labels(tmp_path / "a.csv", labels)
    write_labels(tmp_path / "a.txt", labels, format="audacity")
    assert cells(tmp_path / "a.csv", "csv")[1] == ["a.wav", "1.000", "2.000", '"big" dog']
    assert (tmp_path / "a.txt").read_text() == '1.000000\t2.000000\t"big" dog\n3.000000\t4.000000\t\'-2+3\n'


def test_the_tsv_is_dcases(tmp_path):
    write_labels(tmp_path / "a.tsv", {"a.wav": [Event(606.7000000000694, 607, "dog", 0.5)], "q.wav": []})
    assert (tmp_path / "a.tsv").read_bytes() == (
        b"filename\tonset\toffset\tevent_label\tconfidence\na.wav\t606.700\t607.000\tdog\t0.5000\nq.wav\t\t\t\t\n"
    )


def test_audacity_gets_tabs_and_a_file_for_each_recording(tmp_path):
    labels = {"x/a.wav": [Event(1, 2, "big dog")], "y/a.wav": [], "y/a.flac": [], "../../out.wav": []}
    write_labels(tmp_path / "out", labels, format="audacity")
    assert (tmp_path / "out/x/a.txt").read_text() == "1.000000\t2.000000\tbig dog\n"
    assert sorted(read_label_files(tmp_path / "out").labels) == ["out", "x/a", "y/a.flac", "y/a.wav"]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_raven_times_run_on_by_exact_durations(tmp_path):
    labels = {f"{index}.wav": [Event(1, 2.5, "owl")] for index in range(1001)}
    audio = {name: AudioFile(tmp_path / name, 441_007 / 44_100, 44_100) for name in labels}
    write_labels(tmp_path / "t.txt", labels, format="raven", audio=audio)
    header, *_, last = cells(tmp_path / "t.txt")
    row = dict(zip(header, last, strict=True))
    assert (row["Begin Time (s)"], row["End Time (s)"]) == ("10001.158730", "10002.658730")
    assert (row["Selection"], row["File Offset (s)"], row["High Freq (Hz)"]) == ("1001", "1.000", "22050.0")
    assert read_labels(tmp_path / "t.txt") == {str(tmp_path / name): events for name, events in labels.items()}


def test_raven_without_durations_gets_a_table_for_each_recording(tmp_path):
    write_labels(tmp_path / "out", {"a.wav": [Event(1, 2, "owl")], "b.wav": []}, format="raven")
    assert read_label_files(tmp_path / "out").labels == {"a.wav": [Event(1, 2, "owl")], "b": []}


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "a.tsv").write_text("mine")
    with pytest.raises(OutputError):
        write_labels(tmp_path / "a.tsv", {})
    assert (tmp_path / "a.tsv").read_text() == "mine"


def test_scores_come_back_whatever_the_blocks(tmp_path):
    scores = np.random.default_rng(0).random((50, 2), np.float32) ** 20
    with score_writer(path := tmp_path / "x/a.tsv", ["=cmd", "big dog"], Timing(44_100, 1024)) as append:
        for block in np.split(scores, [0, 1, 30]):
            append(block)
    frames = read_scores(path)
    assert cells(path)[0] == ["onset", "offset", "'=cmd", "big dog"]
    assert frames.classes == ("=cmd", "big dog")
    np.testing.assert_allclose(frames.scores, scores, rtol=1e-5, atol=1e-37)
    np.testing.assert_allclose(frames.boundaries_seconds, np.arange(51) * 1024 / 44_100, atol=1e-6)


def test_a_failure_leaves_no_scores(tmp_path):
    with pytest.raises(InputError), score_writer(tmp_path / "a.tsv", ["dog"], Timing(100, 2)):
        raise InputError("truncated")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("row", ["1\t2\tnan", "1.5\t2\t0.5"])
def test_scores_with_nan_or_a_gap_are_refused(tmp_path, row):
    (tmp_path / "a.tsv").write_text(f"onset\toffset\tdog\n0\t1\t0.5\n{row}\n")
    with pytest.raises(InputError, match=r"a\.tsv, frame [12]"):
        read_scores(tmp_path / "a.tsv")


def test_score_files_stay_apart_and_inside_their_folder():
    files = score_files(["a.wav", "x/a.wav", "b.wav", "b.flac", "/etc/../c.1.wav"])
    assert list(files.values()) == list(map(Path, ["a.tsv", "x/a.tsv", "b.wav.tsv", "b.flac.tsv", "etc/c.1.tsv"]))
