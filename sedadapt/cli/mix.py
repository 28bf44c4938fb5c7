"""``sedadapt mix``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sedadapt
from sedadapt.cli.terminal import printable, progress_bars


def mix(
    clips: Annotated[Path, Argument(help="A folder of class folders of clips, or TUT Rare Sound Events.")],
    out: Annotated[Path, Option(help="A new folder for the soundscapes and their labels.")],
    backgrounds: Annotated[
        Path | None, Option(help="A file, a folder, a folder of category folders, or TAU Urban Acoustic Scenes.")
    ] = None,
    minutes: Annotated[float, Option(help="The length of each category, split 60/20/20.")] = 30,
    seconds: Annotated[float, Option(help="The length of each soundscape.")] = 30,
    snr: Annotated[float, Option(help="Each event against the background, in dB.")] = 0,
    gap: Annotated[tuple[float, float], Option(metavar="MIN MAX", help="Seconds between events of a class.")] = (1, 5),
    room: Annotated[Path | None, Option(help="An impulse response for the events, or a folder of them.")] = None,
    device: Annotated[Path | None, Option(help="An impulse response for everything, or a folder of them.")] = None,
    sample_rate: Annotated[int | None, Option(help="In Hz. By default, the median rate of the clips.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same files.")] = 0,
) -> None:
    """Mix clips and backgrounds into labelled soundscapes."""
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
            progress=progress,
        )
    for split in result.splits:
        events = ", ".join(f"{count} {label}" for label, count in split.events.items()) or "no events"
        print(printable(f"{split.folder}: {split.minutes:g} min, {events}"))
