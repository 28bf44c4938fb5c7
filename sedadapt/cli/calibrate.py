"""``sedadapt calibrate``."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable, progress_bars


def calibrate(
    model: Annotated[Path, typer.Argument(help="A model folder or a .tflite file.")],
    no_events: Annotated[str, typer.Argument(help="Target audio known to hold none of the classes.")],
    false_alarms_per_hour: Annotated[float, typer.Option(metavar="X", help="The most that each class may raise.")],
) -> None:
    """Find thresholds for a rate of false alarms.

    They are printed as options for export, detect or listen.
    """
    with progress_bars() as progress:
        thresholds = sedadapt.calibrate(
            model, no_events, false_alarms_per_hour=false_alarms_per_hour, progress=progress
        )
    print(printable(" ".join(f"--threshold {shlex.quote(f'{name}={value}')}" for name, value in thresholds.items())))
