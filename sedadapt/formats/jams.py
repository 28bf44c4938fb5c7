"""JAMS, as Scaper and the ``jams`` package write it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sedadapt.errors import InputError
from sedadapt.formats.entries import Entry, event_of, value_of
from sedadapt.formats.text import located, shown

_NAMESPACES = ("scaper", "sound_event", "tag_open", "segment_open")


def read_jams(path: Path, annotations: object) -> Iterator[Entry]:
    """The foreground events of the file's one annotation of sound events."""
    listed = [each for each in annotations if isinstance(each, dict)] if isinstance(annotations, list) else []
    namespaces = [str(annotation.get("namespace")).strip() for annotation in listed]
    best = next((namespace for namespace in _NAMESPACES if namespace in namespaces), None)
    if best is None or namespaces.count(best) > 1:
        raise InputError(f"{path}: expected one annotation in {', '.join(_NAMESPACES)}; got {shown(namespaces)}")
    observations = listed[namespaces.index(best)].get("data")
    if not isinstance(observations, list):
        raise InputError(f"{path}: the {best} annotation has no list called 'data'")
    yield "", None
    for index, observation in enumerate(observations, 1):
        with located(path, f"observation {index}"):
            entry = _entry(observation)
        yield entry


def _entry(observation: Any) -> Entry:
    if not isinstance(observation, dict):
        raise InputError(f"expected time, duration and value, got {shown(observation)}")
    label = observation.get("value")
    if isinstance(label, dict):
        role = str(label.get("role", "foreground")).strip().lower()
        if role == "background":
            return "", None
        if role != "foreground":
            raise InputError(f"expected the role foreground or background, got {shown(label['role'])}")
        label = label.get("label")
    # Scaper's own times, inside the value, are those from before stretching and trimming.
    onset = round(value_of(observation.get("time"), "time"), 9)
    return "", event_of(onset, round(onset + value_of(observation.get("duration"), "duration"), 9), label)
