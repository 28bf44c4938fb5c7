"""Finds the audio file that a name in a label file means."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from sedadapt.audio import find_audio
from sedadapt.formats.names import Recordings, has_audio_suffix, is_absolute


def audio_finder(folder: Path, *, anywhere: bool = False) -> Callable[[str], Path | None]:
    """A function from a name to its one audio file, or None.

    It looks where the name leads from ``folder``, or else ``anywhere`` below it. Another machine's path is also looked
    for in ``folder`` itself.
    """

    @cache
    def audio_in(here: Path) -> Recordings:
        try:
            if anywhere:
                return Recordings(file.relative_to(here).as_posix() for file in find_audio(here))
            return Recordings(filter(has_audio_suffix, os.listdir(here)))  # noqa: PTH208 (only names are needed)
        except (OSError, ValueError):  # The name leads to a folder of another machine, or to none.
            return Recordings([])

    def find(name: str) -> Path | None:
        place = folder / name.replace("\\", "/")
        nearby = [(place.parent, place.name), *[(folder, place.name)] * is_absolute(name)]
        for here, wanted in [(folder, name)] if anywhere else nearby:
            if len(matches := audio_in(here).find(wanted)) == 1:
                return here / matches[0]
        return None

    return find
