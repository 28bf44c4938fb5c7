"""``sedadapt review`` and ``calibrate``."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable, progress_bars

Model = Annotated[Path, typer.Argument(help="A model folder or a .tflite file.")]


def review(
    model: Model,
    target: Annotated[str, typer.Argument(help="The target audio to choose from: a file or a folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to make.")],
    minutes: Annotated[float, typer.Option(metavar="X", help="How much audio to write.")] = 2.0,
    clip_seconds: Annotated[float, typer.Option(metavar="X", help="The length of a clip.")] = 4.0,
) -> None:
    """Pick the target clips most worth labelling.

    Each comes with the detector's guesses as Audacity labels. Correct them, then give the folder to adapt as
    --target-labels.
    """
    with progress_bars() as progress:
        clips = sedadapt.review(model, target, out=out, minutes=minutes, clip_seconds=clip_seconds, progress=progress)
    print(printable(f"Wrote {len(clips)} clips to {out}, each with the detector's guesses as Audacity labels."))
    print(
        printable(
            f"Correct them, delete any clips that you skip, then adapt with --target-labels {shlex.quote(str(out))}"
        )
    )


def calibrate(
    model: Model,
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
