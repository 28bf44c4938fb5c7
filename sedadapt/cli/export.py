"""``sedadapt export``."""

from pathlib import Path
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable, progress_bars
from sedadapt.cli.thresholds import Thresholds, parsed


def export(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    out: Annotated[Path, typer.Option(help="The folder to make, with saved_model/ and detector.tflite.")],
    quantize: Annotated[bool, typer.Option("--quantize", help="Store weights in 8 bits. Needs --check.")] = False,
    check: Annotated[
        str | None, typer.Option(metavar="AUDIO", help="Audio with events, on which the quantised file is checked.")
    ] = None,
    threshold: Thresholds = None,
) -> None:
    """Write a detector as a SavedModel and a TFLite file."""
    from sedadapt.formats.model_folder import require_model_folder

    require_model_folder(model)
    thresholds = parsed(threshold)
    with progress_bars() as progress:
        result = sedadapt.export(
            model, out=out, thresholds=thresholds, quantize=quantize, check=check, progress=progress
        )
    print(printable(f"Wrote {result.saved_model} and {result.tflite} ({result.tflite_bytes / 1000:.0f} KB)"))
    print(f"On a live stream, an onset is known within {result.spec.delay_seconds:.2f} s")
    if result.agreement is not None:
        print(f"The quantised file's detections agree with the float file's at F1 {result.agreement:.3f}")
