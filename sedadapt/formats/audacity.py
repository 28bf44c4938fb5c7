"""Audacity's label track. It is read as a table of three columns."""

from pathlib import Path

from sedadapt.events import Event
from sedadapt.formats.grid import write_grid


def write_audacity(path: Path, events: list[Event]) -> None:
    write_grid(path, ([f"{e.onset_seconds:.6f}", f"{e.offset_seconds:.6f}", e.label] for e in events))
