"""Dividing data so that no source recording is on two sides and every class is on each."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sedadapt.data.domain import LabelledDomain, Recording
from sedadapt.data.memory import excerpt
from sedadapt.errors import InputError
from sedadapt.events import Event

logger = logging.getLogger(__name__)

SPLIT_SHARES = {"train": 0.6, "validation": 0.2, "test": 0.2}
"""How VOICe and A-CRNN divide their data."""
TRAINING_SHARES = {"train": 0.8, "validation": 0.2}
"""How a source is divided when no validation data comes with it."""

_MOST_SET_ASIDE = 0.4
_PARTS = 5
_DURATION = None  # Balanced as if it were one more class.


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
    groups = {
        recording.name: {_DURATION: recording.duration_seconds, **Counter(event.label for event in events)}
        for recording, events in domain
    }
    homes = split_groups(groups, shares, seed=seed)
    return {split: _domain(domain.name, [pair for pair in domain if homes[pair[0].name] == split]) for split in shares}


def set_aside(domain: LabelledDomain, *, seed: int) -> tuple[LabelledDomain, LabelledDomain]:
    """Divide a domain into training data and about a fifth for validation.

    Recordings stay whole, unless that leaves a class out of validation or takes far more than a fifth.
    """
    if not domain.classes:
        raise InputError(f"{domain.name}: its labels hold no events")
    training, validation = split_recordings(domain, TRAINING_SHARES, seed=seed).values()
    counts = Counter(event.label for events in domain.labels.values() for event in events)
    missing = {label for label in training.classes if label not in validation.classes and counts[label] > 1}
    to_cut = {name for name, events in domain.labels.items() if any(event.label in missing for event in events)}
    seconds = validation.unlabelled().duration_seconds
    if not validation.classes or seconds > _MOST_SET_ASIDE * domain.unlabelled().duration_seconds:
        to_cut = set(domain.labels)
    if to_cut:
        parts = [part for whole in domain for part in (_parts(*whole) if whole[0].name in to_cut else [whole])]
        training, validation = split_recordings(_domain(domain.name, parts), TRAINING_SHARES, seed=seed).values()
    if not validation.classes:
        raise InputError(f"{domain.name}: has too few events to set some aside; add more, or give validation data")
    if unchecked := sorted(set(training.classes) - set(validation.classes)):
        logger.warning("%s: too few events to set aside for validation: %s", domain.name, ", ".join(unchecked))
    return training, validation


def events_between(events: list[Event], start: float, end: float) -> list[Event]:
    """The events of an excerpt from ``start`` to ``end`` seconds, cut to it and timed from its start."""
    return [
        replace(e, onset_seconds=max(0, e.onset_seconds - start), offset_seconds=min(e.offset_seconds, end) - start)
        for e in events
        if start <= e.onset_seconds < end or e.onset_seconds < start < e.offset_seconds
    ]


def _domain(name: str, pairs: Sequence[tuple[Recording, list[Event]]]) -> LabelledDomain:
    labels = {recording.name: events for recording, events in pairs}
    return LabelledDomain(name, tuple(recording for recording, _ in pairs), labels)


def _parts(recording: Recording, events: list[Event]) -> Iterator[tuple[Recording, list[Event]]]:
    """Cut a recording into about equal parts, between events where there is a pause nearby."""
    step, pauses, sounding_until = recording.duration_seconds / _PARTS, [], 0.0
    for onset, offset in sorted([(e.onset_seconds, e.offset_seconds) for e in events] + [(np.inf, np.inf)]):
        if onset >= sounding_until:
            margin = min(0.1, (onset - sounding_until) / 2)
            pauses.append((sounding_until + margin, onset - margin))
        sounding_until = max(sounding_until, offset)
    cuts = []
    for ideal in (step * index for index in range(1, _PARTS)):
        nearest = min((min(max(ideal, start), end) for start, end in pauses), key=lambda time: abs(time - ideal))
        cuts.append(nearest if abs(nearest - ideal) < 0.45 * step else ideal)
    for start, end in pairwise([0.0, *cuts, recording.duration_seconds]):
        yield excerpt(recording, start, end), events_between(events, start, end)
