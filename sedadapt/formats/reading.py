"""Reads a label file in whichever format its content shows."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats.entries import Entry
from sedadapt.formats.grid import find_grid
from sedadapt.formats.jams import read_jams
from sedadapt.formats.jsonl import read_jsonl
from sedadapt.formats.names import recording_of, walk
from sedadapt.formats.raven import is_raven, read_raven
from sedadapt.formats.table import read_table
from sedadapt.formats.text import NotLabelsError, read_text, shown
from sedadapt.formats.tidy import one_spelling

LABEL_SUFFIXES = frozenset({".tsv", ".csv", ".txt", ".ann", ".lab", ".jams", ".jsonl"})
_CONTENT = re.compile(r"\S")


def read_labels(path: str | Path, *, recording: str | None = None, label_column: str | None = None) -> Labels:
    """Read DCASE TSV or CSV, TUT ``.ann``, Audacity, Raven, JAMS or JSON Lines. Events come in order of onset.

    Args:
        path: The label file.
        recording: The recording's name, for a file that gives none. By default, the file's own name without its suffix.
        label_column: The heading of the column that holds the class, where it is not a usual one.

    Raises:
        InputError: With the file, the line and the cause.
    """
    path = Path(path)
    labels: Labels = {}
    for name, event in _entries(path, read_text(path), label_column):
        labels.setdefault(name, []).extend([event] if event else [])
    if "" in labels:
        if len(labels) > 1:
            raise InputError(f"{path}: some events name their recording and some do not")
        labels = {recording_of(path.name) if recording is None else recording: labels[""]}
    return one_spelling(labels, path)


def find_label_files(folder: Path) -> list[Path]:
    """The files in a folder and below it whose suffix is that of a label file, sorted, without hidden ones."""
    named = (path for path in walk(folder) if path.suffix.lower() in LABEL_SUFFIXES and not path.name.startswith("~$"))
    return sorted(filter(Path.is_file, named))


def read_label_folder(folder: Path, *, label_column: str | None = None) -> Labels:
    """Every label file in a folder. A file that does not name its recording stands for the one of its own name."""
    labels: Labels = {}
    sources: dict[str, Path] = {}
    for path in find_label_files(folder):
        own = path.with_name(recording_of(path.name)).relative_to(folder).as_posix()
        for name, events in (read_labels(path, recording=own, label_column=label_column) or {own: []}).items():
            if path.stem.casefold() == "labels" and path.parent != folder and name != own:
                name = Path(own).parent.joinpath(name).as_posix()
            if sources.setdefault(name, path) != path:
                raise InputError(f"{sources[name]} and {path} both hold labels for {name}; keep one")
            labels[name] = events
    if not labels:
        raise InputError(f"{folder}: holds no label files")
    return one_spelling(labels, folder)


def _entries(path: Path, text: str, label_column: str | None) -> Iterable[Entry]:
    first = _CONTENT.search(text)
    if first is None:
        return [("", None)]
    if first[0] == "{":
        values = _json_values(path, text)
        line, document = next(values)
        if not (isinstance(document, dict) and "annotations" in document):
            return read_jsonl(path, chain([(line, document)], values))
        if extra := next(values, None):
            raise InputError(f"{path}, line {extra[0]}: more JSON follows the JAMS document")
        return read_jams(path, document["annotations"])
    grid = find_grid(path, text)
    if grid is None:
        line, start = text.count("\n", 0, first.start()) + 1, text[first.start() :][:200].splitlines()[0]
        cause = "weak labels have no times; " if "event_labels" in start else ""
        raise NotLabelsError(
            f"{path}, line {line}: {cause}expected onset, offset and label columns, got {shown(start)}"
        )
    grid = grid.with_label_column(label_column)
    entries = list((read_raven if is_raven(grid) else read_table)(grid))
    return entries or ([] if "file" in grid.columns else [("", None)])


def _json_values(path: Path, text: str) -> Iterator[tuple[int, object]]:
    """Each JSON value in the text, with the line on which it starts."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while following := _CONTENT.search(text, end):
        line, start = line + text.count("\n", start, following.start()), following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise InputError(f"{path}, line {line}: JSON nested too deeply, or with too long a number") from None
        yield line, value
