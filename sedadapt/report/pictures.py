"""``detect --plot``: a picture of each recording with its events."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats.names import files_for
from sedadapt.outputs import new_file, new_folder
from sedadapt.progress import Progress
from sedadapt.scanning.workers import Source, opened

_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


def require_picture(out: Path) -> None:
    if out.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{out}: expected the name of a picture, ending in {', '.join(_SUFFIXES)}")


@contextmanager
def new_pictures(out: Path, sources: Mapping[str, Source]) -> Iterator[dict[str, Path]]:
    """Yield a path for each recording: ``out`` if it is named like a picture, or else a PNG in the folder ``out``."""
    if out.suffix.lower() not in _SUFFIXES:
        with new_folder(out) as folder:
            yield {name: folder / file for name, file in files_for(sources, ".png").items()}
    elif len(sources) == 1:
        with new_file(out) as file:
            yield dict.fromkeys(sources, file)
    else:
        raise InputError(f"{out}: is one picture, but there are {len(sources)} recordings; give --plot a folder's name")


def draw(
    files: Mapping[str, Path], sources: Mapping[str, Source], labels: Labels, sample_rate: int, progress: Progress
) -> None:
    """Draw each recording in ``labels`` as a detector at ``sample_rate`` hears it."""
    # Matplotlib takes longer to import than detecting in a short file does.
    from sedadapt.report.plots import PLOT_COLUMNS, plot_events
    from sedadapt.report.spectrogram import Spectrogram

    for done, (name, events) in enumerate(labels.items()):
        progress("Drawing", done, len(labels))
        recording, blocks = opened(name, sources[name], sample_rate)
        seconds = max([1 / sample_rate, recording.duration_seconds, *(event.offset_seconds for event in events)])
        picture = Spectrogram.of(blocks, sample_rate, seconds, most_columns=PLOT_COLUMNS)
        files[name].parent.mkdir(parents=True, exist_ok=True)
        plot_events(files[name], name, picture, seconds, events)
    progress("Drawing", len(labels), len(labels))
