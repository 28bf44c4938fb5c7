"""``sedadapt review``."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable, progress_bars


def review(
    model: Annotated[Path, typer.Argument(help="A model folder or a .tflite file.")],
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
