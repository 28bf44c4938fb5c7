"""JSON Lines: an object per event, with the TSV's column names as its keys."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.formats.entries import Entry, event_of
from sedadapt.formats.text import located, shown

_KEYS = ("onset", "offset", "event_label")


def read_jsonl(path: Path, values: Iterable[tuple[int, object]]) -> Iterator[Entry]:
    """Events from JSON values, each with the number of its line."""
    for line, value in values:
        with located(path, f"line {line}"):
            if not isinstance(value, dict) or not value.keys() >= set(_KEYS):
                raise InputError(f"expected an object with {', '.join(_KEYS)}; got {shown(value)}")
            name, (onset, offset, label) = value.get("filename", ""), (value[key] for key in _KEYS)
            if not isinstance(name, str):
                raise InputError(f"expected a file name, got {shown(name)}")
            empty = onset is offset is label is None
            entry = name.strip(), None if empty else event_of(onset, offset, label, value.get("confidence"))
        yield entry
