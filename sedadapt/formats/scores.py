"""Frame scores as sed_scores_eval keeps them: a TSV per recording, with onset, offset and a column per class."""

import csv
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Timing
from sedadapt.formats.names import files_for
from sedadapt.formats.text import class_name, from_cell, shown
from sedadapt.formats.writing import write_grid


@dataclass(frozen=True, eq=False)
class FrameScores:
    """``scores`` is ``[frames, classes]``, higher for more likely; ``boundaries_seconds`` is ``[frames + 1]``."""

    classes: tuple[str, ...]
    boundaries_seconds: np.ndarray
    scores: np.ndarray


def score_files(names: Collection[str]) -> dict[str, Path]:
    """Where each recording's scores go, relative to the folder of scores."""
    return files_for(names, ".tsv")


@contextmanager
def score_writer(path: Path, classes: Sequence[str], timing: Timing) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends a ``[frames, classes]`` block to ``path``. A failure removes the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    row, done = "\t".join(["%.6f"] * 2 + ["%.6g"] * len(classes)) + "\n", 0

    def append(block: np.ndarray) -> None:
        nonlocal done
        times = [timing.seconds(frame) for frame in range(done, done + len(block) + 1)]
        file.write(row * len(block) % tuple(np.column_stack([times[:-1], times[1:], block]).ravel().tolist()))
        done += len(block)

    try:
        write_grid(path, [["onset", "offset", *classes]])
        with path.open("a", encoding="utf-8", newline="") as file:
            yield append
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def read_scores(path: Path) -> FrameScores:
    """Read one recording's scores. Each frame must start where the one before ends."""
    try:
        with path.open(encoding="utf-8-sig") as file, warnings.catch_warnings(action="ignore"):
            rows = (row for line in file if (row := line.rstrip()))
            header = [cell.strip() for cell in next(csv.reader([next(rows, "")], delimiter="\t"))]
            if list(map(str.lower, header[:2])) != ["onset", "offset"] or len(set(header)) < max(3, len(header)):
                raise ValueError(f"expected onset, offset and a column per class, split by tabs; got {shown(header)}")
            table = np.loadtxt(rows, delimiter="\t", ndmin=2, comments=None, quotechar='"')
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: not a table of frame scores: {error}") from None
    if not table.size:
        table = np.zeros((0, len(header)))
    if table.shape[1] != len(header):
        raise InputError(f"{path}: has {len(header)} headings but {table.shape[1]} columns")
    boundaries = np.append(table[:, 0], table[-1, 1] if len(table) else 0)
    good = np.isfinite(table).all(1) & (np.diff(boundaries) > 0) & (np.abs(table[:, 1] - boundaries[1:]) < 1e-4)
    if not good.all():
        raise InputError(f"{path}, frame {good.argmin() + 1}: expected finite scores in frames that follow each other")
    return FrameScores(tuple(class_name(from_cell(cell)) for cell in header[2:]), boundaries, table[:, 2:])
