"""``sedadapt detect``."""

from pathlib import Path
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable, progress_bars
from sedadapt.cli.thresholds import Thresholds, parsed


def detect(
    model: Annotated[Path, typer.Argument(help="A .tflite file, or a model folder.")],
    audio: Annotated[list[str], typer.Argument(help="Files, folders or tfds:NAME/CONFIG:SPLIT.")],
    out: Annotated[Path, typer.Option(help="The file to make: .tsv, .txt (Audacity), .selections.txt or .jsonl.")],
    format: Annotated[str | None, typer.Option(help="tsv, audacity, raven or jsonl, whatever --out ends in.")] = None,
    scores: Annotated[Path | None, typer.Option(help="A folder to make, with each recording's frame scores.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="A folder to make, with a picture of each recording; or one .png, .svg or .pdf.")
    ] = None,
    threshold: Thresholds = None,
    workers: Annotated[int | None, typer.Option(help="Processes to scan in; by default, one for each core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
) -> None:
    """Find events in recordings."""
    thresholds = parsed(threshold)
    with progress_bars() as progress:
        result = sedadapt.detect(
            model,
            audio,
            out=out,
            format=format,
            scores=scores,
            plot=plot,
            thresholds=thresholds,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    events = sum(map(len, result.labels.values()))
    print(printable(f"Wrote {out} (recordings: {len(result.labels)}, events: {events})"))
    for path, content in (scores, "frame scores"), (plot, "pictures"):
        if path:
            print(printable(f"Wrote {path} ({content})"))
