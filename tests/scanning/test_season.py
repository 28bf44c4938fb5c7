import csv
import json
import logging
import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import sedadapt
from sedadapt.audio import write_wav
from sedadapt.data.memory import memory_recording
from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.progress import no_progress
from sedadapt.scanning.clips import _overlapping_spans, save_clips
from sedadapt.scanning.counts import count_hours, sites_of
from sedadapt.scanning.dates import Clocks, time_in_header, time_in_name

OSLO = ZoneInfo("Europe/Oslo")


def table(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def add_guano(path, timestamp):
    text = f"GUANO|Version: 1.0\nTimestamp: {timestamp}\n".encode()
    text += b" " * (len(text) % 2)
    content = path.read_bytes() + b"guan" + struct.pack("<I", len(text)) + text
    path.write_bytes(b"RIFF" + struct.pack("<I", len(content) - 8) + content[8:])


@pytest.fixture
def season(tmp_path, tones):
    """One recording across midnight, one with no events, one dated by its header alone, and one with no date."""
    events = {
        "north/20240412/20240412_235958.WAV": [(0.5, 1, "low"), (2.5, 3, "low")],
        "north/20240414/20240414_053000.WAV": [],
        "south/Data/bat.wav": [(1.5, 2, "high")],
        "south/Data/notes.wav": [(1.5, 2, "low")],
    }
    for name, sounds in events.items():
        (path := tmp_path / "season" / name).parent.mkdir(parents=True, exist_ok=True)
        write_wav(path, tones(6, *sounds, rate=22050), 22050)
    add_guano(tmp_path / "season/south/Data/bat.wav", "2024-04-13T03:00:00Z")
    return tmp_path / "season"


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20240412_053000.WAV", "2024-04-12T05:30:00"),
        ("20240412_053000T.WAV", "2024-04-12T05:30:00"),
        ("24E144085F256D2A_20240412_053000.WAV", "2024-04-12T05:30:00"),
        ("S4A01234_20240412_053000.wav", "2024-04-12T05:30:00"),
        ("POND_0+1_20240412$053000.wav", "2024-04-12T05:30:00"),
        ("SwiftOne_20240412_053000_-0500.wav", "2024-04-12T05:30:00-05:00"),
        ("20240412T053000+1000_REC.flac", "2024-04-12T05:30:00+10:00"),
        ("20240412T053000-0330.flac", "2024-04-12T05:30:00-03:30"),
        ("20240412T053000.250Z.wav", "2024-04-12T05:30:00.250000+00:00"),
        ("2024-04-12 05.30.00.m4a", "2024-04-12T05:30:00"),
        ("20240412_053000-0100.wav", "2024-04-12T05:30:00"),
        ("20240412_053000Zoo.wav", "2024-04-12T05:30:00"),
        ("19700101_000000.WAV", None),
        ("20240230_053000.wav", None),
        ("12-04-2024_053000.wav", None),
        ("240412_053000.wav", None),
        ("5a3b2c1d.wav", None),
        ("120240412053000.wav", None),
        ("20240412_053000/a.wav", None),
        ("20240412_053000_copied_20240601_120000.wav", None),
        ("north_20240412_053000_12.340s.wav", None),
    ],
)
def test_the_time_in_a_name(name, time):
    found = time_in_name(name)
    assert (found and found.isoformat()) == time


@pytest.mark.parametrize(
    ("metadata", "time"),
    [
        ({"Timestamp": "2024-04-12 05:30:00.25-04:00"}, "2024-04-12T05:30:00.250000-04:00"),
        ({"comment": "Recorded at 05:30:00 12/04/2024 (UTC) by AudioMoth 24E1"}, "2024-04-12T05:30:00+00:00"),
        ({"comment": "Recorded at 05:30:00 12/04/2024 (UTC-3:30) by AudioMoth"}, "2024-04-12T05:30:00-03:30"),
        ({"Timestamp": "?", "origination_date": "2024:04:12", "origination_time": "05-30-00"}, "2024-04-12T05:30:00"),
        ({"origination_date": "2024-04-12", "origination_time": ""}, None),
        ({"origination_date": "0000-00-00", "origination_time": "00:00:00"}, None),
        ({"Timestamp": "2024-04-12", "creation_time": "2024-04-12T05:30:00Z"}, None),
    ],
)
def test_the_time_in_a_header(metadata, time):
    found = time_in_header(metadata)
    assert (found and found.isoformat()) == time


