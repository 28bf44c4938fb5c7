"""Dividing data so that no source recording is on two sides and every class is on each."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sedadapt.data.domain import LabelledDomain, Recording
from sedadapt.data.spans import excerpt
from sedadapt.errors import InputError
from sedadapt.events import Event, Mark

logger = logging.getLogger(__name__)

SPLIT_SHARES = {"train": 0.6, "validation": 0.2, "test": 0.2}
"""How VOICe and A-CRNN divide their data."""
TRAINING_SHARES = {"train": 0.8, "validation": 0.2}
"""How a source is divided when no validation data comes with it."""

_MOST_SET_ASIDE = 0.4
_PARTS = 5
_DURATION = None  # Balanced as if it were one more class.


@dataclass(frozen=True)
class Parts:
    """The times at which a recording is cut, and the numbers, from 0, of the parts that are held out of training."""

    cuts: tuple[float, ...]
    held_out: tuple[int, ...]


WHOLE = Parts((), (0,))


def split_groups(groups: Mapping[str, Mapping], shares: Mapping[str, float], *, seed: int) -> dict[str, str]:
    """Give each group a split, so that each split has about its share of every class.

    The first split gets every class; the others do where there are groups enough.

    Args:
        groups: For each thing that must not be divided, the amount of each class in it.
        shares: Fractions that sum to 1, by the name of the split.
        seed: Decides among equally good answers.
    """
    ordered = sorted(groups)
    names = [ordered[index] for index in np.random.default_rng(seed).permutation(len(ordered))]
    classes = list(dict.fromkeys(label for name in names for label, amount in groups[name].items() if amount))
    amounts = np.array([[groups[name].get(label, 0) for label in classes] for name in names], float)
    amounts /= amounts.sum(axis=0)
    holds, wanted = amounts > 0, np.array(list(shares.values()))[:, None]
    homes, filled = np.full(len(names), -1), np.zeros((len(shares), len(classes)))

    def place(group: np.integer, split: np.integer) -> None:
        homes[group] = split
        filled[split] += amounts[group]

    for label in np.argsort(holds.sum(axis=0), kind="stable"):
        for split in np.flatnonzero(filled[:, label] == 0):
            free = np.flatnonzero(holds[:, label] & (homes < 0))
            if split:
                last_chances = (filled[0] == 0) & (holds[homes < 0].sum(axis=0) == 1)
                free = free[~holds[free][:, last_chances].any(axis=1)]
            if len(free):
                excess = np.maximum(0, filled[split] + amounts[free] - wanted[split]).sum(axis=1)
                place(free[excess.argmin() if split else amounts[free, label].argmax()], split)
    for group in np.flatnonzero(homes < 0):
        added_error = amounts[group] * (amounts[group] + 2 * (filled - wanted)) / wanted
        place(group, added_error.sum(axis=1).argmin())
    splits = list(shares)
    return {name: splits[home] for name, home in zip(names, homes, strict=True)}


def split_recordings(domain: LabelledDomain, shares: Mapping[str, float], *, seed: int) -> dict[str, LabelledDomain]:
    """Divide a domain's whole recordings, as :func:`split_groups` does. With too few, some splits are empty."""
    groups = {each.name: {_DURATION: each.duration_seconds, **domain.examples(each.name)} for each in domain.recordings}
    homes = split_groups(groups, shares, seed=seed)
    return {split: domain.only({name for name, home in homes.items() if home == split}) for split in shares}


def parts_to_set_aside(domain: LabelledDomain, *, seed: int) -> dict[str, Parts]:
    """About a fifth of a domain for validation, by the names of the recordings that give some.

    Recordings stay whole, unless that leaves a class out of validation or takes far more than a fifth.
    """
    if not (counts := domain.examples()):
        raise InputError(f"{domain.name}: its labels hold no events")
    validation = split_recordings(domain, TRAINING_SHARES, seed=seed)["validation"]
    missing = {label for label in counts.keys() - validation.examples().keys() if counts[label] > 1}
    to_cut = {name for name in domain.labels if missing & domain.examples(name).keys()}
    seconds = validation.unlabelled().duration_seconds
    if not validation.examples() or seconds > _MOST_SET_ASIDE * domain.unlabelled().duration_seconds:
        to_cut = set(domain.labels)
    cuts = {each.name: _cuts(each, own, domain.marks.get(each.name, [])) for each, own in domain if each.name in to_cut}
    parts, origins = _in_parts(domain, cuts)
    if cuts:
        validation = split_recordings(parts, TRAINING_SHARES, seed=seed)["validation"]
    if not validation.examples():
        raise InputError(f"{domain.name}: has too few events to set some aside; add more, or give validation data")
    if unchecked := sorted(counts.keys() - validation.examples().keys()):
        logger.warning("%s: too few events to set aside for validation: %s", domain.name, ", ".join(unchecked))
    numbers = defaultdict(list)
    for name, number in map(origins.__getitem__, validation.labels):
        numbers[name].append(number)
    return {name: Parts(cuts.get(name, ()), tuple(own)) for name, own in numbers.items()}


