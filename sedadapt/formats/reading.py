"""Reads a label file in whichever format its content shows."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from sedadapt.audio import walk
from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats.annotations import Annotations, Items
from sedadapt.formats.columns import find_columns
from sedadapt.formats.entries import LabelFile
from sedadapt.formats.excel import sheet_texts
from sedadapt.formats.grid import Grid, find_grid
from sedadapt.formats.jams import read_jams
from sedadapt.formats.jsonl import json_grid, json_values
from sedadapt.formats.label_studio import is_task, read_label_studio, tasks_in
from sedadapt.formats.locating import audio_finder
from sedadapt.formats.names import listing, recording_of
from sedadapt.formats.praat import read_textgrid
from sedadapt.formats.raven import is_raven, read_raven
from sedadapt.formats.sonic_visualiser import read_svl
from sedadapt.formats.table import read_table
from sedadapt.formats.text import NotesError, NotLabelsError, read_text, shown
from sedadapt.label_options import USUAL, LabelOptions

log = logging.getLogger(__name__)

_WORKBOOKS = (".xlsx", ".xlsm")
_UNSUPPORTED = {
    **dict.fromkeys([".xls", ".ods", ".numbers"], "this kind of spreadsheet"),
    **dict.fromkeys([".aup", ".aup3"], "an Audacity project"),
    **dict.fromkeys([".srt", ".vtt"], "a subtitle file"),
    ".eaf": "ELAN's format",
    ".mat": "MATLAB's format",
    ".parquet": "Parquet",
    ".rttm": "RTTM",
    ".sv": "a Sonic Visualiser session",
}
_TEXTS = (".tsv", ".csv", ".txt", ".ann", ".lab", ".jams", ".jsonl", ".json", ".textgrid", ".svl", ".xml")
LABEL_SUFFIXES = frozenset([*_TEXTS, *_WORKBOOKS, *_UNSUPPORTED])
_NOTES_NAME = re.compile("readme|licen[cs]e|copying|credits|attribution|changelog|^notes$|^config$", re.IGNORECASE)
_LABELS_NAME = re.compile("label|annot|event|truth|tags|marks|selection", re.IGNORECASE)
_TIMES = re.compile(r"\d[.:]\d.*\d[.:]\d")
_TIME_KEYS = re.compile(r"""["'<\s](start|onset|begin)\w*["'=>]""", re.IGNORECASE)


def read_labels(
    path: str | Path,
    *,
    recording: str | None = None,
    label_column: str | None = None,
    label_options: LabelOptions = USUAL,
) -> Labels:
    """The timed events in a label file of any format, in order of onset.

    Args:
        path: The label file.
        recording: The recording's name, for a file that gives none. By default, the file's own name without its suffix.
        label_column: The heading of the column that holds the class, where it is not a usual one.
        label_options: That and the other columns, and the class of events that have none.

    Raises:
        InputError: With the file, the line and the cause.
    """
    options = replace(label_options, label_column=label_column or label_options.label_column)
    found = read_annotations(path := Path(path), options, recording=recording).announced(path)
    if found.has_tags:
        if not any(found.labels.values()):
            raise InputError(f"{path}: has clip tags and no times, so it holds no timed events")
        log.warning("%s: its clip tags are left out, as they are not timed events", path)
    return found.labels


def read_annotations(
    path: Path,
    options: LabelOptions = USUAL,
    *,
    recording: str | None = None,
    find_audio: Callable[[str], Path | None] | None = None,
) -> Annotations:
    """All that one file says. ``find_audio`` gives the audio of a name; by default it looks beside the file.

    Raises:
        NotesError: The file is plainly something else, such as a licence.
        NotLabelsError: It may hold labels, but not in a form that is known.
        InputError: It holds labels with a fault.
    """
    try:
        found = _read(LabelFile(path, options, find_audio or audio_finder(path.parent)))
    except InputError as error:
        raise NotesError(str(error)) if _NOTES_NAME.search(path.stem) else error from None
    if "" in found.items:
        return replace(found, items={recording_of(path.name) if recording is None else recording: found.items[""]})
    return found


def find_label_files(folder: Path) -> list[Path]:
    """The files in a folder and below it whose suffix is that of a label file, sorted, without hidden ones."""
    return [path for path in walk(folder) if path.suffix.lower() in LABEL_SUFFIXES and not path.name.startswith("~$")]


def read_label_files(
    path: Path, options: LabelOptions = USUAL, *, recording: str | None = None, audio: Path | None = None
) -> Annotations:
    """A label file, or each in a folder, where a file that names no recording stands for the one of its own name.

    ``audio`` is the recordings' folder, if they are not beside the labels.
    """
    read = partial(read_annotations, options=options, find_audio=audio_finder(audio, anywhere=True) if audio else None)
    if not path.is_dir():
        return read(path, recording=recording)
    items: Items = {}
    sources: dict[str, Path] = {}
    parts, unread = [], {}
    for file in find_label_files(path):
        own = file.with_name(recording_of(file.name)).relative_to(path).as_posix()
        try:
            parts.append(read(file, recording=own))
        except NotLabelsError as error:
            unread[file] = own, error
            continue
        for name, found in (parts[-1].items or {own: []}).items():
            if file.stem.casefold() == "labels" and file.parent != path and name != own:
                name = Path(own).parent.joinpath(name).as_posix()
            if sources.setdefault(name, file) != file:
                raise InputError(f"{sources[name]} and {file} both hold labels for {name}; keep one")
            items[name] = found
    for file, (own, fault) in unread.items():
        plainly_notes = isinstance(fault, NotesError) and (file.suffix != ".txt" or _NOTES_NAME.search(file.stem))
        if own not in items and not (items and plainly_notes):
            raise fault
    if unread:
        log.info("not label files: %s", listing(unread))
    if not items:
        raise InputError(f"{path}: holds no label files")
    return Annotations.gathered(items, parts)


def _read(file: LabelFile) -> Annotations:
    path, suffix = file.path, file.path.suffix.lower()
    if suffix in _UNSUPPORTED and path.exists():
        raise _unsupported(path, _UNSUPPORTED[suffix])
    if suffix in _WORKBOOKS and path.exists():
        return _read_workbook(file)
    text = read_text(path)
    start = text.lstrip()[:500]
    if not start:
        return Annotations({"": []})
    if re.match(r"\{|\[\s*[{\]]", start):
        return _read_json(file, text)
    if start.startswith('File type = "ooTextFile'):
        return file.finished(f"Praat's tier {read_textgrid(file, text)}")
    if re.match(r"<[?!\w]", start) and "<sv>" in start:
        read_svl(file, text.lstrip())
        return file.finished("a Sonic Visualiser layer")
    if re.match(r"<[?!]", start) or suffix == ".xml":
        raise _unsupported(path, "XML", notes=not (_TIME_KEYS.search(text) or _LABELS_NAME.search(path.stem)))
    if grid := find_grid(path, text, file.options):
        return _read_grid(file, grid)
    lines = [line for line in start.splitlines() if line.strip()]
    timed = 2 * sum(_TIMES.search(line) is not None for line in lines) >= len(lines)
    prose = suffix == ".txt" and not (timed or _LABELS_NAME.search(path.stem))
    line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
    raise (NotesError if prose else NotLabelsError)(
        f"{path}, line {line}: expected onset, offset and label columns, or another supported format; "
        f"got {shown(lines[0])}"
    )


def _unsupported(path: Path, what: str, *, notes: bool = False) -> NotLabelsError:
    message = f"{path}: {what} is not a supported format; export the labels as a table (.csv, .tsv or .xlsx)"
    return NotesError(message) if notes else NotLabelsError(message)


def _read_json(file: LabelFile, text: str) -> Annotations:
    path, values = file.path, list(json_values(file.path, text))
    line, document = values[0]
    if isinstance(document, list) and len(values) == 1:
        values = [(line, each) for each in document]
    if any(is_task(value) for _, value in values):
        read_label_studio(file, [value for _, value in values])
        return file.finished("Label Studio's regions")
    if isinstance(document, dict) and "annotations" in document:
        if values[1:]:
            raise InputError(f"{path}, line {values[1][0]}: more JSON follows the JAMS document")
        read_jams(file, document["annotations"])
        return file.finished("JAMS")
    if not values:
        return Annotations({"": []})
    try:
        return _read_grid(file, json_grid(path, values))
    except InputError as error:
        if path.suffix.lower() != ".json" or not (isinstance(error, NotLabelsError) or isinstance(document, dict)):
            raise
        labelled = _TIME_KEYS.search(text) or _LABELS_NAME.search(path.stem)
        raise _unsupported(path, "this kind of JSON", notes=not labelled) from None


def _read_workbook(file: LabelFile) -> Annotations:
    grids = {title: find_grid(file.path, text, file.options) for title, text in sheet_texts(file.path).items()}
    tables = {title: grid for title, grid in grids.items() if grid}
    if len(tables) > 1:
        raise InputError(f"{file.path}: the sheets {listing(map(shown, tables))} all hold tables; hide all but one")
    if not tables:
        raise NotLabelsError(f"{file.path}: no sheet has onset, offset and label columns, or files and their tags")
    return _read_grid(file, *tables.values())


def _read_grid(file: LabelFile, grid: Grid) -> Annotations:
    if tasks := tasks_in(grid):
        read_label_studio(file, tasks)
        return file.finished("Label Studio's regions")
    sidecar = file.find_audio(recording_of(file.path.name)) is not None
    columns = find_columns(grid, file.options, one_recording=sidecar)
    if "file" not in columns.places:
        file.add("")
    (read_raven if is_raven(grid, columns) else read_table)(file, grid, columns)
    return file.finished(columns.described(grid))