@pytest.mark.parametrize(
    ("header", "zones", "start"),
    [
        (None, (None, None), "2024-04-12T05:30:00"),
        (None, ("Europe/Oslo", None), "2024-04-12T05:30:00+02:00"),
        (None, ("Europe/Oslo", "utc"), "2024-04-12T07:30:00+02:00"),
        (None, (None, "UTC-3:30"), "2024-04-12T05:30:00-03:30"),
        ("2024-04-12T05:30:00+01:00", (None, "-05:00"), "2024-04-12T05:30:00+01:00"),
        ("2024-04-12T05:30:00+01:00", ("Europe/Oslo", None), "2024-04-12T06:30:00+02:00"),
        ("1970-01-01T00:00:00+00:00", (None, None), "2024-04-12T05:30:00"),
    ],
)
def test_time_zones(header, zones, start):
    (found,) = Clocks.of(*zones).starts({"20240412_053000.wav": header and datetime.fromisoformat(header)}).values()
    assert found.isoformat() == start


def test_doubtful_times_are_named(caplog):
    stated = {"20240412_053000.wav": datetime(2024, 6, 1, tzinfo=UTC), "20241027_023000.wav": None, "a.wav": None}
    assert Clocks.of(OSLO, None).starts(stated) == {"20240412_053000.wav": datetime(2024, 4, 12, 5, 30, tzinfo=OSLO)}
    warnings = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert [name in warning for name, warning in zip(stated, warnings, strict=True)] == [True] * 3


@pytest.mark.parametrize("zone", ["Oslo", "../etc/passwd", "+25", "Europe", " "])
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(InputError, match="expected a time zone"):
        Clocks.of(zone, None)


def test_dates_counts_activity_and_clips(season, tflite, tmp_path, program):
    options = ["--counts", "counts.csv", "--activity", "activity.svg", "--clips", "clips", "--timezone", "Europe/Oslo"]
    done = program("detect", tflite, season, "--out", "events.csv", *options, cwd=tmp_path, text=True)
    assert done.returncode == 0, done.stderr
    assert "no date in the name or header of south/Data/notes.wav" in done.stderr
    events = table(tmp_path / "events.csv")
    times = ["2024-04-12T23:59:58+02:00", "2024-04-13T00:00:00+02:00", "", "2024-04-13T05:00:01+02:00", ""]
    assert [row["onset_time"][:19] + row["onset_time"][23:] for row in events] == times
    counts = [",".join(row.values()) for row in table(tmp_path / "counts.csv") if row["event_label"] == "low"]
    assert counts == [
        "north,2024-04-12,23,UTC+02:00,0.033,low,1",
        "north,2024-04-13,0,UTC+02:00,0.067,low,1",
        "north,2024-04-14,5,UTC+02:00,0.100,low,0",
        "south,2024-04-13,5,UTC+02:00,0.100,low,0",
        "south,,,,0.100,low,1",
    ]
    assert all(text in (tmp_path / "activity.svg").read_text() for text in ("south", "Europe/Oslo", "no audio"))
    assert len(list((tmp_path / "clips/low").iterdir())) == 3
    onset, offset = (float(events[3][key]) for key in ("onset", "offset"))
    clip, rate = soundfile.read(tmp_path / f"clips/high/south_Data_bat_{onset:.3f}s.wav")
    whole = soundfile.read(season / "south/Data/bat.wav")[0]
    assert np.array_equal(clip, whole[round((onset - 1) * rate) : round((offset + 1) * rate)])


def test_formats_carry_the_times_and_read_back_the_same(season, tflite, tmp_path):
    names = "a.tsv", "a.csv", "a.jsonl", "a.selections.txt"
    for name in names:
        sedadapt.detect(tflite, season, out=tmp_path / name)
    assert list(table(tmp_path / "a.tsv", "\t")[0]) == ["filename", "onset", "offset", "event_label", "confidence"]
    first = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])
    start = datetime(2024, 4, 12, 23, 59, 58)
    assert datetime.fromisoformat(first["offset_time"]) == start + timedelta(seconds=first["offset"])
    raven = table(tmp_path / "a.selections.txt", "\t")[1]
    assert (raven["Begin Date"], raven["Begin Clock Time"][:9]) == ("2024/04/13", "00:00:00.")
    events = [[event for each in sedadapt.read_labels(tmp_path / name).values() for event in each] for name in names]
    assert events == [events[0]] * 4


