"""The files in a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sedadapt.audio.containers import AUDIO_SUFFIXES, SIGNATURE, SIGNATURE_BYTES, UNREADABLE_SUFFIXES, VIDEO_SUFFIXES
from sedadapt.audio.notices import notice
from sedadapt.errors import InputError


def walk(folder: str | Path) -> Iterator[Path]:
    """The files in a folder and below it, sorted, without hidden ones. Links are followed, except in circles.

    A link or a folder below that cannot be read is named and passed over.
    """

    def search(here: Path, above: frozenset[str]) -> Iterator[Path]:
        if (real := os.path.realpath(here)) in above:
            return
        for entry in sorted(os.scandir(here), key=lambda entry: entry.name):
            if entry.name.startswith("."):
                continue
            path = here / entry.name
            try:
                if entry.is_dir():
                    yield from search(path, above | {real})
                elif entry.is_file():
                    yield path
                else:
                    entry.stat()  # Says what is wrong with a link.
            except OSError as error:
                notice(path, "is passed over: %s", error.strerror)

    try:
        yield from search(Path(folder), frozenset())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error


def find_audio(folder: str | Path) -> list[Path]:
    """The audio files among those of :func:`walk`. Any that is passed over is named."""
    found = []
    for path in walk(folder):
        suffix = path.suffix.lower()
        if suffix in VIDEO_SUFFIXES and _is_mute(path):
            notice(path, "is passed over: it has no sound track")
        elif suffix in AUDIO_SUFFIXES:
            found.append(path)
        elif suffix in UNREADABLE_SUFFIXES:
            notice(path, "is passed over: %s files cannot be read; convert the audio to WAV", suffix)
        elif _looks_like_audio(path):
            notice(path, "is passed over: it looks like audio, but its name has no audio suffix")
    return found


def _is_mute(path: Path) -> bool:
    from sedadapt.audio.ffmpeg import open_container

    with suppress(InputError), open_container(path) as container:  # A damaged file is reported when it is read.
        return not container.streams.audio
    return False


def _looks_like_audio(path: Path) -> bool:
    with suppress(OSError), path.open("rb", buffering=0) as file:
        return bool(SIGNATURE.match(file.read(SIGNATURE_BYTES)))
    return False
