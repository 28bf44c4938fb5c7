"""``sedadapt benchmark``."""

from pathlib import Path
from typing import Annotated

import typer

import sedadapt
from sedadapt.cli.labels import reads_labels
from sedadapt.cli.terminal import printable, progress_bars
from sedadapt.cli.training import AdaptSteps, Arch, FrameRate, MaxHz, MinHz, SampleRate, Steps
from sedadapt.errors import InputError
from sedadapt.label_options import USUAL, LabelOptions


@reads_labels
def benchmark(
    domains: Annotated[
        list[str],
        typer.Argument(
            metavar="DOMAIN",
            help="A folder with train, validation and test in it, or tfds:NAME/CONFIG. Put NAME= first to rename it.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tables; give it again to resume.")],
    pair: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE:TARGET", help="Two domains, by name. Repeat for more; by default, every pair."),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="As in adapt, such as 'adversarial(label_weight=1)'. Repeat for more; by default auto.",
        ),
    ] = None,
    seed: Annotated[list[int] | None, typer.Option(metavar="N", help="Repeat for more; by default 0, 1 and 2.")] = None,
    split: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[DOMAIN.]ROLE=SPLIT",
            help="The split for train, validation, adaptation or test. Tune with test=validation.",
        ),
    ] = None,
    arch: Arch = "auto",
    steps: Steps = None,
    adapt_steps: AdaptSteps = None,
    target_trained: Annotated[bool, typer.Option(help="Add a model that has the target's labels.")] = True,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where models and scores are kept; by default in --out.")
    ] = None,
    sample_rate: SampleRate = None,
    frame_rate: FrameRate = None,
    min_hz: MinHz = None,
    max_hz: MaxHz = None,
    label_options: LabelOptions = USUAL,
) -> None:
    """Compare methods on pairs of labelled domains.

    Trains on each source, adapts to each target without its labels, and writes tables in Markdown and CSV.
    """
    from sedadapt.benchmarking.splits import Readers, chosen_pairs, named_splits
    from sedadapt.workflows.inputs import labelled, unlabelled

    if malformed := [each for each in split or () if "=" not in each]:
        raise InputError(f"expected --split ROLE=SPLIT, such as test=validation; got {malformed[0]!r}")
    splits = dict(each.split("=", 1) for each in split or ())
    # Refuses a mistyped name before TensorFlow loads.
    chosen_pairs(named_splits(domains, splits, Readers(labelled, unlabelled)), pair or ())
    chosen = sedadapt.Choice(arch, sample_rate=sample_rate, frame_rate=frame_rate, mel_min_hz=min_hz, mel_max_hz=max_hz)
    with progress_bars() as progress:
        result = sedadapt.benchmark(
            domains,
            out=out,
            pairs=pair or (),
            methods=method or "auto",
            seeds=seed or (0, 1, 2),
            splits=splits,
            arch=chosen,
            steps=steps,
            adapt_steps=adapt_steps,
            target_trained=target_trained,
            cache=cache,
            label_options=label_options,
            progress=progress,
        )
    print("\nClass-mean F1 on 100 ms segments of the target:\n")
    print(*map(printable, result.table().split("\n")), sep="\n")
    print("\n" + printable(f"Wrote {out}: results.md, results.csv, trials.csv, settings.csv"))
