"""Any label format to another."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from sedadapt.audio import probe
from sedadapt.data.folders import audio_for
from sedadapt.events import Event, Labels, Marks
from sedadapt.formats import AudioFile, format_of, require_format, write_labels
from sedadapt.formats.annotations import Items, is_soft
from sedadapt.formats.names import has_audio_suffix, listing, portable
from sedadapt.formats.reading import read_label_files
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.outputs import STANDARD_OUTPUT, file_or_standard_output, require_new

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Conversion:
    """What was written, and where."""

    out: Path
    format: str
    labels: Labels
    marks: Marks


def convert(
    file: str | Path,
    *,
    out: str | Path,
    format: str | None = None,
    audio: str | Path | None = None,
    label_column: str | None = None,
    label_options: LabelOptions = USUAL,
) -> Conversion:
    """Write labels in another format. Every event is kept as it is, overlapping ones included.

    Args:
        file: A label file in any format that sedadapt reads, or a folder of them.
        out: The file to make, or ``-`` for standard output. It becomes a folder where the format needs a file for
            each recording.
        format: ``tsv``, ``csv``, ``audacity``, ``raven`` or ``jsonl``; by default, from the ending of ``out``.
        audio: The folder of the recordings, if they are not beside the labels. They give a recording its full name
            where the labels do not, and Raven its paths and lengths.
        label_column: The heading of the column that holds the class, where it is not a usual one.
        label_options: That and the other columns. Only if it has a ``min_confidence`` are events below that left out.
    """
    file, out, audio = Path(file), Path(out), Path(audio) if audio else None
    if out != STANDARD_OUTPUT:
        require_new(out)
    require_format(format := format or ("tsv" if out == STANDARD_OUTPUT else format_of(out)))
    options = replace(label_options, label_column=label_column or label_options.label_column)
    found = read_label_files(file, options, audio=audio).announced(file).checked(options)
    sounds = audio_for(found.items, file, audio)
    names = {name: name for name in found.items} | portable(found.items)
    for name, sound in sounds.items():
        if audio:
            names[name] = sound.relative_to(audio).as_posix()
        elif not has_audio_suffix(name):
            names[name] += sound.suffix
    items: Items = {}
    for name, own in found.items.items():
        kept = (each for each in own if not (isinstance(each, Event) and is_soft(each, options.min_confidence or 0)))
        items.setdefault(names[name], []).extend(kept)
    renamed, marks = (found := replace(found, items=items)).labels, found.marks
    soft = sum(is_soft(event, options.least_confidence) for events in renamed.values() for event in events)
    if soft and format == "audacity":
        log.warning("Audacity has no confidences, so %d below a half become plain events; see --min-confidence", soft)
    known = {names[name]: _described(sound) for name, sound in sounds.items()} if format == "raven" else {}
    with file_or_standard_output(out) as path:
        write_labels(path, renamed, format=format, audio=known, marks=marks)
    quiet = [name for name, events in renamed.items() if not events]
    if format == "raven" and quiet and len(renamed) > 1 and out.is_file():
        log.warning("a Raven table has no row for a recording with no events: %s", listing(quiet))
    return Conversion(out, format, renamed, marks)


def _described(path: Path) -> AudioFile:
    info = probe(path)
    return AudioFile(path, info.duration_seconds, info.sample_rate)
