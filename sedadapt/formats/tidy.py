"""Tidies labels: one spelling for each class, and one event of a class at a time."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from sedadapt.events import Event, Labels
from sedadapt.formats.names import listing

log = logging.getLogger(__name__)


def spellings(counts: Counter[str], source: object, known: Iterable[str] = ()) -> dict[str, str]:
    """New names that join classes that differ only in case, under the ``known`` spelling or else the commonest.

    Single letters stay apart: in birdsong, syllables ``a`` and ``A`` differ.
    """
    chosen: dict[str, str] = {}
    for label in (*known, *(label for label, _ in counts.most_common())):
        chosen.setdefault(label.casefold(), label)
    renamed = {label: best for label in counts if len(label) > 1 and (best := chosen[label.casefold()]) != label}
    for label, best in renamed.items():
        log.warning("%s: reading the class %r as %r", source, label, best)
    return renamed


def in_time(event: Event) -> tuple[float, float, str]:
    return event.onset_seconds, event.offset_seconds, event.label


def merge_overlaps(labels: Labels, source: object = None) -> Labels:
    """Join the events of one class that overlap. Given a ``source``, report how many there were, and where."""
    merged = {name: _merged(events) for name, events in labels.items()}
    lost = {name: count for name, events in labels.items() if (count := len(events) - len(merged[name]))}
    if lost and source is not None:
        log.info("%s: merged %d overlapping events of one class, in %s", source, sum(lost.values()), listing(lost))
    return merged


def _merged(events: list[Event]) -> list[Event]:
    kept: list[Event] = []
    latest: dict[str, int] = {}
    for event in sorted(events, key=in_time):
        before = kept[latest[event.label]] if event.label in latest else None
        if before and (event.onset_seconds < before.offset_seconds or event.onset_seconds == before.onset_seconds):
            kept[latest[event.label]] = replace(before, offset_seconds=max(before.offset_seconds, event.offset_seconds))
        else:
            latest[event.label] = len(kept)
            kept.append(event)
    return kept
