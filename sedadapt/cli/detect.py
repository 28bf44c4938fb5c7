"""``sedadapt detect``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable, progress_bars
from sedadapt.cli.thresholds import Thresholds, parsed


def detect(
    model: Annotated[Path, typer.Argument(help="A .tflite file, or a model folder.")],
    audio: Annotated[list[str], typer.Argument(help="Files, folders or tfds:NAME/CONFIG:SPLIT.")],
    out: Annotated[
        Path, typer.Option(help="The file to make: .tsv, .csv, .jsonl, .txt (Audacity), .selections.txt (Raven).")
    ],
    format: Annotated[
        str | None, typer.Option(help="tsv, csv, audacity, raven or jsonl, whatever --out ends in.")
    ] = None,
    scores: Annotated[Path | None, typer.Option(help="A folder to make, with each recording's frame scores.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="A folder to make, with a picture of each recording; or one .png, .svg or .pdf.")
    ] = None,
    counts: Annotated[
        Path | None, typer.Option(help="A .csv to make: events by site folder, hour and class, and minutes recorded.")
    ] = None,
    activity: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf to make, of events by date and time of day.")
    ] = None,
    clips: Annotated[Path | None, typer.Option(help="A folder to make, with each event's audio, by class.")] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Give times in this zone, such as Europe/Oslo or +01:00.")
    ] = None,
    recorder_timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="The recorder's clock, for files that do not say; by default, --timezone."),
    ] = None,
    threshold: Thresholds = None,
    workers: Annotated[int | None, typer.Option(help="Processes to scan in; by default, one for each core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
) -> None:
    """Find events in recordings."""
    from sedadapt.outputs import STANDARD_OUTPUT

    thresholds, stream = parsed(threshold), sys.stderr if out == STANDARD_OUTPUT else sys.stdout
    with progress_bars() as progress:
        result = sedadapt.detect(
            model,
            audio,
            out=out,
            format=format,
            scores=scores,
            plot=plot,
            counts=counts,
            activity=activity,
            clips=clips,
            timezone=timezone,
            recorder_timezone=recorder_timezone,
            thresholds=thresholds,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    events = sum(map(len, result.labels.values()))
    print(printable(f"Wrote {out} (recordings: {len(result.labels)}, events: {events})"), file=stream)
    made = {"frame scores": scores, "pictures": plot, "counts": counts, "activity": activity, "clips": clips}
    for content, path in made.items():
        if path:
            print(printable(f"Wrote {path} ({content})"), file=stream)
