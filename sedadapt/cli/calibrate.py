"""``sedadapt calibrate``."""

import shlex
import sys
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

    They are printed as options for export, detect or listen. What each one costs goes to standard error.
    """
    with progress_bars() as progress:
        thresholds = sedadapt.calibrate(
            model, no_events, false_alarms_per_hour=false_alarms_per_hour, progress=progress
        )
    print(f"{'':20}{'threshold':>23}{'false alarms an hour':>23}{'estimated recall':>19}", file=sys.stderr)
    for name, change in thresholds.changes.items():
        recall = "not known" if change.old_recall is None else f"{change.old_recall:.0%} -> {change.new_recall:.0%}"
        cells = f"{change.old:g} -> {change.new:g}", f"{change.old_per_hour:,.1f} -> {change.new_per_hour:,.1f}"
        print(f"{printable(name):20}{cells[0]:>23}{cells[1]:>23}{recall:>19}", file=sys.stderr)
    print(printable(" ".join(f"--threshold {shlex.quote(f'{name}={value}')}" for name, value in thresholds.items())))