def test_events_can_go_to_standard_output(season, tflite, tmp_path, program):
    done = program("detect", tflite, season, "--out", "-", "--format", "jsonl", cwd=tmp_path, text=True)
    assert [json.loads(line)["event_label"] for line in done.stdout.splitlines()] == ["low", "low", None, "high", "low"]
    assert [path.name for path in tmp_path.iterdir()] == ["season"]


def test_a_resumed_run_keeps_the_dates_from_headers(season, tflite, tmp_path):
    def interrupt(task, done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sedadapt.detect(tflite, season, out=tmp_path / "a.csv", clips=tmp_path / "clips", progress=interrupt)
    assert sedadapt.detect(tflite, season, out=tmp_path / "a.csv") == sedadapt.detect(tflite, season)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "season"]


def test_what_cannot_work_is_refused_before_scanning(folder, tmp_path):
    with pytest.raises(InputError, match="--activity needs dates"):
        sedadapt.detect("no model", folder, activity=tmp_path / "a.png")
    with pytest.raises(InputError, match="would be taken for recordings"):
        sedadapt.detect("no model", folder, clips=folder / "clips")


def test_the_hour_that_repeats_in_autumn_is_counted_twice_apart(caplog):
    starts = dict.fromkeys("ab", datetime(2024, 10, 27, 1, 30, tzinfo=OSLO))
    labels, durations = {"a": [Event(1800, 9000, "owl"), Event(5400, 5401, "owl")], "b": []}, {"a": 9000, "b": 60}
    hours = count_hours(labels, durations, starts, {"a": "", "b": ""})
    assert [(f"{hour.start:%H%z}", hour.seconds, hour.events["owl"]) for hour in hours] == [
        ("01+0200", 1860, 0),
        ("02+0200", 3600, 1),
        ("02+0100", 3600, 1),
    ]
    assert "b: cover the same time" in caplog.text


@given(
    st.datetimes(datetime(2024, 1, 1), datetime(2025, 1, 1), timezones=st.timezones() | st.none()),
    st.floats(0.01, 20_000),
    st.floats(0, 1),
)
def test_every_second_and_event_is_counted_once(start, seconds, share):
    hours = count_hours({"a": [Event(share * seconds, seconds, "owl")]}, {"a": seconds}, {"a": start}, {"a": ""})
    assert sum(hour.seconds for hour in hours) == pytest.approx(seconds, abs=0.002)
    assert all(0 < hour.seconds < 3600.001 for hour in hours)
    assert sum(hour.events["owl"] for hour in hours) == 1


@pytest.mark.parametrize(
    ("paths", "sites"),
    [
        ("/x/pond/a.wav /x/pond/b.wav", "pond pond"),
        ("/x/north/Data/a.wav /x/south/2024-04-12/b.wav", "north south"),
        ("/x/a.wav /x/east/1/b.wav", "x x/east/1"),
    ],
)
def test_sites_are_folders(paths, sites):
    assert list(sites_of({path: Path(path) for path in paths.split()}).values()) == sites.split()


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(1, 40)), max_size=8))
def test_clips_that_overlap_are_each_whole(places):
    audio, spans = np.arange(100.0), sorted((start, start + length) for start, length in places)
    clips = _overlapping_spans(memory_recording("a", audio, 1000), spans)
    assert [clip.tolist() for clip in clips] == [audio[start:end].tolist() for start, end in spans]


def test_clips_stay_in_their_folder_apart_and_short(tmp_path):
    sources = {name: memory_recording(name, np.zeros(90_000), 1000) for name in ("a/b.wav", "a_b.wav")}
    save_clips(tmp_path, sources, {name: [Event(0, 90, "../up")] for name in sources}, no_progress)
    assert [soundfile.info(path).duration for path in tmp_path.glob("%2E.%2Fup/*.wav")] == [60, 60]
