"""Writes labels in the format asked for, whole or not at all."""

import logging
from collections.abc import Mapping
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats.audacity import write_audacity
from sedadapt.formats.jsonl import write_jsonl
from sedadapt.formats.names import files_for
from sedadapt.formats.raven import AudioFile, write_raven
from sedadapt.formats.table import write_table
from sedadapt.outputs import new_file, new_folder

log = logging.getLogger(__name__)

FORMATS = ("tsv", "audacity", "raven", "jsonl")


def require_format(format: str) -> None:
    if format not in FORMATS:
        raise InputError(f"expected one of the formats {', '.join(FORMATS)}; got {format!r}")


def write_labels(
    path: str | Path, labels: Labels, *, format: str = "tsv", audio: Mapping[str, AudioFile] | None = None
) -> None:
    """Write ``labels`` to ``path``, which must not exist.

    An Audacity file holds one recording, and so does a Raven table when the recordings' lengths are unknown. With
    several recordings, or with no suffix, ``path`` then becomes a folder with a file for each.

    Args:
        path: The file or folder to make.
        labels: Events by recording name.
        format: One of :data:`FORMATS`.
        audio: For Raven, each recording's file.
    """
    require_format(format)
    path, known = Path(path), audio or {}

    def write(file: Path, part: Labels) -> None:
        if format == "audacity":
            write_audacity(file, *part.values())
        elif format == "raven":
            write_raven(file, part, known)
        else:
            (write_table if format == "tsv" else write_jsonl)(file, part)

    one_each = format == "audacity" or (format == "raven" and not known.keys() >= labels.keys())
    if one_each and (len(labels) != 1 or not path.suffix):
        with new_folder(path) as folder:
            for name, file in files_for(labels, ".txt" if format == "audacity" else ".Table.1.selections.txt").items():
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                write(folder / file, {name: labels[name]})
        log.info("%s is a folder, with a label file for each recording", path)
    else:
        with new_file(path) as file:
            write(file, labels)
