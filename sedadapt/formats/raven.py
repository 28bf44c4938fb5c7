"""Raven's selection tables, for one recording or for a sequence of them."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

from sedadapt.audio import probe
from sedadapt.errors import InputError
from sedadapt.formats.columns import Columns
from sedadapt.formats.entries import LabelFile, value_of
from sedadapt.formats.grid import Grid
from sedadapt.formats.headings import heading_key
from sedadapt.formats.table import Row, is_denied, records, stretch
from sedadapt.formats.text import class_name, located, number, shown

_ROUNDING_SECONDS = 0.01


def is_raven(grid: Grid, columns: Columns) -> bool:
    ravens = any(heading_key(cell) in ("selection", "fileoffset", "beginfile", "beginpath") for cell in grid.header)
    return ravens and "start" in columns.places and not columns.classes


def read_raven(file: LabelFile, grid: Grid, columns: Columns) -> None:
    selections = _selections(grid, columns)
    sequence = _sequence(selections)
    for line, row in selections:
        with located(grid.path, place := f"line {line}"):
            name, (begin, end) = row.get("file", ""), stretch(grid, columns, row)
            if "file" in row and not name:
                raise InputError("the file name is missing")
            onset = value_of(row["file_offset"], "file offset") if "file_offset" in row else begin
            if not name and abs(onset - begin) > _ROUNDING_SECONDS:
                raise InputError("the table covers several recordings but has no 'Begin File' column; add it in Raven")
            if "file_offset" not in row and name != selections[0][1].get("file", ""):
                raise InputError(
                    "the table covers several recordings but has no 'File Offset (s)' column; add it in Raven"
                )
            if is_denied(row):
                file.add(name)
                continue
            for own, start, stop in _parts(file, row, sequence, begin - onset, begin, end):
                file.add_event(place, own, round(start, 9), round(stop, 9), row.get("label"), row.get("confidence"))


def _sequence(selections: list[tuple[int, Row]]) -> list[tuple[float, str]]:
    """Where each file that has a selection starts, in order; nothing if times do not run on from file to file."""
    starts = {}
    for _, row in selections:
        with suppress(InputError):  # Refused later, with its line.
            starts[row.get("file", "")] = value_of(row["start"], "") - value_of(row.get("file_offset"), "")
    distinct = len({round(start, 1) for start in starts.values()}) == len(starts)
    return sorted((start, name) for name, start in starts.items()) if distinct else []


def _parts(
    file: LabelFile, row: Row, sequence: list[tuple[float, str]], origin: float, begin: float, end: float
) -> Iterator[tuple[str, float, float]]:
    """A selection's stretch in each file that it runs through. ``origin`` is where the first starts in the sequence."""
    name, last = row.get("file", ""), row.get("end_file")
    following = bisect_left(sequence, (max(begin, origin + _ROUNDING_SECONDS),))
    for start, other in sequence[following : bisect_left(sequence, (end - _ROUNDING_SECONDS,))]:
        if other != name:
            yield name, begin - origin, start - origin
            name, origin, begin = other, start, start
    if name and last and _file_name(last) != _file_name(name):
        if not (audio := file.find_audio(name)):
            raise InputError(
                f"the selection runs from {_file_name(name)} into {_file_name(last)}, and only the audio says where; "
                "put it beside the table, or give --audio"
            )
        seconds = probe(audio).duration_seconds
        if begin <= origin + seconds < end:
            yield name, begin - origin, seconds
            name, origin = name.removesuffix(_file_name(name)) + _file_name(last), origin + seconds
            begin = origin
    yield name, begin - origin, end - origin


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _selections(grid: Grid, columns: Columns) -> list[tuple[int, Row]]:
    """One row per selection. Raven repeats it for each view, where some cells may be blank."""
    selections: list[tuple[int, Row]] = []
    latest: dict[object, tuple[int, Row]] = {}
    for line, row in records(grid, columns):
        # Tables that were pasted together repeat numbers, so a number alone does not identify a selection.
        key = (row["selection"], number(row["start"]), number(row.get("end", ""))) if row.get("selection") else line
        first, kept = latest.get(key, (line, row))
        same_file, same_label = (_agree(kept.get(role, ""), row.get(role, "")) for role in ("file", "label"))
        if first != line and same_file and same_label:
            kept.update({role: cell for role, cell in row.items() if not kept[role]})
        elif same_file and kept.get("view") != row.get("view"):
            raise InputError(
                f"{grid.path}, line {line}: this selection is {shown(row['label'])} here "
                f"but {shown(kept['label'])} on line {first}"
            )
        else:
            latest[key] = line, row
            selections.append((line, row))
    return selections


def _agree(first: str, second: str) -> bool:
    return not first or not second or class_name(first).casefold() == class_name(second).casefold()