def divided(domain: LabelledDomain, aside: Mapping[str, Parts]) -> tuple[LabelledDomain, LabelledDomain]:
    """Training and validation data, given the parts to set aside by recording name."""
    parts, origins = _in_parts(domain, {name: each.cuts for name, each in aside.items()})
    held_out = {part for part, (name, number) in origins.items() if name in aside and number in aside[name].held_out}
    return parts.only(origins.keys() - held_out), parts.only(held_out)


def events_between(events: list[Event], start: float, end: float) -> list[Event]:
    """The events of an excerpt from ``start`` to ``end`` seconds, cut to it and timed from its start."""
    return [
        replace(e, onset_seconds=max(0, e.onset_seconds - start), offset_seconds=min(e.offset_seconds, end) - start)
        for e in events
        if start <= e.onset_seconds < end or e.onset_seconds < start < e.offset_seconds
    ]


def marks_between(marks: list[Mark], start: float, end: float) -> list[Mark]:
    """The marks of an excerpt, as in :func:`events_between`. A part of a tagged stretch is only unknown."""
    return [
        replace(
            mark,
            start_seconds=max(0, mark.start_seconds - start),
            end_seconds=min(mark.end_seconds, end) - start,
            tag=mark.tag and start <= mark.start_seconds and mark.end_seconds <= end,
        )
        for mark in marks
        if start <= mark.start_seconds < end or mark.start_seconds < start < mark.end_seconds
    ]


def _in_parts(
    domain: LabelledDomain, cuts: Mapping[str, tuple[float, ...]]
) -> tuple[LabelledDomain, dict[str, tuple[str, int]]]:
    """The domain with recordings cut at these times, and for each part, its recording's name and its number."""
    recordings, labels, marks, origins = [], {}, {}, {}
    for whole, events in domain:
        own = domain.marks.get(whole.name, [])
        edges = [0, *(time for time in cuts.get(whole.name, ()) if time < whole.duration_seconds), math.inf]
        for number, (start, end) in enumerate(pairwise(edges)):
            recordings.append(part := excerpt(whole, start, min(end, whole.duration_seconds)) if edges[2:] else whole)
            origins[part.name] = whole.name, number
            labels[part.name] = events_between(events, start, end)
            if inside := marks_between(own, start, end):
                marks[part.name] = inside
    return LabelledDomain(domain.name, tuple(recordings), labels, marks), origins


def _cuts(recording: Recording, events: list[Event], marks: list[Mark]) -> tuple[float, ...]:
    """Where to cut a recording into parts that are about equal in what is known of them.

    A cut is between events where there is a pause nearby, and never in a tagged stretch.
    """
    tags = [(mark.start_seconds, mark.end_seconds) for mark in marks if mark.tag]
    spans = [(event.onset_seconds, event.offset_seconds) for event in events] + tags
    pauses, sounding_until = [], 0.0
    for onset, offset in [*sorted(spans), (math.inf, math.inf)]:
        if onset >= sounding_until < math.inf:
            margin = min(0.1, (onset - sounding_until) / 2)
            pauses.append((sounding_until + margin, onset - margin))
        sounding_until = max(sounding_until, offset)
    first, last = 0.0, recording.duration_seconds
    if Mark() in marks and (known := spans + [(m.start_seconds, m.end_seconds) for m in marks if m.value is not None]):
        first, last = min(start for start, _ in known), min(last, max(end for _, end in known))
    step, cuts = (last - first) / _PARTS, set()
    for ideal in (first + step * index for index in range(1, _PARTS)):
        nearest = min((min(max(ideal, start), end) for start, end in pauses), key=lambda time: abs(time - ideal))
        tagged = any(start < ideal < end for start, end in tags)
        cuts.add(nearest if tagged or abs(nearest - ideal) < 0.45 * step else ideal)
    return tuple(sorted(time for time in cuts if 0 < time < recording.duration_seconds))
