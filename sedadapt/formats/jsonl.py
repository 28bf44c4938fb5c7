"""JSON objects, one for each event, as the rows of a table whose headings are their keys."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sedadapt.errors import InputError
from sedadapt.formats.grid import Grid
from sedadapt.formats.text import shown

log = logging.getLogger(__name__)

_CONTENT = re.compile(r"\S")
_MOST_KEYS = 200
_OUT_OF_ORDER_SECONDS = 10


def json_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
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


def json_grid(path: Path, values: Iterable[tuple[int, Any]]) -> Grid:
    """A table of JSON values, each with the number of its line."""
    objects = list(values)
    for line, value in objects:
        if not isinstance(value, dict):
            raise InputError(
                f"{path}, line {line}: expected an object with onset, offset and label; got {shown(value)}"
            )
    if any(value.get("type") in ("start", "end") and "onset" in value for _, value in objects):
        return Grid(
            path, header := ["onset", "offset", "event_label", "confidence"], _rows(_heard(path, objects), header)
        )
    header = list(dict.fromkeys(key for _, value in objects for key in value))
    if len(header) > _MOST_KEYS:
        raise InputError(f"{path}: expected objects with at most {_MOST_KEYS} keys in all, got {len(header):,}")
    return Grid(path, header, _rows(objects, header))


def _heard(path: Path, objects: list[tuple[int, dict]]) -> list[tuple[int, dict]]:
    """The whole events in what ``listen`` printed, where each has one line as it starts and one as it ends."""
    ended, unfinished, latest = [], {}, 0.0
    for line, value in objects:
        if value.get("type") == "start":
            unfinished[str(value.get("event_label"))] = line
        elif value.get("type") == "end":
            unfinished.pop(str(value.get("event_label")), None)
            ended.append((line, value))
            if isinstance(offset := value.get("offset"), int | float):
                if offset < latest - _OUT_OF_ORDER_SECONDS:
                    raise InputError(
                        f"{path}, line {line}: time starts again here; give each run of listen its own file"
                    )
                latest = offset
    for line in unfinished.values():
        log.warning("%s, line %d: passed over an event that starts and never ends", path, line)
    return ended


def _rows(objects: list[tuple[int, dict]], header: list[str]) -> list[tuple[int, list[str]]]:
    return [(line, [_cell(value.get(key)) for key in header]) for line, value in objects]


def _cell(value: object) -> str:
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
