"""``sedadapt learn``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sedadapt
from sedadapt.cli.labels import reads_labels
from sedadapt.cli.terminal import printable, progress_bars
from sedadapt.label_options import USUAL, LabelOptions

if TYPE_CHECKING:
    from sedadapt.models.detector import Detector

_MOVED = "Where the run's {} is, if it has moved or the run does not say."


@reads_labels
def learn(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder that run wrote, with answers from review.")],
    source: Annotated[str | None, typer.Option(metavar="DATA", help=_MOVED.format("source"))] = None,
    target: Annotated[str | None, typer.Option(metavar="DATA", help=_MOVED.format("target"))] = None,
    label_options: LabelOptions = USUAL,
) -> None:
    """Teach a run's detector all of the answers from review.

    Replaces model/, saved_model/, detector.tflite and report.html in RUN, and keeps the old ones in RUN/earlier/.
    """
    with progress_bars() as progress:
        result = sedadapt.learn(run, source=source, target=target, label_options=label_options, progress=progress)
    print_answers(result.detector)
    print("\n" + printable(f"Wrote {result.tflite}, and the model and report beside it."))
    print(printable(f"The old ones are in {result.earlier}."))
    print(printable(f"To measure it and teach it more: {shlex.join(['sedadapt', 'review', str(result.folder)])}"))


def print_answers(detector: "Detector") -> None:
    """What answers changed, by class."""
    from sedadapt.report.answers import HEADINGS, NOTE, rows, summary

    record = detector.history["answers"]
    print(f"\n{summary(record)}")
    for name, *cells in (HEADINGS, *rows(record)):
        print(f"  {printable(name):20}{cells[0]:>5}{cells[1]:>5}" + "".join(f"{cell:>17}" for cell in cells[2:]))
    print(NOTE)
