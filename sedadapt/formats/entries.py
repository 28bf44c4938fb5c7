"""Readers hand their values to one function, so that every format refuses the same things in the same words."""

import re

from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.formats.text import MAX_SECONDS, class_name, number, shown

Entry = tuple[str, Event | None]
"""A recording's name, empty if the file does not give it, and one of its events, or None for "it has none"."""

_CONTROL = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


def value_of(value: object, what: str) -> float:
    """A table's cell or a JSON value as a number."""
    found = number(str(value).strip())
    if found is None:
        raise InputError(f"the {what} is missing" if value in ("", None) else f"the {what} {shown(value)} is no number")
    return found


def event_of(onset: object, offset: object, label: object, confidence: object = None) -> Event:
    """An event from values as a file holds them."""
    start, end = value_of(onset, "onset"), value_of(offset, "offset")
    if end > MAX_SECONDS:
        raise InputError(f"times are seconds from the start of the recording, at most {MAX_SECONDS:,}; got {end:g}")
    if not isinstance(label, str | int) or not (name := class_name(str(label))):
        raise InputError("the event has no label")
    if _CONTROL.search(name) or "\n" in str(label).strip():
        raise InputError(f"the label {shown(label)} holds a line break or a control character")
    return Event(start + 0.0, end + 0.0, name, _confidence(confidence))


def _confidence(value: object) -> float | None:
    """A share from 0 to 1. Annotators also fill such a column with words and ratings, which are only notes."""
    if value is None:
        return None
    text = str(value)
    share = number(text.removesuffix("%"))
    if share is not None and text.endswith("%"):
        share /= 100
    return share if share is not None and 0 <= share <= 1 else None
