"""Decides what each column of a table means, and refuses where the table could be read in two ways."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from sedadapt.errors import InputError
from sedadapt.formats.grid import SONIC_VISUALISER_TIME, Grid, shape_of, times_start
from sedadapt.formats.headings import (
    DCASE,
    KNOWN,
    MAY_HOLD_NOTES,
    MAY_NAME_A_FILE,
    NAMES_A_FILE,
    RANKS,
    SAYS_NOTHING,
    heading_key,
)
from sedadapt.formats.names import has_audio_suffix, listing
from sedadapt.formats.text import NotesError, NotLabelsError, number, shown
from sedadapt.label_options import NO_COLUMN, LabelOptions

PRESENCE = {"POS": True, "NEG": False, "UNK": None, "1": True, "0": False, "1.0": True, "0.0": False}
PRESENCE |= {"TRUE": True, "FALSE": False}
"""What a cell says in a column that is named after a class."""

_FEW_SHOT = {"POS", "NEG", "UNK"}
_SPOKEN = {"file": "file", "start": "start", "end": "end", "duration": "duration", "label": "class", "tag": "tags"}


@dataclass(frozen=True)
class Columns:
    """The place of each role that a table has, the columns that are named after classes, and how many there may be."""

    places: dict[str, int]
    width: int
    classes: dict[str, int] = field(default_factory=dict)

    def described(self, grid: Grid) -> str:
        roles = (
            _SPOKEN
            | {"confidence": "confidence", "present": "presence"}
            | ({} if "start" in self.places else {"label": "clip tags"})
        )
        parts = [f"{_title(grid, self.places[role])} as {word}" for role, word in roles.items() if role in self.places]
        return ", ".join(parts + ["a column for each class"] * bool(self.classes))


def find_columns(grid: Grid, options: LabelOptions, *, one_recording: bool) -> Columns:
    """``one_recording`` says that the table is named after an audio file, so it needs no column of names."""
    given = _given(grid, options)
    if grid.header:
        return _Headed(grid, given).columns(options, one_recording)
    columns = _positional(grid, given)
    places = {role: place for role, place in columns.places.items() if place not in given.values()} | given
    return Columns({role: place for role, place in places.items() if place is not None}, columns.width)


def _title(grid: Grid, place: int) -> str:
    return shown(grid.header[place]) if grid.header and grid.header[place] else f"column {place + 1}"


def _given(grid: Grid, options: LabelOptions) -> dict[str, int | None]:
    """The place of each column that the user named, or None for one that they said is not there."""
    keys, given = [heading_key(cell) for cell in grid.header], dict[str, int | None]()
    width = len(keys) or max((len(cells) for _, cells in grid.rows), default=0)
    for role, name in options.columns().items():
        if name in grid.header or heading_key(name) in keys:
            given[role] = grid.header.index(name) if name in grid.header else keys.index(heading_key(name))
        elif options.shared and (DCASE[role] in keys or not (keys or name.isdecimal() or name == NO_COLUMN)):
            continue
        elif name == NO_COLUMN:
            given[role] = None
        elif name.isdecimal() and 0 < int(name[:9]) <= width:
            given[role] = int(name[:9]) - 1
        else:
            has = listing(grid.header, 40) or f"no header, so give a number from 1 to {width}"
            raise InputError(f"{grid.path}: no column {name!r}; it has {has}")
    return given


def _positional(grid: Grid, given: dict[str, int | None]) -> Columns:
    """The roles in a table with no header, from where its times stand."""
    widest = max((len(cells) for _, cells in grid.rows), default=0)
    if given.get("start") is not None and given.get("end") is not None:
        if not (free := [place for place in range(widest) if place not in given.values()]):
            return Columns({}, widest)
        named = [place for place in free if all(map(has_audio_suffix, grid.column(place)))]
        rest = [place for place in free if place not in named]
        if "label" not in given and len(rest) > 1:
            raise InputError(f"{grid.path}: which column holds the class? Give its number with --label-column")
        return Columns(dict(zip(["file"], named, strict=False)) | dict(zip(["label"], rest, strict=False)), widest)
    timed = [cells for _, cells in grid.rows if times_start(cells, grid.separator) is not None]
    if not timed or ("start" in given and given["start"] is None):
        if widest == 1:
            return Columns({"file": 0, "start": 1, "end": 2, "label": 3}, 4)
        if "label" not in given and widest > 2:
            raise NotLabelsError(
                f"{grid.path}, line {grid.rows[0][0]}: expected a file, an onset, an offset and a label, or a file "
                "and its tags; give the columns' numbers with --start-column, --end-column and --label-column"
            )
        return Columns({"file": 0, "label": 1}, widest)
    row = max(timed[:100], key=lambda cells: "t" in shape_of(cells)[2:])  # One that has its label, if any does.
    first, shape = times_start(row, grid.separator) or 0, shape_of(row)
    exported = SONIC_VISUALISER_TIME.fullmatch(row[0])
    if (shape == "nnnt" and (grid.separator != "," or "." in row[0])) or (shape == "nnn" and exported):
        return _three_numbers(grid, sure=bool(exported))
    if shape == "nnn" and "label" not in given and not all(cell.isdecimal() for cell in grid.column(2)):
        raise InputError(
            f"{grid.path}, line {grid.rows[0][0]}: three numbers and no label, so which are the times? Give "
            "--start-column and --end-column as numbers, with --label-column none and --class NAME"
        )
    if shape in ("nnnnt", "nnnn") and exported and all((number(cell) or 0) > 1 for cell in grid.column(3)):
        return Columns({"start": 0, "end": 1, "label": 4}, 5)  # Sonic Visualiser's boxes, with two frequencies.
    places = {"file": 0} if first else {}
    places |= {"start": first, "end": first + 1, "label": first + 2}
    if shape[first + 2 :] == "tn" and first < 2:
        places["confidence"] = first + 3
    return Columns(places, 7 if first == 2 else len(places))  # TUT adds a scene, a source and a recording id.


def _three_numbers(grid: Grid, *, sure: bool) -> Columns:
    """Sonic Visualiser's regions have a time, a value, a duration and a label. Other tables can look the same."""
    rows = [[number(cell) or 0 for cell in [*cells, "", ""][:3]] for _, cells in grid.rows]
    if not sure and all(abs(end - start - length) < 0.002 for start, end, length in rows):
        return Columns({"start": 0, "end": 1, "label": 3}, 4)
    numbered = all(cell.isdecimal() for cell in grid.column(0)) and all(start <= end for _, start, end in rows)
    scored = all(start <= end for start, end, _ in rows) and (
        all(third <= 1 for *_, third in rows) or not all(cell.isdecimal() for cell in grid.column(1))
    )
    if not sure and (numbered or scored):
        raise InputError(
            f"{grid.path}, line {grid.rows[0][0]}: three numbers stand before the label, so which are the times? "
            "Give --start-column, --end-column and --label-column as numbers, or add a header"
        )
    return Columns({"start": 0, "duration": 2, "label": 3}, 4)


