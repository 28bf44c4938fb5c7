"""Any label format to another."""

import logging
from dataclasses import dataclass
from pathlib import Path

from sedadapt.audio import probe
from sedadapt.data.folders import audio_for
from sedadapt.events import Labels
from sedadapt.formats import AudioFile, format_of, read_labels, require_format, write_labels
from sedadapt.formats.names import has_audio_suffix, listing, portable
from sedadapt.formats.reading import read_label_folder
from sedadapt.outputs import require_new

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Conversion:
    """What was written, and where."""

    out: Path
    format: str
    labels: Labels


def convert(
    file: str | Path,
    *,
    out: str | Path,
    format: str | None = None,
    audio: str | Path | None = None,
    label_column: str | None = None,
) -> Conversion:
    """Write labels in another format. Every event is kept as it is, overlapping ones included.

    Args:
        file: A label file in any format that sedadapt reads, or a folder of them.
        out: The file to make. It becomes a folder where the format needs a file for each recording.
        format: ``tsv``, ``csv``, ``audacity``, ``raven`` or ``jsonl``; by default, from the ending of ``out``.
        audio: The folder of the recordings, if they are not beside the labels. They give a recording its full name
            where the labels do not, and Raven its paths and lengths.
        label_column: The heading of the column that holds the class, where it is not a usual one.
    """
    file, out = Path(file), Path(out)
    format = format or format_of(out)
    require_format(format)
    require_new(out)
    labels = (read_label_folder if file.is_dir() else read_labels)(file, label_column=label_column)
    sounds = audio_for(labels, file, Path(audio) if audio else None)
    names = {name: name for name in labels} | portable(labels)
    for name, sound in sounds.items():
        if audio:
            names[name] = sound.relative_to(audio).as_posix()
        elif not has_audio_suffix(name):
            names[name] += sound.suffix
    renamed: Labels = {}
    for name, events in labels.items():
        renamed.setdefault(names[name], []).extend(events)
    known = {names[name]: _described(sound) for name, sound in sounds.items()} if format == "raven" else {}
    write_labels(out, renamed, format=format, audio=known)
    quiet = [name for name, events in renamed.items() if not events]
    if format == "raven" and quiet and len(renamed) > 1 and out.is_file():
        log.warning("a Raven table has no row for a recording with no events: %s", listing(quiet))
    return Conversion(out, format, renamed)


def _described(path: Path) -> AudioFile:
    info = probe(path)
    return AudioFile(path, info.duration_seconds, info.sample_rate)
