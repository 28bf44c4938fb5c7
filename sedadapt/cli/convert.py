"""``sedadapt convert``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.labels import reads_labels
from sedadapt.cli.terminal import printable
from sedadapt.label_options import USUAL, LabelOptions


@reads_labels
def convert(
    file: Annotated[Path, typer.Argument(help="A label file in any format that sedadapt reads, or a folder of them.")],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="A new .tsv, .csv, .txt (Audacity), .selections.txt or .jsonl; - prints.",
        ),
    ],
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="tsv, csv, audacity, raven or jsonl; by default, as --out ends.")
    ] = None,
    audio: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The recordings' folder, if not beside the labels.")
    ] = None,
    label_options: LabelOptions = USUAL,
) -> None:
    """Write labels in another format."""
    result = sedadapt.convert(file, out=out, format=format, audio=audio, label_options=label_options)
    counts = f"recordings: {len(result.labels)}, events: {sum(map(len, result.labels.values()))}"
    if tags := sum(mark.tag for marks in result.marks.values() for mark in marks):
        counts += f", tags: {tags}"
    stream = sys.stderr if str(out) == "-" else sys.stdout
    print(printable(f"Wrote {result.out} ({result.format}; {counts})"), file=stream)
