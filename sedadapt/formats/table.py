"""Tables with a row per event: DCASE's TSV and CSV, TUT's ``.ann``, and Audacity's and Scaper's three columns."""

import re
from collections.abc import Iterator

from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.formats.entries import Entry, event_of, value_of
from sedadapt.formats.grid import Grid
from sedadapt.formats.text import NotLabelsError, from_cell, located, number, shown

_BLANKS = {"", "na", "n/a", "nan", "null", "none", "-"}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_table(grid: Grid) -> Iterator[Entry]:
    for line, row in records(grid):
        with located(grid.path, f"line {line}"):
            name = from_cell(row.get("file", ""))
            if "file" in row and not name:
                raise InputError("the file name is missing")
            values = (row.get(role, "") for role in ("onset", "offset", "duration", "label"))
            entry = name, None if name and all(value.lower() in _BLANKS for value in values) else row_event(row)
        yield entry


def records(grid: Grid) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and cells by role, refusing rows whose cells may have slipped or be misread."""
    marks: dict[str, str] = {}
    doubtful: tuple[int, str] | None = None
    for line, cells in grid.rows():
        if cells[0] == "\\":
            continue  # The frequencies of the Audacity label above.
        with located(grid.path, f"line {line}"):
            row = grid.by_role(_fitted(grid, cells))
        for cell in (row["onset"], row.get("offset", "")):
            if ("." in cell) != ("," in cell):
                marks["." if "." in cell else ","] = cell
                doubtful = doubtful or ((line, cell) if _THOUSANDS.fullmatch(cell) else None)
        if len(marks) == 2 and doubtful:
            raise InputError(
                f"{grid.path}, line {line}: times have both points ({marks['.']}) and commas ({marks[',']}), "
                f"so {doubtful[1]} on line {doubtful[0]} may be thousands; use one decimal mark and no other"
            )
        if "label" not in row:
            headings = ", ".join(map(shown, grid.header[:40]))
            raise NotLabelsError(f"{grid.path}: no label column among {headings}; name it with convert --label-column")
        yield line, row


def row_event(row: dict[str, str]) -> Event:
    offset: object = row.get("offset")
    if offset is None:
        offset = round(value_of(row["onset"], "onset") + value_of(row["duration"], "duration"), 9)
    return event_of(row["onset"], offset, from_cell(row["label"]), row.get("confidence"))


def _fitted(grid: Grid, cells: list[str]) -> list[str]:
    if grid.header:
        width = len(grid.header)
    elif "file" in grid.columns:
        width = 7 if grid.columns["onset"] == 2 else len(grid.columns)  # TUT adds a source and a recording id.
    else:
        width = len(grid.columns)
        if len(cells) == 2 and number(cells[1]) is None:
            return [cells[0], *cells]  # Audacity's short form of a point label.
    label = grid.columns.get("label")
    if grid.separator == " " and label == width - 1 and len(cells) > width and number(cells[-1]) is None:
        return [*cells[:label], " ".join(cells[label:])]
    if len(cells) > width:
        hint = (
            "put quotes around text or times that hold a comma" if grid.separator == "," else "add a heading for each"
        )
        raise InputError(f"expected at most {width} columns, got {len(cells)}; {hint}")
    return cells
