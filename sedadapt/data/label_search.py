"""Finds the label files in a folder of audio, and which recording each speaks of."""

import logging
from functools import cached_property
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.events import Event, Mark
from sedadapt.formats.annotations import Annotations, span_of
from sedadapt.formats.names import Recordings, listing, recording_of
from sedadapt.formats.reading import find_label_files, read_annotations
from sedadapt.formats.text import NotesError, NotLabelsError
from sedadapt.label_options import LabelOptions

log = logging.getLogger(__name__)

_SAME_SECONDS = 0.002


class LabelSearch:
    """Sorts a folder's text files into tables called ``labels``, sidecars named after a recording, and others."""

    def __init__(self, folder: Path, files: dict[str, Path], options: LabelOptions) -> None:
        self.folder, self.files, self.options, self.recordings = folder, files, options, Recordings(files)
        self.tables: list[Path] = []
        self.sidecars: dict[Path, list[str]] = {}
        self.others: list[Path] = []
        for file in find_label_files(folder):
            parts = (*file.parent.relative_to(folder).parts, recording_of(file.name))
            # Labels often live in a folder beside the audio's, so leading folders may differ.
            tails = ("/".join(parts[start:]) for start in range(len(parts)))
            if owners := next(filter(None, map(self.recordings.find, tails)), None):
                self.sidecars[file] = owners
            else:
                (self.tables if file.stem.casefold() == "labels" else self.others).append(file)

    def finds_any(self) -> bool:
        """Whether any file holds labels, or may. Notes do not, nor does a list of each clip's own folder."""
        if self.tables or any(file.suffix not in (".json", ".xml") or self._may_label(file) for file in self.sidecars):
            return True
        return any(map(self._may_label, self.others))

    def annotations(self) -> Annotations:
        """What is known of every recording, under its own name."""
        found: dict[str, tuple[Path, list[Event | Mark]]] = {}
        parts = []

        def add(file: Path, part: Annotations) -> None:
            parts.append(part)
            items, near = part.items, self._near(file)
            if "" in items or (not items and file in self.sidecars):
                items, near = {self._owner(file): items.get("", [])}, "."
            for name, own in self.recordings.rename(items, source=file, among="audio file", near=near).items():
                first, known = found.setdefault(name, (file, own))
                if first != file and not _same(known, own):
                    raise InputError(f"{first} and {file} give different labels for {name}; keep one")

        for file in self.tables:
            add(file, self._read(file))
        unreadable = {}
        for file in self.sidecars:
            try:
                add(file, self._read(file))
            except NotLabelsError as error:
                unreadable[file] = error
        if not self.tables:
            others = {file: part for file, part in self._others.items() if isinstance(part, Annotations)}
            if orphans := [file for file, part in others.items() if "" in part.items and (found or self._several)]:
                raise InputError(f"{self.folder}: label files that match no audio file: {listing(orphans)}")
            if len(found) < len(self.files):
                for file, part in others.items():
                    log.info("reading labels from %s", file)
                    add(file, part)
        for file, fault in unreadable.items():
            if not found.keys() >= set(self.sidecars[file]):
                raise fault
        if missing := [name for name in self.files if name not in found]:
            raise self._missing(missing)
        if unread := [*unreadable, *(() if self.tables else filter(self._is_faulty, self.others))]:
            log.warning("every recording has labels without these files, which cannot be read: %s", listing(unread))
        return Annotations.gathered({name: found[name][1] for name in self.files}, parts)

    @property
    def _several(self) -> bool:
        return len(self.files) > 1

    def _near(self, file: Path) -> str:
        return file.parent.relative_to(self.folder).as_posix()

    def _read(self, file: Path) -> Annotations:
        def find_audio(name: str) -> Path | None:
            matches = self.recordings.find(name, self._near(file))
            return self.files[matches[0]] if len(matches) == 1 else None

        return read_annotations(file, self.options, recording="", find_audio=find_audio)

    def _tried(self, file: Path) -> Annotations | InputError:
        """The labels in a file that need not hold any, or why it gives none. What a detector wrote is no truth."""
        try:
            part = self._read(file)
        except InputError as error:
            return error
        items = [item for own in part.items.values() for item in own]
        if not items:
            return NotesError(f"{file}: holds no events")
        if all(isinstance(item, Event) and item.confidence is not None for item in items):
            return NotesError(f"{file}: has confidences; call it labels{file.suffix} to use it")
        return part

    @cached_property
    def _others(self) -> dict[Path, Annotations | InputError]:
        return {file: self._tried(file) for file in self.others}

    def _is_faulty(self, file: Path) -> bool:
        return not isinstance(self._others[file], Annotations | NotesError)

    def _may_label(self, file: Path) -> bool:
        part = self._tried(file)
        if isinstance(part, InputError):
            return not isinstance(part, NotesError)
        return not all(
            own == [Mark(label=Path(match).parts[0], tag=True)]
            for name, own in part.items.items()
            for match in self.recordings.find(name, self._near(file)) or ["?"]
        )

    def _owner(self, file: Path) -> str:
        """The recording of a file that names none."""
        owners = self.sidecars.get(file) or [name for name in self.files if Path(name).is_relative_to(self._near(file))]
        if len(owners) != 1:
            raise InputError(
                f"{file}: does not say which recording it labels, of {listing(owners or self.files)}; "
                "add a filename column, or name it after one, as in NAME.wav.txt"
            )
        return owners[0]

    def _missing(self, names: list[str]) -> InputError:
        reasons = [] if self.tables else [each for each in self._others.values() if isinstance(each, InputError)]
        if faults := [reason for reason in reasons if not isinstance(reason, NotesError)]:
            return faults[0]
        note = f" (passed over {reasons[0]})" if reasons else ""
        if len(names) == len(self.files):
            return InputError(f"{self.folder}: expected labels.tsv, or a label file for each of {listing(names)}{note}")
        return InputError(
            f"{self.folder}: audio with no labels: {listing(names)}; for a recording with no events, "
            f"add an empty label file, or a row with only its name{note}"
        )


def _same(first: list[Event | Mark], second: list[Event | Mark]) -> bool:
    ordered = (sorted((item.label or "", *span_of(item)) for item in own) for own in (first, second))
    return len(first) == len(second) and all(
        a[0] == b[0] and all(x == y or abs(x - y) < _SAME_SECONDS for x, y in zip(a[1:], b[1:], strict=True))
        for a, b in zip(*ordered, strict=True)
    )
