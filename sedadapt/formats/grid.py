"""Finds the table in a text file: its separator, its header and its rows."""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.formats.headings import KNOWN, has_times, heading_key
from sedadapt.formats.names import has_audio_suffix
from sedadapt.formats.text import from_cell, number, shown
from sedadapt.label_options import NO_COLUMN, LabelOptions

log = logging.getLogger(__name__)

SONIC_VISUALISER_TIME = re.compile(r"\d+\.\d{9}")
_AUDACITY = re.compile(r"(\d+[.,]\d{6}\t){2}")
_TITLE_LINES = 100
_SEPARATORS = "\t;,|"


@dataclass(frozen=True)
class Grid:
    """A table. ``header`` is empty if it has none. Each row has its line number, and no empty cells at its end."""

    path: Path
    header: list[str]
    rows: list[tuple[int, list[str]]]
    separator: str = "\t"

    def column(self, place: int) -> list[str]:
        """The cells of a column that are not empty."""
        return [cells[place] for _, cells in self.rows if place < len(cells) and cells[place]]


def find_grid(path: Path, text: str, options: LabelOptions) -> Grid | None:
    """The table that starts at the first header or row of times, or None if there is none."""
    lines = list(islice(io.StringIO(text, newline=None), _TITLE_LINES))
    named = {heading_key(name) for name in options.columns().values() if not name.isdecimal()} - {NO_COLUMN}

    def first(test: Callable[[int, str], bool], separators: str) -> tuple[int, str] | None:
        return next((pair for pair in product(range(len(lines)), separators) if test(*pair)), None)

    def heads_times(index: int, separator: str) -> bool:
        keys = [heading_key(cell) for cell in _split(lines[index], separator)]
        return has_times(keys) or (len(keys) > 1 and not named.isdisjoint(keys))

    def heads_files(index: int, separator: str) -> bool:
        cells = _split(lines[index], separator)
        if len(cells) < 2 or any(number(cell) is not None or has_audio_suffix(cell) for cell in cells):
            return False
        below = next(filter(None, (_split(line, separator) for line in lines[index + 1 :])), [])
        known = all(KNOWN[role] & set(map(heading_key, cells)) for role in ("file", "label"))
        return known or (1 < len(below) <= len(cells) and any(map(has_audio_suffix, below)))

    def holds_times(index: int, separator: str) -> bool:
        return times_start(_split(lines[index], separator), separator) is not None

    def names_audio(index: int, separator: str) -> bool:
        return separator in lines[index] and any(map(has_audio_suffix, _split(lines[index], separator)[:1]))

    # Any prose has spaces, so they separate cells only as a last resort, and where at least half the lines hold times.
    timed = [holds_times(index, " ") for index, line in enumerate(lines) if line.strip()]
    for separators in (_SEPARATORS, " " if 2 * sum(timed) >= len(timed) else ""):
        if found := first(heads_times, separators) or first(heads_files, separators.strip(" ")):
            index, separator = found
            _pass_over(path, lines[:index], separator, width=None)
            header = list(map(from_cell, _split(lines[index], separator)))
            return Grid(path, header, list(_rows(path, text, separator, index + 1, header)), separator)
        if found := first(holds_times, separators) or first(names_audio, separators.strip(" ")):
            index, separator = found
            start = next((i for i in range(index) if has_audio_suffix("".join(_split(lines[i], separator)[:1]))), index)
            _pass_over(path, lines[:start], separator, width=len(_split(lines[index], separator)))
            return Grid(path, [], list(_rows(path, text, separator, start, [])), separator)
    return None


def times_start(cells: list[str], separator: str) -> int | None:
    """Where the times stand in a row of a file with no header, or None if it has none."""
    shape = shape_of(cells)
    if shape == "nt" and (separator == "\t" or SONIC_VISUALISER_TIME.fullmatch(cells[0])):  # A point label.
        return 0
    return match.end() if (match := re.match("t{0,2}(?=nn)", shape)) else None


def shape_of(cells: list[str]) -> str:
    """An ``n`` for each number and a ``t`` for each other cell."""
    return "".join("t" if number(cell) is None else "n" for cell in cells)


def _rows(path: Path, text: str, separator: str, skipped: int, header: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank or a repeat of the header, with its line number."""

    def reader(quoting: bool) -> "csv._reader":  # type: ignore[name-defined]
        lines = islice(io.StringIO(text, newline=None), skipped, None)
        mode = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=separator, quoting=mode, skipinitialspace=True, strict=True)  # type: ignore[arg-type]

    # Audacity and Raven do not quote, so a quote in their files is a plain character.
    quoting = '"' in text and (separator != "\t" or (not _AUDACITY.match(text) and _reads_through(reader(True))))
    rows, line = reader(quoting), skipped + 1
    try:
        for raw in rows:
            cells = _tidy(raw)
            if quoting and any("\n" in cell and cell.count(separator) >= len(raw) - 1 for cell in raw):
                raise csv.Error("a quote runs into the next row")
            if len(raw) == 1 and cells and not has_audio_suffix(cells[0]):
                if not cells[0].startswith("#"):
                    raise InputError(f"{path}, line {line}: expected cells split by {separator!r}, got {shown(raw[0])}")
                log.info("%s, line %d: passed over as a comment: %s", path, line, shown(cells[0]))
            elif cells and cells != header and cells[0] != "\\":  # The last holds an Audacity label's frequencies.
                yield line, list(map(from_cell, cells))
            line = skipped + rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: unclosed quote or overlong cell ({error})") from None


def _reads_through(rows: Iterable[list[str]]) -> bool:
    try:
        for _ in rows:
            pass
    except csv.Error:
        return False
    return True


def _tidy(raw: list[str]) -> list[str]:
    cells = [cell.strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split(line: str, separator: str) -> list[str]:
    return _tidy(next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), []))


def _pass_over(path: Path, titles: list[str], separator: str, *, width: int | None) -> None:
    """Report the lines above a table, and refuse those that may be events or headings that change its meaning."""
    for line, title in enumerate(titles, 1):
        cells = [cell for cell in _split(title, separator) if cell]
        times = sum(number(cell) is not None for cell in cells)
        if len(cells) > 2 and times > (width is None) and separator != " ":
            raise InputError(
                f"{path}, line {line}: expected an onset, an offset and a label, got {shown(title.strip())}"
            )
        if width and len(cells) >= width and not title.startswith("#"):
            raise InputError(
                f"{path}, line {line}: expected columns called onset, offset and event_label, got "
                f"{shown(title.strip())}; name them with --start-column, --end-column and --label-column"
            )
        if cells:
            log.info("%s, line %d: passed over as a title: %s", path, line, shown(title.strip()))
