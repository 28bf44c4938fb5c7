"""Domains from the folders that users already have."""

import logging
from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from sedadapt.audio import AUDIO_SUFFIXES, find_audio, probe, stream_audio
from sedadapt.data.domain import Domain, LabelledDomain, Recording
from sedadapt.errors import InputError
from sedadapt.events import Event, Labels
from sedadapt.formats import read_labels
from sedadapt.formats.guesses import confirmed
from sedadapt.formats.names import Recordings, listing, portable, recording_of
from sedadapt.formats.reading import find_label_files
from sedadapt.formats.text import NotLabelsError
from sedadapt.formats.tidy import merge_overlaps, one_spelling

log = logging.getLogger(__name__)

_LATE_SECONDS = 1.0
_SAME_SECONDS = 0.002


def file_recording(path: str | Path, name: str) -> Recording:
    """A file as a recording. Its header is read now, and its audio on demand."""
    path = Path(path)
    info, stat = probe(path), path.stat()
    blocks, fingerprint = partial(stream_audio, path.absolute()), f"{stat.st_size}:{stat.st_mtime_ns}"
    return Recording(name, info.sample_rate, info.duration_seconds, blocks, fingerprint, seek=blocks)


def unlabelled_folder(path: str | Path) -> Domain:
    """The audio in a folder and below it, or one file. No label file is opened."""
    path = Path(path)
    files = {path.name: path} if path.is_file() else audio_by_name(path)
    return Domain(str(path), tuple(file_recording(file, name) for name, file in files.items()))


def labelled_folder(path: str | Path, *, merge: bool = True) -> LabelledDomain:
    """The audio in a folder with its labels: a table, or a label file named after each recording.

    Args:
        path: The folder.
        merge: Whether to join events of one class that overlap.

    Raises:
        InputError: Labels match no audio, audio has no labels, or two files disagree about a recording.
    """
    path = Path(path)
    files = audio_by_name(path)
    labels = one_spelling(_Search(path, files).labels(), path)
    recordings = tuple(file_recording(file, name) for name, file in confirmed(files, path).items())
    labels = {each.name: _within(labels[each.name], each, path) for each in recordings}
    return LabelledDomain(str(path), recordings, merge_overlaps(labels, path) if merge else labels)


def has_labels(path: str | Path) -> bool:
    """Whether a folder holds label files, sound or faulty, as opposed to only audio and notes."""
    path = Path(path)
    if not path.is_dir():
        return False
    search = _Search(path, _named(path))
    try:
        return bool(search.tables or search.sidecars or search.read_others())
    except InputError:
        return True


def audio_by_name(folder: Path) -> dict[str, Path]:
    """A folder's audio files by their names relative to it. There is at least one."""
    if not folder.is_dir():
        raise InputError(
            f"{folder}: {'expected a folder, got a file' if folder.exists() else 'no such file or folder'}"
        )
    if not (files := _named(folder)):
        raise InputError(f"{folder}: holds no audio files")
    return files


def audio_for(names: Collection[str], labels: Path, audio: Path | None = None) -> dict[str, Path]:
    """The audio file of each name that has one.

    Args:
        names: Recordings' names, from ``labels``.
        labels: A label file or a folder of them. Audio is looked for where the names lead from there, and beside it.
        audio: A folder to search instead, which must hold every recording.
    """
    if audio is not None:
        files = audio_by_name(audio)
        matched = Recordings(files).rename({name: [name] for name in names}, source=labels, among=f"audio in {audio}")
        return {name: files[file] for file, spellings in matched.items() for name in spellings}
    folder = labels if labels.is_dir() else labels.parent

    @cache
    def audio_in(here: Path) -> Recordings:
        try:
            return Recordings(file.name for file in here.iterdir() if file.suffix.lower() in AUDIO_SUFFIXES)
        except (OSError, ValueError):  # The name leads to a folder of another machine, or to none.
            return Recordings([])

    found, short = {}, portable(names)
    for name in names:
        for spelling in (name, short.get(name, name)):
            place = folder / spelling.replace("\\", "/")
            if len(matches := audio_in(place.parent).find(place.name)) == 1:
                found[name] = place.parent / matches[0]
                break
    return found


def require_within(events: list[Event], name: str, duration_seconds: float, source: object) -> None:
    """Refuse labels that start well after their audio ends: they are in other units, or of other audio."""
    onset = max((event.onset_seconds for event in events), default=0)
    if onset > duration_seconds + _LATE_SECONDS:
        raise InputError(
            f"{source}: {name} lasts {duration_seconds:.1f} s but has an event at {onset:g}; "
            "times are seconds from the start of each recording"
        )


def _named(folder: Path) -> dict[str, Path]:
    return {file.relative_to(folder).as_posix(): file for file in find_audio(folder)}


