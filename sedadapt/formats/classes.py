"""One spelling for each class."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from sedadapt.events import Event, Labels

log = logging.getLogger(__name__)


def one_spelling(labels: Labels, source: object, *, known: Iterable[str] = ()) -> Labels:
    """Join classes that differ only in case, under the ``known`` spelling or else the commonest.

    Single letters stay apart: in birdsong, syllables ``a`` and ``A`` differ.
    """
    counts = Counter(event.label for events in labels.values() for event in events)
    spellings: dict[str, str] = {}
    for label in (*known, *(label for label, _ in counts.most_common())):
        spellings.setdefault(label.casefold(), label)
    renamed = {label: best for label in counts if len(label) > 1 and (best := spellings[label.casefold()]) != label}
    for label, best in renamed.items():
        log.warning("%s: reading the class %r as %r", source, label, best)
    return {
        name: sorted((replace(e, label=renamed[e.label]) if e.label in renamed else e for e in events), key=_in_time)
        for name, events in labels.items()
    }


def _in_time(event: Event) -> tuple[float, float, str]:
    return event.onset_seconds, event.offset_seconds, event.label
