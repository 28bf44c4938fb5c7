"""A benchmark's domains by name, and which split of each plays which role."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.data.tfds import is_tfds
from sedadapt.errors import InputError

ROLES = ("train", "validation", "adaptation", "test")

Places: TypeAlias = Iterable[str | Path] | Mapping[str, str | Path]
"""Folders with a sub-folder for each split, or ``tfds:NAME/CONFIG``: by name, or each with an optional ``NAME=``."""


@dataclass(frozen=True)
class Readers:
    """What opens a folder or ``tfds:NAME/CONFIG:SPLIT``, with its labels and without."""

    labelled: Callable[[str], LabelledDomain]
    unlabelled: Callable[[str], Domain]


@dataclass(frozen=True)
class Splits:
    """One domain. A split is opened when it is first asked for, so a domain needs only those that its pairs use."""

    name: str
    place: str
    read: Readers
    chosen: Mapping[str, str] = field(default_factory=dict)

    def split(self, role: str) -> str:
        """The name of the split that plays a role. By default, scored audio is never adapted on."""
        if role in self.chosen or role != "adaptation":
            return self.chosen.get(role, role)
        if "test" not in self.chosen and Path(self.place, "unlabelled").is_dir():
            return "unlabelled"
        parts = dict.fromkeys([*self._parts("train"), *self._parts("validation")])
        return "+".join(part for part in parts if part not in self._parts("test"))

    def is_scored(self, role: str) -> bool:
        """Whether a role shares a split with the test audio."""
        return bool(set(self._parts(role)) & set(self._parts("test")))

    @cached_property
    def train(self) -> LabelledDomain:
        if self.is_scored("train"):
            raise InputError(f"{self.place}: {self.split('test')} cannot be both trained on and scored")
        return self._labelled("train")

    @cached_property
    def validation(self) -> LabelledDomain:
        return self._labelled("validation")

    @cached_property
    def test(self) -> LabelledDomain:
        if not (domain := self._labelled("test")).classes:
            raise InputError(f"{domain.name}: has no events to score")
        if vague := [name for name, marks in domain.marks.items() if marks]:
            raise InputError(f"{domain.name}: scoring needs timed labels throughout, which {vague[0]} lacks")
        return domain

    @cached_property
    def adaptation(self) -> Domain:
        """In a folder, no label file is opened."""
        parts = {part: self.read.unlabelled(data) for part, data in self._data("adaptation").items()}
        return self._joined("adaptation", parts)

    def _labelled(self, role: str) -> LabelledDomain:
        parts = {part: self.read.labelled(data) for part, data in self._data(role).items()}
        audio = self._joined(role, {part: domain.unlabelled() for part, domain in parts.items()})
        labels = {f"{part}/{name}": events for part, each in parts.items() for name, events in each.labels.items()}
        marks = {f"{part}/{name}": own for part, each in parts.items() for name, own in each.marks.items()}
        return LabelledDomain(audio.name, audio.recordings, labels, marks)

    def _joined(self, role: str, parts: Mapping[str, Domain]) -> Domain:
        recordings = (replace(each, name=f"{part}/{each.name}") for part in parts for each in parts[part].recordings)
        return Domain(self._named(self.split(role)), tuple(recordings))

    def _parts(self, role: str) -> list[str]:
        return [part.strip() for part in self.split(role).split("+")]

    def _named(self, split: str) -> str:
        return f"{self.place}:{split}" if is_tfds(self.place) else str(Path(self.place, split))

    def _data(self, role: str) -> dict[str, str]:
        for part in self._parts(role):
            if not part or not (is_tfds(self.place) or Path(self.place, part).is_dir()):
                raise InputError(
                    f"{self.place}: expected the sub-folder {part!r}; name another with --split {self.name}.{role}=NAME"
                )
        return {part: self._named(part) for part in self._parts(role)}


def named_splits(places: Places, splits: Mapping[str, str], read: Readers) -> dict[str, Splits]:
    """The domains. ``splits`` is by ``ROLE``, or by ``DOMAIN.ROLE`` for one domain."""
    found: dict[str, Splits] = {}
    for name, place in places.items() if isinstance(places, Mapping) else map(_name_and_place, places):
        if name in found:
            raise InputError(f"{found[name].place} and {place} are both called {name}; give one as NAME={place}")
        if is_tfds(place) and str(place).count(":") > 1:
            raise InputError(f"{place}: expected tfds:NAME/CONFIG with no split; choose splits with --split")
        if not (is_tfds(place) or Path(place).is_dir()):
            raise InputError(f"{place}: no such folder")
        chosen = {role: splits[key] for role in ROLES for key in (role, f"{name}.{role}") if key in splits}
        found[name] = Splits(name, str(place), read, chosen)
    if unknown := splits.keys() - {key for role in ROLES for name in found for key in (role, f"{name}.{role}")}:
        raise InputError(f"expected a split for one of {', '.join(ROLES)}, or for DOMAIN.ROLE; got {min(unknown)!r}")
    return found


def chosen_pairs(domains: Mapping[str, Splits], pairs: Iterable[str | tuple[str, str]]) -> list[tuple[Splits, Splits]]:
    """The pairs that ``SOURCE:TARGET`` names, or with none, each domain with every other."""
    every = {f"{source}:{target}": (domains[source], domains[target]) for source in domains for target in domains}
    names = dict.fromkeys(pair if isinstance(pair, str) else ":".join(pair) for pair in pairs)
    if unknown := [name for name in names if name not in every]:
        raise InputError(f"expected a pair as SOURCE:TARGET, among {', '.join(domains)}; got {unknown[0]!r}")
    if not (chosen := [every[name] for name in names] or [(s, t) for s, t in every.values() if s is not t]):
        raise InputError(f"expected at least two domains, got {len(domains)}")
    return chosen


def _name_and_place(place: str | Path) -> tuple[str, str | Path]:
    name, _, rest = str(place).partition("=")
    if name and rest and not Path(place).exists():
        return name, rest if is_tfds(rest) else os.path.expanduser(rest)  # noqa: PTH111 (never raises)
    return Path(os.path.abspath(name.removeprefix("tfds:") if is_tfds(place) else place)).name, place  # noqa: PTH100
