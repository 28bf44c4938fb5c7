"""Domains from the folders that users already have."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from sedadapt.audio import chosen_channel, find_audio, probe, stream_audio
from sedadapt.data.domain import Domain, LabelledDomain, Recording
from sedadapt.data.label_search import LabelSearch
from sedadapt.data.truth import truth_of
from sedadapt.errors import InputError
from sedadapt.formats.guesses import MANIFEST, confirmed
from sedadapt.formats.locating import audio_finder
from sedadapt.formats.names import Recordings, portable
from sedadapt.formats.tidy import merge_overlaps
from sedadapt.label_options import USUAL, LabelOptions


def file_recording(path: str | Path, name: str) -> Recording:
    """A file as a recording. Its header is read now, and its audio on demand."""
    path = Path(path)
    info, stat, channel = probe(path), path.stat(), chosen_channel()
    blocks = partial(stream_audio, path.absolute(), channel=channel)
    fingerprint = f"{stat.st_size}:{stat.st_mtime_ns}" + f":{channel}" * bool(channel)
    return Recording(name, info.sample_rate, info.duration_seconds, blocks, fingerprint, seek=blocks)


def unlabelled_folder(path: str | Path) -> Domain:
    """The audio in a folder and below it, or one file. No label file is opened."""
    path = Path(path)
    files = {path.name: path} if path.is_file() else audio_by_name(path)
    return Domain(str(path), tuple(file_recording(file, name) for name, file in files.items()))


def labelled_folder(path: str | Path, options: LabelOptions = USUAL, *, merge: bool = True) -> LabelledDomain:
    """The audio in a folder with its labels: a table, or a label file named after each recording.

    Args:
        path: The folder.
        options: How to read its labels.
        merge: Whether to join events of one class that overlap.

    Raises:
        InputError: Labels match no audio, audio has no labels, two files disagree about a recording, or the labels
            seem to cover only a part of the audio.
    """
    path = Path(path)
    files = audio_by_name(path)
    found = LabelSearch(path, files, options).annotations()
    recordings = tuple(file_recording(file, name) for name, file in confirmed(files, path).items())
    found = replace(found, items={each.name: found.items[each.name] for each in recordings}).announced(path)
    if (path / MANIFEST).exists():
        options = replace(options, checked=options.checked or "all")
    labels, marks = truth_of(found, {each.name: each.duration_seconds for each in recordings}, options, path)
    return LabelledDomain(str(path), recordings, merge_overlaps(labels, path) if merge else labels, marks)


def has_labels(path: str | Path, options: LabelOptions = USUAL) -> bool:
    """Whether a folder holds label files, sound or faulty, as opposed to only audio and notes."""
    path = Path(path)
    return path.is_dir() and LabelSearch(path, _named(path), options).finds_any()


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
    find, short = audio_finder(labels if labels.is_dir() else labels.parent), portable(names)
    return {name: file for name in names if (file := find(short.get(name, name)) or find(name))}


def _named(folder: Path) -> dict[str, Path]:
    return {file.relative_to(folder).as_posix(): file for file in find_audio(folder)}
