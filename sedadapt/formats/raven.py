"""Raven's selection tables, for one recording or for a sequence of them."""

from collections.abc import Iterator
from dataclasses import replace

from sedadapt.errors import InputError
from sedadapt.formats.entries import Entry, event_of, value_of
from sedadapt.formats.grid import Grid, heading_key
from sedadapt.formats.table import records, row_event
from sedadapt.formats.text import class_name, from_cell, located, number, shown


def is_raven(grid: Grid) -> bool:
    return any(heading_key(cell) in ("selection", "fileoffset", "beginfile", "beginpath") for cell in grid.header)


def read_raven(grid: Grid) -> Iterator[Entry]:
    first_name = None
    for line, row in _selections(grid):
        with located(grid.path, f"line {line}"):
            name, event = from_cell(row.get("file", "")), row_event(row)
            first_name = name if first_name is None else first_name
            if "file" in row and not name:
                raise InputError("the file name is missing")
            if "file_offset" in row:
                onset = value_of(row["file_offset"], "file offset")
                if not name and abs(onset - event.onset_seconds) > 0.01:
                    raise InputError(
                        "the table covers several recordings but has no 'Begin File' column; add it in Raven"
                    )
                offset = round(onset + (event.offset_seconds - event.onset_seconds), 9)
                event = replace(event_of(onset, max(onset, offset), event.label), confidence=event.confidence)
            elif name != first_name:
                raise InputError(
                    "the table covers several recordings but has no 'File Offset (s)' column; add it in Raven"
                )
        yield name, event


def _selections(grid: Grid) -> list[tuple[int, dict[str, str]]]:
    """One row per selection. Raven repeats it for each view, where some cells may be blank."""
    selections: list[tuple[int, dict[str, str]]] = []
    latest: dict[object, tuple[int, dict[str, str]]] = {}
    for line, row in records(grid):
        # Tables that were pasted together repeat numbers, so a number alone does not identify a selection.
        key = (row["selection"], number(row["onset"]), number(row.get("offset", ""))) if row.get("selection") else line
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
