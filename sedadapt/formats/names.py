"""Which recording a name means, and which file belongs to a recording."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TypeVar

from sedadapt.audio import AUDIO_SUFFIXES
from sedadapt.errors import InputError

T = TypeVar("T")

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:")
_AUDIO_SUFFIX = re.compile(rf"\.({'|'.join(sorted(suffix[1:] for suffix in AUDIO_SUFFIXES))})$", re.I)
_LABEL_SUFFIX = re.compile(r"(\.Table\.\d+\.selections|\.BirdNET\.[a-z.]+|[._](selections|labels))?\.[^.]*$", re.I)


def has_audio_suffix(name: str) -> bool:
    return _AUDIO_SUFFIX.search(name) is not None


def is_absolute(name: str) -> bool:
    return _ABSOLUTE.match(name) is not None


def recording_of(label_file: str) -> str:
    """The recording that a label file is named after: ``a`` for ``a.txt`` and ``a.Table.1.selections.txt``."""
    return _LABEL_SUFFIX.sub("", label_file) or label_file


def listing(names: Iterable[object], most: int = 5) -> str:
    """A few names for a message, and how many more there are."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


class Recordings:
    """Finds the recording that a name in a label file means.

    An exact name wins. Otherwise the direction of slashes, case, a missing extension and leading folders that only
    one side has do not matter. An absolute path, from another machine, finds its file by the longest common ending.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._tails: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in sorted(self._names):
            for parts in {_folded(name), _folded(_AUDIO_SUFFIX.sub("", name))}:
                self._whole[parts].append(name)
                for start in range(1, len(parts)):
                    self._tails[parts[start:]].append(name)

    def find(self, name: str, near: str = ".") -> list[str]:
        """The best matches: none, one, or several if the name is ambiguous. Those in the folder ``near`` come first."""
        if (local := name if near == "." else f"{near}/{name}") in self._names:
            return [local]
        found = self._whole.get(_folded(local)) or self._search(name)
        found = found or [bare for bare in self._search(_AUDIO_SUFFIX.sub("", name)) if not has_audio_suffix(bare)]
        return [each for each in found if each.startswith(f"{near}/")] or found

    def _search(self, name: str) -> list[str]:
        parts, foreign = _folded(name), _ABSOLUTE.match(name)
        for start in range(len(parts)):
            end = parts[start:]
            if found := self._whole.get(end) or ((foreign or not start) and self._tails.get(end)):
                return found
        return []

    def rename(self, labels: dict[str, list[T]], *, source: object, among: str, near: str = ".") -> dict[str, list[T]]:
        """``labels`` under the recordings' own names. ``source`` and ``among`` describe the two sides in errors."""
        found = {name: self.find(name, near) for name in labels}
        if unknown := [name for name, matches in found.items() if not matches]:
            raise InputError(f"{source}: names that match no {among}: {listing(unknown)}")
        owners: dict[str, str] = {}
        renamed: dict[str, list[T]] = {}
        for name, matches in found.items():
            if len(matches) > 1:
                raise InputError(f"{source}: {name} could be any of {listing(matches)}; give its folder and extension")
            if _folded(owners.setdefault(matches[0], name)) != _folded(name):
                raise InputError(f"{source}: {owners[matches[0]]} and {name} both match {matches[0]}; use one name")
            renamed.setdefault(matches[0], []).extend(labels[name])
        return renamed


def portable(names: Iterable[str]) -> dict[str, str]:
    """Each absolute path among ``names``, without the folders that they all share."""
    paths = {name: _parts(name) for name in names if _ABSOLUTE.match(name)}
    shared = len(os.path.commonprefix([parts[:-1] for parts in paths.values()]))  # noqa: RUF071 (tuples)
    return {name: "/".join(parts[shared:]) or name for name, parts in paths.items()}


def files_for(names: Collection[str], suffix: str) -> dict[str, Path]:
    """A relative path for each recording: ``site/a.tsv``, or ``site/a.wav.tsv`` where there is also a ``site/a.flac``.

    No name can lead out of the folder.
    """
    whole = {name: "/".join(_parts(name.replace("\0", "_").replace(":", "_"))) or "_" for name in names}
    stems = {name: _AUDIO_SUFFIX.sub("", path) for name, path in whole.items()}
    uses = Counter(stem.casefold() for stem in stems.values())
    paths = {name: Path((stem if uses[stem.casefold()] == 1 else whole[name]) + suffix) for name, stem in stems.items()}
    uses = Counter(map(str, paths.values()))
    if clashes := [name for name, path in paths.items() if uses[str(path)] > 1]:
        raise InputError(f"these recordings would share a file: {listing(clashes)}")
    return paths


def _parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _folded(name: str) -> tuple[str, ...]:
    return _parts(unicodedata.normalize("NFC", name).casefold())[-32:]
