"""Writes labels in the format asked for, whole or not at all."""

import csv
import json
import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.events import Event, Labels, Mark, Marks
from sedadapt.formats.annotations import CHECKED, is_checked
from sedadapt.formats.names import files_for
from sedadapt.formats.text import as_cell, seconds_text
from sedadapt.formats.times import iso_text, time_at
from sedadapt.outputs import new_file, new_folder

log = logging.getLogger(__name__)

FORMATS = ("tsv", "csv", "audacity", "raven", "jsonl")
_ENDINGS = {".selections.txt": "raven", ".txt": "audacity", ".tsv": "tsv", ".csv": "csv", ".jsonl": "jsonl"}
_COLUMNS = ("filename", "onset", "offset", "event_label", "confidence")
_TIME_COLUMNS = ("onset_time", "offset_time")
_UNKNOWN_HIGH_HZ = 22050


@dataclass(frozen=True)
class AudioFile:
    """A recording's file, and its ``start`` if that is known. The duration must be exact, as Raven adds it up."""

    path: Path
    duration_seconds: float
    sample_rate: int
    start: datetime | None = None


def format_of(out: Path) -> str:
    """The format that a file's name promises."""
    for ending, format in _ENDINGS.items():
        if out.name.lower().endswith(ending):
            return format
    raise InputError(f"{out}: end the name with {', '.join(_ENDINGS)}, or give --format {'|'.join(FORMATS)}")


def require_format(format: str) -> None:
    if format not in FORMATS:
        raise InputError(f"expected one of the formats {', '.join(FORMATS)}; got {format!r}")


def write_labels(
    path: str | Path,
    labels: Labels,
    *,
    format: str | None = None,
    audio: Mapping[str, AudioFile] | None = None,
    marks: Marks | None = None,
) -> None:
    """Write ``labels`` to ``path``, which must not exist.

    An Audacity file holds one recording, and so does a Raven table when the recordings' lengths are unknown. With
    several recordings, or with no suffix, ``path`` then becomes a folder with a file for each.

    Args:
        path: The file or folder to make.
        labels: Events by recording name.
        format: One of :data:`FORMATS`. By default ``tsv``, or ``csv`` for a name that ends so.
        audio: Each recording's file, for Raven's paths, and for dates and times in CSV, JSON Lines and Raven.
        marks: Stretches that are checked, unknown or tagged. Only ``tsv`` and ``csv`` can hold tags.
    """
    path, known = Path(path), audio or {}
    require_format(format := format or ("csv" if path.suffix.lower() == ".csv" else "tsv"))
    starts = {name: file.start for name, file in known.items() if file.start}
    tags = {name: own for name, each in (marks or {}).items() if (own := [mark for mark in each if mark.tag])}
    if tags and format not in ("tsv", "csv"):
        raise InputError(f"{path}: the {format} format cannot hold clip tags; write .tsv or .csv")
    if marks:
        labels = {name: [*events, *_as_rows(marks.get(name, []))] for name, events in labels.items()}

    def write(file: Path, part: Labels) -> None:
        if format == "audacity":
            _write_audacity(file, *part.values())
        elif format == "raven":
            write_grid(file, _raven_rows(part, known, starts))
        elif format == "jsonl":
            _write_jsonl(file, part, starts)
        elif tags:
            write_grid(file, _tag_rows(part, tags), format=format)
        else:
            write_grid(file, table_rows(part, starts if format == "csv" else None), format=format)

    one_each = format == "audacity" or (format == "raven" and not known.keys() >= labels.keys())
    if one_each and (len(labels) != 1 or not path.suffix):
        with new_folder(path) as folder:
            for name, file in files_for(labels, ".txt" if format == "audacity" else ".Table.1.selections.txt").items():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                write(folder / file, {name: labels[name]})
        log.info("%s is a folder, with a label file for each recording", path)
    else:
        with new_file(path) as file:
            write(file, labels)


def write_grid(path: Path, rows: Iterable[Iterable[str]], *, format: str = "tsv") -> None:
    """Write rows as ``tsv`` or ``csv``, in which no cell is a spreadsheet formula."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        cells = ([as_cell(cell).replace("\r", "\n") for cell in row] for row in rows)  # csv quotes only the latter.
        csv.writer(file, delimiter="," if format == "csv" else "\t", lineterminator="\n").writerows(cells)


def table_rows(labels: Labels, starts: Mapping[str, datetime] | None = None) -> Iterator[list[str]]:
    """DCASE's table from its header on, with confidences if any event has one, and times if any recording has."""
    width, no_times = 4 + _confident(labels), ["", ""] if starts else []
    yield [*_COLUMNS[:width], *(_TIME_COLUMNS if starts else ())]
    for name, events in labels.items():
        start = starts and starts.get(name)
        yield from ([name, *_cells(event)][:width] + (_times(event, start) if start else no_times) for event in events)
        if not events:
            yield [name, "", "", "", ""][:width] + no_times


