"""``sedadapt mix``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sedadapt
from sedadapt.cli.labels import reads_labels
from sedadapt.cli.terminal import printable, progress_bars
from sedadapt.label_options import USUAL, LabelOptions


@reads_labels
def mix(
    clips: Annotated[Path, Argument(help="A folder of class folders of clips, a labelled folder, or TUT Rare.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the soundscapes and their labels.")],
    backgrounds: Annotated[
        Path | None,
        Option(metavar="AUDIO", help="A file, a folder, a folder of category folders, or TAU Urban Acoustic Scenes."),
    ] = None,
    minutes: Annotated[float, Option(metavar="X", help="The length of each category, all three splits together.")] = 30,
    seconds: Annotated[float, Option(metavar="X", help="The length of each soundscape.")] = 30,
    snr: Annotated[float, Option(metavar="DB", help="Each event's level above the background's.")] = 0,
    gap: Annotated[tuple[float, float], Option(metavar="MIN MAX", help="Seconds between events of a class.")] = (1, 5),
    room: Annotated[
        Path | None, Option(metavar="AUDIO", help="An impulse response for the events, or a folder of them.")
    ] = None,
    device: Annotated[
        Path | None, Option(metavar="AUDIO", help="An impulse response for everything, or a folder of them.")
    ] = None,
    sample_rate: Annotated[int | None, Option(metavar="HZ", help="By default, the median rate of the clips.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same files.")] = 0,
    label_options: LabelOptions = USUAL,
) -> None:
    """Mix clips and backgrounds into labelled soundscapes.

    Writes DIR/CATEGORY/train, validation and test, in shares of 60, 20 and 20%. The categories are clean, and one for
    each kind of background.
    """
    with progress_bars() as progress:
        result = sedadapt.mix(
            clips,
            out=out,
            backgrounds=backgrounds,
            minutes=minutes,
            seconds=seconds,
            snr_db=snr,
            gap_seconds=gap,
            room=room,
            device=device,
            sample_rate=sample_rate,
            seed=seed,
            label_options=label_options,
            progress=progress,
        )
    for split in result.splits:
        events = ", ".join(f"{count} {label}" for label, count in split.events.items()) or "no events"
        print(printable(f"{split.folder}: {split.minutes:g} min, {events}"))