class _Headed:
    """The roles in a table with a header."""

    def __init__(self, grid: Grid, given: dict[str, int | None]) -> None:
        self.grid, self.given, self.keys = grid, given, [heading_key(cell) for cell in grid.header]
        self.places = {role: place for role, place in given.items() if place is not None}

    def columns(self, options: LabelOptions, one_recording: bool) -> Columns:
        self._settle_known_layouts()
        for role in RANKS:
            if role not in self.places and role not in self.given and (place := self._ranked(role)) is not None:
                self.places[role] = place
        self._settle_times()
        classes = self._class_columns()
        if "file" not in self.places and "file" not in self.given:
            self._find_file(classes, one_recording)
        if "start" not in self.places:
            self._require_clips(classes)
        self._require_no_rival()
        if self.grid.rows and not (classes or "label" in self.places or options.class_name):
            others = self._unexplained(classes)
            raise (NotLabelsError if others or "start" in self.places else NotesError)(
                f"{self.grid.path}: no label column among {listing(map(shown, self.grid.header), 40)}; name it with "
                "--label-column, or give the class of every row with --class NAME"
            )
        return Columns(self.places, len(self.keys), classes)

    def _settle_known_layouts(self) -> None:
        """Where a program's own headings stand together, they win over any that people added."""
        for layout in (
            {"start": "begintime", "end": "endtime"},  # Raven
            {"start": "onset", "end": "offset"},  # DCASE
            {"label": "name", "time_format": "timeformat"},  # Audition
        ):
            if all(self.keys.count(key) == 1 for key in layout.values()):
                for role, key in layout.items():
                    if role not in self.given and self.keys.index(key) not in self.places.values():
                        self.places.setdefault(role, self.keys.index(key))

    def _ranked(self, role: str) -> int | None:
        """The column of the best rank that has anything in it."""
        free = [(place, key) for place, key in enumerate(self.keys) if place not in self.places.values()]
        empty = None
        for rank in RANKS[role]:
            rivals = []
            for family in rank:
                for known in family:
                    places = [place for place, key in free if key == known]
                    empty = next(iter(places), None) if empty is None else empty
                    if filled := [place for place in places if self.grid.column(place)]:
                        rivals += filled
                        break
            if role in ("start", "end"):  # A date or a time of day is no rival of a number.
                rivals = [place for place in rivals if number(self.grid.column(place)[0]) is not None] or rivals
            if role in DCASE and any(self.grid.column(a) != self.grid.column(b) for a, b in pairwise(rivals)):
                raise self._either(role, rivals)
            if rivals:
                return rivals[0]
        return empty

    def _either(self, role: str, places: list[int]) -> InputError:
        titles = " or ".join(_title(self.grid, place) for place in places[:5])
        return InputError(f"{self.grid.path}: the {_SPOKEN[role]} could be in {titles}; choose with --{role}-column")

    def _settle_times(self) -> None:
        places, keys = self.places, self.keys
        if "start" not in places and "start" not in self.given and "duration" in places:
            if "end" not in self.given and "end" in places and keys[places["end"]] == "offset":
                places["start"] = places.pop("end")  # Kaleidoscope's OFFSET is the way into the file.
            elif "time" in keys:
                places["start"] = keys.index("time")
        if "end" in places and keys[places["end"]] in KNOWN["duration"]:
            places["duration"] = places.pop("end")
        if "start" not in places and "start" in self.given:
            places.pop("end", None)
        if "end" in places or "start" not in places:
            places.pop("duration", None)
        if ("start" in places) != ("end" in places or "duration" in places):
            role = "end" if "start" in places else "start"
            raise InputError(
                f"{self.grid.path}: no {role} among {listing(map(shown, self.grid.header), 40)}; "
                f"name it with --{role}-column"
            )
        for role in {"start", "end", "duration"} & places.keys():
            if re.search("sample|frame", keys[places[role]]):
                raise InputError(f"{self.grid.path}: {_title(self.grid, places[role])} is not in seconds; convert it")

    def _unexplained(self, classes: dict[str, int]) -> list[int]:
        """The columns with anything in them whose headings give no hint."""
        known, used = set().union(*KNOWN.values()), {*self.places.values(), *classes.values()}
        return [
            place
            for place, key in enumerate(self.keys)
            if place not in used and key not in known and not SAYS_NOTHING.search(key) and self.grid.column(place)
        ]

    def _class_columns(self) -> dict[str, int]:
        """DCASE's few-shot layout has POS, NEG or UNK under each class. Other tables have 1 or 0."""
        cells = {place: {cell.upper() for cell in self.grid.column(place)} for place in range(len(self.keys))}
        found = [place for place, own in cells.items() if own and own <= _FEW_SHOT]
        if (label := self.places.get("label")) is not None and label not in found:
            if "label" not in self.given or not cells[label] or not cells[label] <= PRESENCE.keys():
                return {}
            found = [label] * (self.keys[label] not in KNOWN["label"])
        elif not found and "label" not in self.given:
            found = [place for place in self._unexplained({}) if self.keys[place] and cells[place] <= PRESENCE.keys()]
            found *= len(found) > 1
        if found:
            self.places.pop("label", None)
        return {self.grid.header[place]: place for place in found}

    def _find_file(self, classes: dict[str, int], one_recording: bool) -> None:
        """Without this, events of many recordings would be taken for one's."""
        grid = self.grid
        free = [place for place in range(len(self.keys)) if place not in self.places.values() and grid.column(place)]
        others = self._unexplained(classes)
        named = [place for place in free if all(map(has_audio_suffix, grid.column(place)))] or [
            place
            for place in others
            if NAMES_A_FILE.search(self.keys[place]) and not one_recording and "t" in shape_of(grid.column(place))
        ]
        if len(named) > 1:
            raise self._either("file", named)
        if named:
            self.places["file"] = named[0]
        if named or one_recording or not self.places.keys().isdisjoint(["selection", "time_format"]):
            return
        others += [place for place in free if MAY_NAME_A_FILE.search(self.keys[place]) and place not in others]
        others += [self.places["folder"]] if "folder" in self.places else []
        doubts = [place for place in others if self._could_name_recordings(place)]
        if len(doubts) == 1 and not (classes or "label" in self.places or "label" in self.given):
            raise NotLabelsError(
                f"{grid.path}: {_title(grid, doubts[0])} could hold classes or recordings; give it as "
                "--label-column or --file-column, or give --file-column none"
            )
        if doubts:
            raise InputError(
                f"{grid.path}: {' or '.join(_title(grid, place) for place in doubts[:5])} may tell recordings "
                "apart; give --file-column HEADING, or --file-column none if the table is of one recording"
            )

    def _could_name_recordings(self, place: int) -> bool:
        """Measurements and the numbers of rows cannot, and a column that never changes tells nothing apart."""
        cells = self.grid.column(place)
        if len(distinct := set(cells)) == 1 or len(cells) < len(self.grid.rows):
            return False
        if all(cell.isdecimal() for cell in distinct):
            if len(distinct) < len(cells) or not re.fullmatch(r"|id|index|row|n[or]?|number|.*0", self.keys[place]):
                return True
            starts = [number(cell) or 0 for cell in self.grid.column(self.places.get("start", place))]
            return bool(self.keys[place]) and cells[0] not in "01" and any(a >= b for a, b in pairwise(starts))
        return "t" in shape_of(list(distinct))

    def _require_no_rival(self) -> None:
        """Under a heading such as Annotation, people put classes, or notes beside a column of their own for those."""
        label = self.places.get("label")
        if (
            label is None
            or "label" in self.given
            or "time_format" in self.places
            or self.keys[label] not in MAY_HOLD_NOTES
        ):
            return
        words = [
            place
            for place in self._unexplained({})
            if not re.search("^$|date|time|file|path", self.keys[place])
            and all(cell[0].isalpha() and number(cell) is None for cell in self.grid.column(place))
        ]
        if words:
            raise self._either("label", [label, *words])

    def _require_clips(self, classes: dict[str, int]) -> None:
        """A table with no times holds tags, unless it has times under headings that are not known."""
        if "file" not in self.places:
            raise NotLabelsError(
                f"{self.grid.path}: no file or times among {listing(map(shown, self.grid.header), 40)}; name them with "
                "--file-column, --start-column and --end-column"
            )
        if "start" in self.given or "eventlabels" in self.keys:
            return
        others = [
            place for place in self._unexplained(classes) if not re.search("^$|id$|file|^target$", self.keys[place])
        ]
        numeric = [place for place in others if "t" not in shape_of(self.grid.column(place))]
        doubts = [
            place
            for place in others
            if re.search("start|begin|onset|^time$", self.keys[place])
            or (place in numeric and (numeric[1:] or not all(map(str.isdecimal, self.grid.column(place)))))
        ]
        if doubts:
            raise InputError(
                f"{self.grid.path}: {' and '.join(_title(self.grid, place) for place in doubts[:5])} may hold times; "
                "give --start-column and --end-column, or --start-column none if each row tags a whole clip"
            )
