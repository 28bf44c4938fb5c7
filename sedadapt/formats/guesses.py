"""A detector's guesses as Audacity labels, and telling those that nobody has confirmed from labels.

``guesses.manifest`` holds a digest of each label file as it was written. Times have three decimals and Audacity
writes six, so exporting the labels changes the file even when the guesses were right.
"""

import hashlib
from pathlib import Path

from sedadapt.events import Labels
from sedadapt.formats.writing import write_grid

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


def is_unconfirmed(audio: Path) -> bool:
    """Whether an audio file has guesses beside it that are still as they were written."""
    manifest, labels = audio.with_name(MANIFEST), audio.with_suffix(".txt")
    return manifest.is_file() and labels.is_file() and _digest(labels).encode() in manifest.read_bytes()


def _digest(path: Path) -> str:
    """Of a file's lines, whose endings can change on the way to another computer."""
    return hashlib.sha256(repr(path.read_bytes().splitlines()).encode()).hexdigest()
