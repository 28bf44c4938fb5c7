"""All that label files say: events and marks by recording, and how the files were read."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from sedadapt.errors import InputError
from sedadapt.events import Event, Labels, Mark, Marks
from sedadapt.formats.names import listing
from sedadapt.formats.tidy import in_time, spellings
from sedadapt.label_options import LabelOptions

log = logging.getLogger(__name__)

Items = dict[str, list[Event | Mark]]
"""Events and marks by recording name. The name is empty where a file gives none."""

CHECKED = "checked"
"""The label of a stretch that was listened to in full."""

_MOST_CLASSES_SHOWN = 20


@dataclass(frozen=True)
class Annotations:
    """The content of one label file or of several.

    Attributes:
        items: What they say. A stretch that was checked is a mark of no class with the value 0.
        layouts: How they were read, in words.
        blanks: The file and line of each event that has no class.
    """

    items: Items
    layouts: tuple[str, ...] = ()
    blanks: tuple[str, ...] = ()

    @classmethod
    def gathered(cls, items: Items, parts: Iterable["Annotations"]) -> "Annotations":
        """``items`` that came from ``parts``."""
        parts = list(parts)
        layouts = dict.fromkeys(layout for part in parts for layout in part.layouts)
        return cls(items, tuple(layouts), tuple(place for part in parts for place in part.blanks))

    @property
    def labels(self) -> Labels:
        """The events, in order of onset."""
        return {
            name: sorted((item for item in own if isinstance(item, Event)), key=in_time)
            for name, own in self.items.items()
        }

    @property
    def marks(self) -> Marks:
        """The marks, in the order in which they override each other. What was not checked is unknown."""
        found = {}
        for name, own in self.items.items():
            marks = [item for item in own if isinstance(item, Mark)]
            checked = [mark for mark in marks if is_checked(mark)]
            if checked:  # One of no length says that nothing was checked.
                stretches = (mark for mark in checked if mark.start_seconds < mark.end_seconds)
                marks = [Mark(), *stretches, *(mark for mark in marks if not is_checked(mark))]
            if marks:
                found[name] = marks
        return found

    @property
    def has_tags(self) -> bool:
        return any(isinstance(item, Mark) and item.tag for own in self.items.values() for item in own)

    def checked(self, options: LabelOptions) -> "Annotations":
        """With what ``options`` says was checked, in each recording that does not say so itself."""
        if options.checked in (None, "all"):
            return self
        stated = options.checked_stretches()

        def stretches(own: list[Event | Mark]) -> list[tuple[float, float]]:
            if options.checked == "to-last":
                return [(0, max((span_of(item)[1] for item in own if span_of(item)[1] < math.inf), default=0))]
            return stated or [(0, 0)]

        items = {
            name: own if any(map(is_checked, own)) else [*own, *(Mark(*each, value=0) for each in stretches(own))]
            for name, own in self.items.items()
        }
        return replace(self, items=items)

    def announced(self, source: object, *, known: Collection[str] = ()) -> "Annotations":
        """Say how the files were read and what they hold, and give each class one spelling: a ``known`` one if any."""
        renamed = spellings(self._counts(), source, known)
        tidy = self._renamed(renamed) if renamed else self
        counts = tidy._counts()
        if self.blanks and not counts:
            raise InputError(
                f"{self.blanks[0]}: the event has no label, nor has any other; if all are of one class, "
                "name it with --class NAME"
            )
        classes = listing((f"{label} ({count})" for label, count in sorted(counts.items())), _MOST_CLASSES_SHOWN)
        log.info("%s: read %s; classes: %s", source, "; and ".join(self.layouts) or "no rows", classes or "none")
        if self.blanks:
            log.warning("no class is given, so the stretch is unknown: %s", listing(self.blanks))
        return tidy

    def _counts(self) -> Counter[str]:
        items = [item for own in self.items.values() for item in own if item.label]
        counts = Counter(dict.fromkeys((str(item.label) for item in items), 0))
        counts.update(str(item.label) for item in items if isinstance(item, Event) or item.tag)
        return counts

    def _renamed(self, names: Mapping[str, str]) -> "Annotations":
        def one(item: Event | Mark) -> Event | Mark:
            return replace(item, label=names[item.label]) if item.label and item.label in names else item

        return replace(self, items={name: list(map(one, own)) for name, own in self.items.items()})


def is_checked(item: Event | Mark) -> bool:
    return isinstance(item, Mark) and item.label is None and item.value == 0


def is_soft(event: Event, least_confidence: float) -> bool:
    return event.confidence is not None and event.confidence < least_confidence


def span_of(item: Event | Mark) -> tuple[float, float]:
    if isinstance(item, Event):
        return item.onset_seconds, item.offset_seconds
    return item.start_seconds, item.end_seconds
