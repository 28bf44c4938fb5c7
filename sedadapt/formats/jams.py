"""JAMS, as Scaper and the ``jams`` package write it."""

from typing import Any

from sedadapt.errors import InputError
from sedadapt.formats.entries import LabelFile, value_of
from sedadapt.formats.text import located, shown

_NAMESPACES = ("scaper", "sound_event", "tag_open", "segment_open")


def read_jams(file: LabelFile, annotations: object) -> None:
    """Add the foreground events of the file's one annotation of sound events."""
    path = file.path
    listed = [each for each in annotations if isinstance(each, dict)] if isinstance(annotations, list) else []
    namespaces = [str(annotation.get("namespace")).strip() for annotation in listed]
    best = next((namespace for namespace in _NAMESPACES if namespace in namespaces), None)
    if best is None or namespaces.count(best) > 1:
        raise InputError(f"{path}: expected one annotation in {', '.join(_NAMESPACES)}; got {shown(namespaces)}")
    observations = listed[namespaces.index(best)].get("data")
    if not isinstance(observations, list):
        raise InputError(f"{path}: the {best} annotation has no list called 'data'")
    file.add("")
    for index, observation in enumerate(observations, 1):
        with located(path, place := f"observation {index}"):
            _add(file, place, observation)


def _add(file: LabelFile, place: str, observation: Any) -> None:
    if not isinstance(observation, dict):
        raise InputError(f"expected time, duration and value, got {shown(observation)}")
    label = observation.get("value")
    if isinstance(label, dict):
        role = str(label.get("role", "foreground")).strip().lower()
        if role == "background":
            return
        if role != "foreground":
            raise InputError(f"expected the role foreground or background, got {shown(label['role'])}")
        label = label.get("label")
    # Scaper's own times, inside the value, are those from before stretching and trimming.
    onset = round(value_of(observation.get("time"), "time"), 9)
    file.add_event(place, "", onset, round(onset + value_of(observation.get("duration"), "duration"), 9), label)
