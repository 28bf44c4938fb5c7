"""Label Studio's exports of audio projects: JSON, JSON-MIN and CSV."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from sedadapt.errors import InputError
from sedadapt.events import Mark
from sedadapt.formats.entries import LabelFile
from sedadapt.formats.grid import Grid
from sedadapt.formats.names import has_audio_suffix
from sedadapt.formats.text import located, shown

_UPLOADED = re.compile(r".*/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?")


def is_task(value: object) -> bool:
    """Whether a JSON value is a task of the full export, or a row of the minimal one that has regions."""
    if not isinstance(value, dict):
        return False
    return (isinstance(value.get("data"), dict) and "annotations" in value) or any(_regions(value))


def tasks_in(grid: Grid) -> list[Any]:
    """The rows of a table, if it is the CSV export, whose cells hold lists of regions as JSON."""
    if not grid.header or not any(cell.startswith("[{") for _, cells in grid.rows for cell in cells):
        return []
    tasks = []
    for line, cells in grid.rows:
        try:
            values = [json.loads(cell) if cell.startswith("[{") else cell for cell in cells]
        except (ValueError, RecursionError):
            raise InputError(f"{grid.path}, line {line}: a cell's list of regions is not valid JSON") from None
        tasks.append(dict(zip(grid.header, values, strict=False)))
    return tasks if any(map(is_task, tasks)) else []


def read_label_studio(file: LabelFile, tasks: list[Any]) -> None:
    """Regions are events, and choices for a whole task are tags. A task that nobody annotated is unknown."""
    seen: dict[str, list[dict]] = {}
    for index, task in enumerate(tasks, 1):
        with located(file.path, place := f"task {index}"):
            try:
                name, versions = _name(task.get("data", task)), _versions(task)
                for version in versions:
                    if seen.setdefault(name, version) != version:
                        raise InputError(f"{name} has annotations that differ; keep one, or mark one as ground truth")
                if not versions:
                    file.add(name, Mark())
                elif seen[name] is versions[0]:
                    _add(file, place, name, versions[0])
            except (AttributeError, KeyError, TypeError, ValueError):
                raise InputError(f"expected a task as Label Studio exports it, got {shown(task)}") from None


def _add(file: LabelFile, place: str, name: str, values: list[dict]) -> None:
    file.add(name)
    for value in values:
        if "start" not in value:
            for label in value.get("choices", ()):
                file.add_tag(place, name, label)
        elif "labels" in value or value.keys().isdisjoint(["choices", "text", "rating", "number", "taxonomy"]):
            for label in _listed(value.get("labels")) or [None]:
                file.add_event(place, name, value["start"], value.get("end"), label)


def _versions(task: dict) -> list[list[dict]]:
    """The values in each annotation that counts."""
    if "annotations" not in task:
        return [list(_regions(task))]
    kept = [each for each in task["annotations"] if not each.get("was_cancelled")]
    kept = [each for each in kept if each.get("ground_truth")] or kept
    return [[result["value"] for result in each["result"] if "value" in result] for each in kept]


def _regions(row: dict) -> Iterator[dict]:
    lists = (value for value in row.values() if isinstance(value, list))
    return (each for own in lists for each in own if isinstance(each, dict) and each.keys() >= {"start", "labels"})


def _listed(value: object) -> list:
    return value if isinstance(value, list) else [value]


def _name(data: dict) -> str:
    """The audio's own name, without the address and the random prefix that Label Studio gives it."""
    for value in data.values():
        if isinstance(value, str):
            address = urlsplit(value)
            served = address.scheme or value.startswith("/data/")
            name = parse_qs(address.query).get("d", [unquote(address.path)])[0] if served else value
            if has_audio_suffix(name):
                return _UPLOADED.sub("", name)
    raise InputError(f"expected the name of an audio file, got {shown(data)}")