def _times(event: Event, start: datetime) -> list[str]:
    return [iso_text(time_at(start, seconds)) for seconds in (event.onset_seconds, event.offset_seconds)]


def _as_rows(marks: list[Mark]) -> list[Event]:
    """A stretch that was checked is called so, and one in which any class is unknown has no label."""
    checked = [(mark.start_seconds, mark.end_seconds) for mark in marks if is_checked(mark)]
    unknown = {(mark.start_seconds, mark.end_seconds) for mark in marks if mark.value is None and not mark.tag}
    if (0, math.inf) in unknown:
        unknown.remove((0, math.inf))
        checked = checked or [(0, 0)]
    return [*(Event(*each, CHECKED) for each in checked), *(Event(*each, "") for each in sorted(unknown))]


def _tag_rows(labels: Labels, tags: Marks) -> Iterator[list[str]]:
    """DESED's table of clip tags if that can hold everything, or else DCASE's with three columns for tags."""
    every = [tag for own in tags.values() for tag in own]
    if not any(labels.values()) and all(tag == Mark(label=tag.label, tag=True) for tag in every):
        yield ["filename", "event_labels"]
        yield from ([name, ",".join(str(tag.label) for tag in tags.get(name, ()))] for name in labels)
        return
    rows = table_rows({name: events for name, events in labels.items() if events or name not in tags})
    header = next(rows)
    yield [*header, "tag_onset", "tag_offset", "tag_label"]
    yield from ([*row, "", "", ""] for row in rows)
    for name, own in tags.items():
        for tag in own:
            times = map(seconds_text, (tag.start_seconds, tag.end_seconds)) if tag.end_seconds < math.inf else ("", "")
            yield [name, *[""] * (len(header) - 1), *times, str(tag.label)]


def _confident(labels: Labels) -> bool:
    return any(event.confidence is not None for events in labels.values() for event in events)


def _cells(event: Event) -> list[str]:
    """Onset, offset, label and confidence."""
    confidence = "" if event.confidence is None else f"{event.confidence:.4f}"
    return [seconds_text(event.onset_seconds), seconds_text(event.offset_seconds), event.label, confidence]


def _write_audacity(path: Path, events: list[Event]) -> None:
    """Audacity knows no quoting: a label is all that follows the second tab."""
    lines = (f"{e.onset_seconds:.6f}\t{e.offset_seconds:.6f}\t{as_cell(' '.join(e.label.split()))}\n" for e in events)
    path.write_text("".join(lines), encoding="utf-8", errors="backslashreplace", newline="")


def _write_jsonl(path: Path, labels: Labels, starts: Mapping[str, datetime]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for name, events in labels.items():
            for event in events:
                values = [name, round(event.onset_seconds, 6), round(event.offset_seconds, 6), event.label]
                values += [] if event.confidence is None else [round(event.confidence, 4)]
                times = zip(_TIME_COLUMNS, _times(event, starts[name]), strict=True) if name in starts else ()
                print(json.dumps(dict(zip(_COLUMNS, values, strict=False)) | dict(times)), file=file)
            if not events:
                print(json.dumps(dict.fromkeys(_COLUMNS[:4]) | {"filename": name}), file=file)


def _raven_rows(labels: Labels, audio: Mapping[str, AudioFile], starts: Mapping[str, datetime]) -> list[list[str]]:
    """Begin and End Time run on from one recording to the next, as Raven's file sequences need."""
    confident = _confident(labels)

    def cells(event: Event, name: str, start: float) -> list[str]:
        onset, _, label, confidence = _cells(event)
        file = audio.get(name)
        high_hz = file.sample_rate / 2 if file else _UNKNOWN_HIGH_HZ
        # Past the end of its file, a selection would go on into the next one.
        offset = max(event.onset_seconds, min(event.offset_seconds, file.duration_seconds if file else float("inf")))
        times = (seconds_text(start + time) for time in (event.onset_seconds, offset))
        place = str(file.path.absolute()) if file else name
        return ["Spectrogram 1", "1", *times, "0.0", f"{high_hz:.1f}", place, onset, label, *[confidence] * confident]

    def clock(event: Event, name: str) -> list[str]:
        if name not in starts:
            return ["", ""] if starts else []
        time = time_at(starts[name], event.onset_seconds)
        return [f"{time:%Y/%m/%d}", time.time().isoformat("milliseconds")]

    rows, start = [], 0.0
    for name, events in labels.items():
        rows += [cells(event, name, start) + clock(event, name) for event in events]
        start += audio[name].duration_seconds if name in audio else 0
    header = ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"]
    header += ["Begin Path", "File Offset (s)", "Annotation", *["Confidence"] * confident]
    header += ["Begin Date", "Begin Clock Time"] if starts else []
    return [header, *([str(selection), *row] for selection, row in enumerate(rows, 1))]