def _within(events: list[Event], recording: Recording, source: Path) -> list[Event]:
    require_within(events, recording.name, end := recording.duration_seconds, source)
    return [replace(e, offset_seconds=max(end, e.onset_seconds)) if e.offset_seconds > end else e for e in events]


class _Search:
    """Sorts a folder's text files into tables called ``labels``, sidecars named after a recording, and others."""

    def __init__(self, folder: Path, files: dict[str, Path]) -> None:
        self.folder, self.names, self.recordings = folder, list(files), Recordings(files)
        self.tables: list[Path] = []
        self.sidecars: dict[Path, list[str]] = {}
        self.others: list[Path] = []
        self.passed_over: list[str] = []
        for file in find_label_files(folder):
            parts = (*file.parent.relative_to(folder).parts, recording_of(file.name))
            # Labels often live in a folder beside the audio's, so leading folders may differ.
            tails = ("/".join(parts[start:]) for start in range(len(parts)))
            if owners := next(filter(None, map(self.recordings.find, tails)), None):
                self.sidecars[file] = owners
            else:
                (self.tables if file.stem.casefold() == "labels" else self.others).append(file)

    def labels(self) -> Labels:
        found: dict[str, tuple[Path, list[Event]]] = {}

        def add(file: Path, labels: Labels) -> None:
            near = file.parent.relative_to(self.folder).as_posix()
            if "" in labels:
                labels, near = {self._owner(file): labels[""]}, "."
            for name, events in self.recordings.rename(labels, source=file, among="audio file", near=near).items():
                first, known = found.setdefault(name, (file, events))
                if first != file and not _same(known, events):
                    raise InputError(f"{first} and {file} give different labels for {name}; keep one")

        for file in self.tables:
            add(file, read_labels(file, recording=""))
        unreadable = {}
        for file in self.sidecars:
            try:
                add(file, read_labels(file, recording="") or {"": []})
            except NotLabelsError as error:
                unreadable[file] = error
        if not self.tables:
            complete = len(found) == len(self.names)
            others = self.read_others(lenient=complete)
            if orphans := [file for file, labels in others.items() if "" in labels and (found or self.names[1:])]:
                raise InputError(f"{self.folder}: label files that match no audio file: {listing(orphans)}")
            for file, labels in () if complete else others.items():
                log.info("reading labels from %s", file)
                add(file, labels)
        for file, fault in unreadable.items():
            if not found.keys() >= set(self.sidecars[file]):
                raise fault
        if unreadable:
            log.info("named after recordings, but not label files: %s", listing(unreadable))
        if missing := [name for name in self.names if name not in found]:
            raise InputError(self._missing(missing))
        return {name: found[name][1] for name in self.names}

    def read_others(self, *, lenient: bool = False) -> dict[Path, Labels]:
        """The other files that hold labels. Notes are not labels, and neither is what a detector wrote.

        ``lenient`` also passes over faulty files, for when every recording already has its labels.
        """
        found = {}
        for file in self.others:
            try:
                labels = read_labels(file, recording="")
            except InputError as error:
                if not (lenient or isinstance(error, NotLabelsError)):
                    raise
                self.passed_over.append(str(error))
                continue
            events = [event for events in labels.values() for event in events]
            if events and all(event.confidence is not None for event in events):
                self.passed_over.append(f"{file}: has confidences; call it labels{file.suffix} to use it")
            elif events:
                found[file] = labels
        return found

    def _owner(self, file: Path) -> str:
        """The recording of a file that names none."""
        inside = file.parent.relative_to(self.folder)
        owners = self.sidecars.get(file) or [name for name in self.names if Path(name).is_relative_to(inside)]
        if len(owners) != 1:
            raise InputError(
                f"{file}: does not say which recording it labels, of {listing(owners or self.names)}; "
                "add a filename column, or name it after one, as in NAME.wav.txt"
            )
        return owners[0]

    def _missing(self, names: list[str]) -> str:
        note = f" (passed over {self.passed_over[0]})" if self.passed_over else ""
        if len(names) == len(self.names):
            return f"{self.folder}: expected labels.tsv, or a label file for each of {listing(names)}{note}"
        return (
            f"{self.folder}: audio with no labels: {listing(names)}; for a recording with no events, "
            f"add an empty label file, or a row with only its name{note}"
        )


def _same(first: list[Event], second: list[Event]) -> bool:
    return len(first) == len(second) and all(
        a.label == b.label
        and max(abs(a.onset_seconds - b.onset_seconds), abs(a.offset_seconds - b.offset_seconds)) < _SAME_SECONDS
        for a, b in zip(*(sorted(events, key=lambda event: event.label) for events in (first, second)), strict=True)
    )
