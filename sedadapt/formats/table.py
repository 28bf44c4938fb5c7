"""Tables with a row for each event or for each clip, whichever program or person made them."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sedadapt.errors import InputError
from sedadapt.events import Mark
from sedadapt.formats.columns import PRESENCE, Columns
from sedadapt.formats.entries import LabelFile, share_of, stretch_of, value_of
from sedadapt.formats.grid import Grid
from sedadapt.formats.headings import heading_key, unit_seconds
from sedadapt.formats.text import class_name, located, number, shown

Row = dict[str, str]
"""Cells by role. Those of a column that is named after a class are under ``=`` and its name."""

_EMPTY = {"", "na", "n/a", "nan", "null", "none", "-"}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LISTS = ("eventlabels", "labels", "manualid")
_KALEIDOSCOPES = ("manualid", "autoid")
_DENIALS = {"0", "0.0", "no", "n", "false", "neg", "absent", "not_present"}
_HIGHEST_RATING = 10
_SAMPLES = re.compile(r"([1-9]\d{0,8}) ?Hz", re.IGNORECASE)


def read_table(file: LabelFile, grid: Grid, columns: Columns) -> None:
    rows = list(records(grid, columns))
    _tell_folders_apart(rows)
    heading = heading_key(grid.header[columns.places["label"]]) if "label" in columns.places and grid.header else ""
    listed = heading in _LISTS
    for line, row in rows:
        place, name, label = f"line {line}", row.get("file", ""), row.get("label", "")
        with located(grid.path, place):
            if "file" in row and not name:
                raise InputError("the file name is missing")
            file.add(name)
            if is_denied(row) or (heading in _KALEIDOSCOPES and label == "Noise"):
                continue
            if row.get("tag"):
                times = row.get("tag_start"), row.get("tag_end")
                file.add_tag(place, name, row["tag"], *(stretch_of(*times) if any(times) else ()))
            if "start" not in row:
                _add_tags(file, place, row, columns, may_be_empty=listed)
            elif (
                name
                and {row["start"].lower(), row.get("end", row.get("duration", "")).lower(), label.lower()} <= _EMPTY
            ):
                continue
            elif columns.classes:
                start, end = stretch(grid, columns, row)
                for label, present in _presence(file, row, columns):
                    if present:
                        file.add_stretch(place, name, start, end, label)
                    elif present is None:
                        file.add(name, Mark(start, end, label))
            else:
                for each in (listed and _split(label)) or [label]:
                    file.add_stretch(place, name, *stretch(grid, columns, row), each, row.get("confidence"))


def records(grid: Grid, columns: Columns) -> Iterator[tuple[int, Row]]:
    """Each row's line number and cells by role, refusing rows whose cells may have slipped or be misread."""
    places = columns.places | {f"={label}": place for label, place in columns.classes.items()}
    marks: dict[str, str] = {}
    doubtful: tuple[int, str] | None = None
    confidences = grid.column(places["confidence"]) if "confidence" in places else []
    in_percent = _HIGHEST_RATING < max((number(cell) or 0 for cell in confidences), default=0) <= 100
    for line, cells in grid.rows:
        if len(cells) != columns.width or len(cells) == 2:
            with located(grid.path, f"line {line}"):
                cells = _fitted(grid, columns, cells)
        row = {role: cells[place] if place < len(cells) else "" for role, place in places.items()}
        if in_percent:
            row["confidence"] = row["confidence"].removesuffix("%") + "%"
        for cell in (row.get("start", ""), row.get("end", "")):
            if ("." in cell) != ("," in cell):
                marks["." if "." in cell else ","] = cell
                doubtful = doubtful or ((line, cell) if _THOUSANDS.fullmatch(cell) else None)
        if len(marks) == 2 and doubtful:
            raise InputError(
                f"{grid.path}, line {line}: times have both points ({marks['.']}) and commas ({marks[',']}), "
                f"so {doubtful[1]} on line {doubtful[0]} may be thousands; use one decimal mark and no other"
            )
        yield line, row


def is_denied(row: Row) -> bool:
    """Whether a column such as ``present`` or ``correct`` says that the row's class is not there."""
    return row.get("present", "").lower() in _DENIALS


def stretch(grid: Grid, columns: Columns, row: Row) -> tuple[float, float]:
    """A row's start and end in seconds."""

    def seconds(role: str, what: str) -> float:
        unit = unit_seconds(grid.header[columns.places[role]]) if grid.header and ":" not in row[role] else 1
        if (stated := row.get("time_format", "")).casefold() not in ("", "decimal"):  # Audition's
            if not (rate := _SAMPLES.fullmatch(stated)):
                raise InputError(f"times are in {shown(stated)}; export them as decimal or as samples")
            unit = 1 / int(rate[1])
        return value_of(row[role], what) * unit

    start = seconds("start", "onset")
    end = seconds("end", "offset") if "end" in row else start + seconds("duration", "duration")
    return stretch_of(round(start, 9), round(end, 9))


def _add_tags(file: LabelFile, place: str, row: Row, columns: Columns, *, may_be_empty: bool) -> None:
    name, share = row["file"], share_of(row.get("confidence"))
    for label, present in _presence(file, row, columns):
        if present is not False:
            file.add(name, Mark(label=label, tag=bool(present)))
    if not columns.classes and (share is None or share >= file.options.least_confidence):
        for label in _split(row.get("label", "")) or [""] * (not may_be_empty):
            file.add_tag(place, name, label)


def _presence(file: LabelFile, row: Row, columns: Columns) -> Iterator[tuple[str, bool | None]]:
    """Each class that has a column, and whether it is present, if that is known."""
    for heading in columns.classes:
        label = (len(columns.classes) == 1 and file.options.class_name) or heading
        yield class_name(label), PRESENCE.get(row[f"={heading}"].upper())


def _split(cell: str) -> list[str]:
    """The labels in ``a,b``, ``a; b`` or ``['a', 'b']``."""
    if listed := re.fullmatch(r"\[(.*)\]", cell):
        return [part for each in listed[1].split(",") if (part := each.strip(" '\""))]
    return [part for each in re.split("[,;|]", cell) if (part := each.strip())]


def _tell_folders_apart(rows: list[tuple[int, Row]]) -> None:
    """Where a column of folders shows that two files share a name, each name takes its folder."""
    folders = defaultdict(set)
    for _, row in rows:
        folders[row.get("file")].add(row.get("folder"))
    if any(name and len(own) > 1 for name, own in folders.items()):
        for _, row in rows:
            row["file"] = "/".join(filter(None, [row["folder"].replace("\\", "/"), row["file"]]))


def _fitted(grid: Grid, columns: Columns, cells: list[str]) -> list[str]:
    label, width = columns.places.get("label"), columns.width
    if not grid.header and label == 2 and len(cells) == 2 and number(cells[1]) is None:
        return [cells[0], *cells]  # The short form of a point label.
    if grid.separator == " " and label == width - 1 and len(cells) > width and number(cells[-1]) is None:
        return [*cells[:label], " ".join(cells[label:])]
    if len(cells) > width:
        hint = "put quotes around text or times that hold a comma, or " * (grid.separator == ",")
        raise InputError(f"expected at most {width} columns, got {len(cells)}; {hint}add a heading for each")
    return cells
