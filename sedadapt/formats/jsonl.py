"""JSON Lines: an object per event, with the TSV's column names as its keys."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.events import Labels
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


def write_jsonl(path: Path, labels: Labels) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for name, events in labels.items():
            for event in events:
                values = round(event.onset_seconds, 6), round(event.offset_seconds, 6), event.label
                confidence = {} if event.confidence is None else {"confidence": round(event.confidence, 4)}
                print(json.dumps({"filename": name, **dict(zip(_KEYS, values, strict=True)), **confidence}), file=file)
            if not events:
                print(json.dumps({"filename": name, **dict.fromkeys(_KEYS)}), file=file)
