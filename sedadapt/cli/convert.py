"""``sedadapt convert``."""

from pathlib import Path
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable


def convert(
    file: Annotated[Path, typer.Argument(help="Labels: TSV, CSV, TUT .ann, Audacity, Raven, JAMS, or a folder.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The file to make: .tsv, .txt (Audacity), .selections.txt or .jsonl.")
    ],
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="tsv, audacity, raven or jsonl; by default, as --out ends.")
    ] = None,
    audio: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The recordings' folder, if not beside the labels.")
    ] = None,
    label_column: Annotated[
        str | None, typer.Option(metavar="HEADING", help="The column with the class, if it is not found.")
    ] = None,
) -> None:
    """Write labels in another format."""
    result = sedadapt.convert(file, out=out, format=format, audio=audio, label_column=label_column)
    events = sum(map(len, result.labels.values()))
    print(printable(f"Wrote {result.out} ({result.format}; recordings: {len(result.labels)}, events: {events})"))
