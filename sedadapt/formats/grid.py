"""Finds the table in a text file: its separator, where it starts, and what each column means."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.formats.names import has_audio_suffix, listing
from sedadapt.formats.text import located, number, shown

log = logging.getLogger(__name__)

_TITLE_LINES = 100
_AUDACITY = re.compile(r"(\d+[.,]\d{6}\t){2}")
# The headings of each role, as heading_key gives them. The first one present wins.
_HEADINGS = {
    role: headings.split()
    for role, headings in {
        "file": "filename beginpath beginfile filepath audiofile audiofilename soundfile soundfiles file path "
        "recording audio clip fname wav",
        "onset": "onset begintime starttime onsettime eventonset start begin tmin",
        "offset": "offset endtime stoptime offsettime eventoffset end stop tmax",
        "duration": "duration deltatime length",
        "label": "eventlabel label annotation species commonname class classname soundevent event category "
        "speciescode scientificname sound calltype tag tags type",
        "confidence": "confidence probability",
        "selection": "selection",
        "view": "view",
        "file_offset": "fileoffset",
    }.items()
}


@dataclass(frozen=True)
class Grid:
    """A table. ``header`` is empty if it has none; ``columns`` gives the position of each role that it has."""

    path: Path
    text: str
    separator: str
    skipped_lines: int
    header: list[str]
    columns: dict[str, int]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank or a repeat of the header, with its line number."""
        quoting = '"' in self.text and (
            self.separator != "\t" or (not _AUDACITY.match(self.text) and self._quotes_pair_up())
        )
        reader = _reader(self._lines(), self.separator, quoting)
        line = self.skipped_lines + 1
        try:
            for raw in reader:
                cells = _tidy(raw)
                if quoting and any("\n" in cell and cell.count(self.separator) >= len(raw) - 1 for cell in raw):
                    raise csv.Error("a quote runs into the next row")
                if len(raw) == 1 and cells and not has_audio_suffix(cells[0]):
                    self._comment(line, cells[0])
                elif cells and cells != self.header:
                    yield line, cells
                line = self.skipped_lines + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line}: unclosed quote or overlong cell ({error})") from None

    def by_role(self, cells: list[str]) -> dict[str, str]:
        """A row's cells by role. Cells that a short row lacks are empty."""
        return {role: cells[index] if index < len(cells) else "" for role, index in self.columns.items()}

    def with_label_column(self, heading: str | None) -> "Grid":
        """The table with its classes under ``heading``, or else under the first usual heading that has any."""
        keys = [heading_key(cell) for cell in self.header]
        if heading is not None and heading_key(heading) not in keys:
            raise InputError(f"{self.path}: no column {heading!r}; it has {listing(self.header, 40) or 'no header'}")
        wanted = _HEADINGS["label"] if heading is None else [heading_key(heading)]
        places = [keys.index(key) for key in wanted if key in keys]
        if len(places) > 1:
            places = [place for place in places if any(any(cells[place : place + 1]) for _, cells in self.rows())]
        return replace(self, columns={**self.columns, "label": places[0]}) if places else self

    def _comment(self, line: int, text: str) -> None:
        if not text.startswith("#"):
            raise InputError(f"{self.path}, line {line}: expected cells split by {self.separator!r}, got {shown(text)}")
        log.info("%s, line %d: passed over as a comment: %s", self.path, line, shown(text))

    def _lines(self) -> Iterator[str]:
        return islice(io.StringIO(self.text, newline=None), self.skipped_lines, None)

    def _quotes_pair_up(self) -> bool:
        """Audacity and Raven do not quote, so a stray quote in their files is a plain character."""
        try:
            for _ in _reader(self._lines(), self.separator, True):
                pass
        except csv.Error:
            return False
        return True


def find_grid(path: Path, text: str) -> Grid | None:
    """The table that starts at the first header or row of times, or None if there is none."""
    lines = list(islice(io.StringIO(text, newline=None), _TITLE_LINES))
    # Any prose has spaces, so they separate cells only as a last resort, and where at least half the lines hold times.
    timed = [bool(_positional_columns(_split(line, " "), " ")) for line in lines if line.strip()]
    for separators, headed in product(("\t;,|", " " if 2 * sum(timed) >= len(timed) else ""), (True, False)):
        for (index, line), separator in product(enumerate(lines), separators):
            cells = _split(line, separator)
            with located(path, f"line {index + 1}"):
                columns = _named_columns(cells) if headed else _positional_columns(cells, separator)
            if columns and headed:
                _pass_over(path, lines[:index], separator, width=None)
                return Grid(path, text, separator, index + 1, cells, columns)
            if columns:
                start = next((i for i in range(index) if _names_audio(lines[i], separator)), index)
                _pass_over(path, lines[:start], separator, width=len(cells))
                return Grid(path, text, separator, start, [], columns)
    if any(_names_audio(line, "\t") and line.count("\t") == 3 for line in lines):
        return Grid(path, text, "\t", 0, [], {"file": 0, "onset": 1, "offset": 2, "label": 3})
    return None


def heading_key(heading: str) -> str:
    """A heading without case, spaces, punctuation or a unit of seconds."""
    return re.sub(r"[\W_]+(s|secs?|seconds?)\W*$|[\W_]", "", heading[:99].casefold())


def _reader(lines: Iterable[str], separator: str, quoting: bool) -> "csv._reader":  # type: ignore[name-defined]
    mode = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=separator, quoting=mode, skipinitialspace=True, strict=True)  # type: ignore[arg-type]


def _tidy(raw: list[str]) -> list[str]:
    cells = [cell.strip() for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split(line: str, separator: str) -> list[str]:
    return _tidy(next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), []))


def _names_audio(line: str, separator: str) -> bool:
    return any(map(has_audio_suffix, _split(line, separator)[:1]))


def _named_columns(cells: list[str]) -> dict[str, int]:
    """The roles in a header, or nothing if the row is not one."""
    keys = [heading_key(cell) for cell in cells]
    found = {role: key for role, known in _HEADINGS.items() if (key := next((k for k in known if k in keys), None))}
    if "onset" not in found or not found.keys() & {"offset", "duration"}:
        return {}
    for role, key in found.items():
        if keys.count(key) > 1:
            raise InputError(f"two columns are called {shown(cells[keys.index(key)])}; which holds the {role}?")
    return {role: keys.index(key) for role, key in found.items()}


def _positional_columns(cells: list[str], separator: str) -> dict[str, int]:
    """The roles in a row of a file with no header, from where its times stand, or nothing if it has none."""
    shape = "".join("t" if number(cell) is None else "n" for cell in cells)
    if shape == "nt" and separator == "\t":  # Audacity's short form of a point label.
        shape = "nn"
    if not (match := re.match("t{0,2}(?=nn)", shape)):
        return {}
    first = match.end()
    columns = {"onset": first, "offset": first + 1, "label": first + 2}
    if shape[first + 2 :] == "tn":
        columns["confidence"] = first + 3
    return {"file": 0, **columns} if first else columns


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
                f"{path}, line {line}: expected columns called onset, offset (in seconds) and event_label, "
                f"got {shown(title.strip())}"
            )
        if cells:
            log.info("%s, line %d: passed over as a title: %s", path, line, shown(title.strip()))
