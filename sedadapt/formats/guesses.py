"""A detector's guesses as Audacity labels, and telling those that nobody has confirmed from labels.

``guesses.manifest`` holds a digest of each label file as it was written. Times have three decimals and Audacity
writes six, so exporting the labels changes the file even when the guesses were right.
"""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats.writing import write_grid

log = logging.getLogger(__name__)

MANIFEST = "guesses.manifest"


def write_guesses(folder: Path, guesses: Labels) -> None:
    """Write ``NAME.txt`` for each ``NAME.wav``, and the manifest."""
    digests = []
    for name, events in guesses.items():
        path = Path(folder, name).with_suffix(".txt")
        rows = [[f"{event.onset_seconds:.3f}", f"{event.offset_seconds:.3f}", event.label] for event in events]
        write_grid(path, rows or [[]])  # With no guesses, a blank line, so that an empty file can confirm them.
        digests.append(_digest(path))
    (folder / MANIFEST).write_text("".join(f"{digest}\n" for digest in digests))


def confirmed(files: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """A folder's audio files, without those whose labels are only guesses. There is at least one."""
    kept = {name: file for name, file in files.items() if not is_unconfirmed(file)}
    how = f"to confirm a clip, export its labels over its .txt; to confirm them all, remove {MANIFEST}"
    if not kept:
        raise InputError(f"{folder}: holds only a detector's guesses, and none is confirmed; {how}")
    if left_out := len(files) - len(kept):
        log.warning(
            "%s: left out %d of %d clips, whose guesses are not confirmed; %s", folder, left_out, len(files), how
        )
    return kept


def is_unconfirmed(audio: Path) -> bool:
    """Whether an audio file has guesses beside it that are still as they were written."""
    manifest, labels = audio.with_name(MANIFEST), audio.with_suffix(".txt")
    return manifest.is_file() and labels.is_file() and _digest(labels).encode() in manifest.read_bytes()


def _digest(path: Path) -> str:
    """Of a file's lines, whose endings can change on the way to another computer."""
    return hashlib.sha256(repr(path.read_bytes().splitlines()).encode()).hexdigest()
