"""Readers hand their values to one object, so that every format means and refuses the same things."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.events import Event, Mark
from sedadapt.formats.annotations import CHECKED, Annotations, Items
from sedadapt.formats.text import MAX_SECONDS, class_name, number, shown
from sedadapt.label_options import LabelOptions

_CONTROL = re.compile("[\0-\x1f\x7f\ud800-\udfff]")
_UNNAMED = re.compile(r"|Marker \d+|New (Point|Region|Box)")  # As Audition and Sonic Visualiser leave them.
_DOUBT = re.compile(r"\?+|NA|#?N/A|n/a|NaN|nan|null|NULL|UNK|NoID")
_NO_EVENT = ("nocall", "no call", "no_call")


@dataclass
class LabelFile:
    """A label file as it is being read.

    Attributes:
        path, options: The file, and what the user said of it.
        find_audio: Gives the audio file that a name means, if it is at hand.
    """

    path: Path
    options: LabelOptions
    find_audio: Callable[[str], Path | None]
    _items: Items = field(default_factory=dict)
    _blanks: list[str] = field(default_factory=list)

    def add(self, name: str, *items: Event | Mark) -> None:
        """Note a recording, whose name is empty if the file does not give it, and anything known of it."""
        self._items.setdefault(name, []).extend(items)

    def add_event(
        self, place: str, name: str, onset: object, offset: object, label: object, confidence: object = None
    ) -> None:
        """Add a stretch, from values as the file holds them at ``place``."""
        self.add_stretch(place, name, *stretch_of(onset, offset), label, confidence)

    def add_stretch(
        self, place: str, name: str, start: float, end: float, label: object, confidence: object = None
    ) -> None:
        """Likewise, from times that :func:`stretch_of` gave. A few labels are not classes."""
        text = self._class(place, label)
        if text is None:
            self.add(name, Mark(start, end))
        elif text.casefold() == CHECKED:
            self.add(name, Mark(start, end, value=0))
        elif text.casefold() in _NO_EVENT:
            self.add(name)
        else:
            self.add(name, Event(start, end, text, share_of(confidence)))

    def add_tag(self, place: str, name: str, label: object, start: float = 0, end: float = math.inf) -> None:
        """Add a class that is somewhere in a stretch, by default the whole recording."""
        text = self._class(place, label)
        if text is not None and text.casefold() in (*_NO_EVENT, "none"):
            self.add(name)
        else:
            self.add(name, Mark(start, end, text, tag=text is not None))

    def finished(self, layout: str) -> Annotations:
        if "" in self._items and len(self._items) > 1:
            raise InputError(f"{self.path}: some events name their recording and some do not")
        return Annotations(self._items, (layout,), tuple(self._blanks))

    def _class(self, place: str, label: object) -> str | None:
        if not isinstance(label, str | int | None):
            raise InputError(f"expected a label, got {shown(label)}")
        if (text := _class_of("" if label is None else str(label), self.options.class_name)) is None:
            self._blanks.append(f"{self.path}, {place}")
        return text


@lru_cache(4096)
def _class_of(given: str, unnamed: str | None) -> str | None:
    if _UNNAMED.fullmatch(text := class_name(given)):
        text = class_name(unnamed or "")
    if not text or _DOUBT.fullmatch(text):
        return None
    if _CONTROL.search(text) or "\n" in given.strip():
        raise InputError(f"the label {shown(given)} holds a line break or a control character")
    return text


def value_of(value: object, what: str) -> float:
    """A table's cell or a JSON value as a number."""
    found = value if isinstance(value, float) and not math.isnan(value) else number(str(value).strip())
    if found is None:
        raise InputError(f"the {what} is missing" if value in ("", None) else f"the {what} {shown(value)} is no number")
    return found


def stretch_of(onset: object, offset: object) -> tuple[float, float]:
    start, end = value_of(onset, "onset"), value_of(offset, "offset")
    if end > MAX_SECONDS:
        raise InputError(f"times are seconds from the start of the recording, at most {MAX_SECONDS:,}; got {end:g}")
    if not 0 <= start <= end:
        raise InputError(f"expected 0 <= onset <= offset, got {start} and {end}")
    return start + 0.0, end + 0.0


def share_of(value: object) -> float | None:
    """A confidence from 0 to 1. Annotators also fill such a column with words and ratings, which are only notes."""
    if value is None:
        return None
    text = str(value)
    share = number(text.removesuffix("%").strip())
    if share is not None and text.endswith("%"):
        share /= 100
    return share if share is not None and 0 <= share <= 1 else None
