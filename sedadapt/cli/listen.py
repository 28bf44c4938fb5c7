"""``sedadapt listen``."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable
from sedadapt.cli.thresholds import Thresholds, parsed
from sedadapt.errors import InputError

if TYPE_CHECKING:
    from sedadapt.live.listener import LiveEvent
    from sedadapt.workflows.listen import Listener


def listen(
    model: Annotated[Path, typer.Argument(help="A .tflite file.")],
    source: Annotated[str | None, typer.Argument(metavar="[-]", help="Read audio from standard input.")] = None,
    device: Annotated[str | None, typer.Option(help="The microphone's number, or part of its name.")] = None,
    rate: Annotated[
        int | None, typer.Option("--rate", "--sample-rate", help="Of raw PCM, in Hz; by default, the detector's.")
    ] = None,
    channels: Annotated[int, typer.Option(help="Of raw PCM.")] = 1,
    encoding: Annotated[str, typer.Option(help="Of raw PCM: s16le, s24le, s32le, f32le, u8, alaw or mulaw.")] = "s16le",
    threshold: Thresholds = None,
    clips: Annotated[Path | None, typer.Option(help="A folder in which to save a WAV file of each event.")] = None,
    mqtt: Annotated[
        str | None,
        typer.Option(
            metavar="HOST[:PORT]",
            help="An MQTT broker through which Home Assistant gets a sensor for each class; mqtts://HOST for TLS. "
            "The login comes from SEDADAPT_MQTT_USERNAME and SEDADAPT_MQTT_PASSWORD.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="This listener's in Home Assistant; by default, the host name.")
    ] = None,
    cooldown: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="How long a sensor stays on after an event; by default, 10.")
    ] = None,
    discovery_prefix: Annotated[str | None, typer.Option(help="Home Assistant's, if it has been changed.")] = None,
) -> None:
    """Find events in live audio. Shows meters on a terminal, and prints JSON Lines when piped."""
    thresholds = parsed(threshold)
    given = {"name": name, "cooldown_seconds": cooldown, "discovery_prefix": discovery_prefix}
    settings = {key: value for key, value in given.items() if value is not None}
    if settings and mqtt is None:
        raise InputError("--name, --cooldown and --discovery-prefix are for Home Assistant; add --mqtt HOST")
    with _meters() as on_scores:
        sedadapt.listen(
            model,
            source,
            on_event=lambda event: print(_sentence(event) if on_scores else json.dumps(event.as_dict()), flush=True),
            on_scores=on_scores,
            device=device,
            sample_rate=rate,
            channels=channels,
            encoding=encoding,
            thresholds=thresholds,
            clips=clips,
            mqtt=None if mqtt is None else sedadapt.HomeAssistant(mqtt, **settings),
        )


def _sentence(event: "LiveEvent") -> str:
    if event.offset_seconds is None:
        return printable(f"{event.onset_time:%H:%M:%S}  {event.label} starts")
    ending = f"ends after {event.offset_seconds - event.onset_seconds:.2f} s, confidence {event.confidence:.2f}"
    return printable(f"{event.offset_time:%H:%M:%S}  {event.label} {ending}  {event.clip or ''}".rstrip())


@contextmanager
def _meters() -> Iterator[Callable[["Listener"], None] | None]:
    """On a terminal, a function that draws a bar for each class, below whatever is printed."""
    if not sys.stdout.isatty():
        yield None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def draw(listener: "Listener") -> None:
        table = Table.grid(padding=(0, 2))
        for (label, score), threshold in zip(listener.scores.items(), listener.spec.thresholds, strict=True):
            colour = "bold red" if score > threshold else "green"
            bar = ProgressBar(1, score, width=36, complete_style=colour, finished_style=colour)
            table.add_row(Text(printable(label)), bar, Text(f"{score:.2f}"), Text(f"on above {threshold:.2f}", "dim"))
        live.update(table, refresh=True)

    with Live(console=Console(highlight=False), auto_refresh=False, transient=True) as live:
        yield draw
