"""A benchmark's cache: a folder for each model, named by all that decides it, with its scores on each test set."""

import gc
import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.errors import InputError
from sedadapt.events import Event, Labels
from sedadapt.metrics import Score, segment_scores
from sedadapt.models.detector import Detector
from sedadapt.models.store import save_detector
from sedadapt.outputs import new_file, new_folder
from sedadapt.training.fingerprint import key_of

log = logging.getLogger(__name__)

PACKAGES = ("sedadapt", "tensorflow", "keras", "numpy")

Figures = dict[str, dict[str, float]]
"""By class, and under ``OVERALL`` for all together: ``f1_100ms``, ``f1_1s`` and ``error_rate_1s``."""

OVERALL = ""

Finder = Callable[[Domain], Labels]
"""A model, as the events that it finds in a domain."""


@dataclass(frozen=True)
class Cell:
    """A finished model folder, its updates on the source, the stage that it kept, its cost, and what made it."""

    folder: Path
    source_steps: int
    kept: str
    cpu_seconds: float
    wall_seconds: float
    versions: str

    def figures(self, load: Callable[[Path], Finder], *tests: LabelledDomain) -> list[Figures]:
        """Its figures on each domain, which are worked out once. Only then is the model given to ``load``."""
        files, find = [self.folder / f"scores-{key_of(test)}.json" for test in tests], None
        for file, test in zip(files, tests, strict=True):
            with turn(file):
                if not file.exists():
                    find = find or load(self.folder)
                    found = figures_of(test, find(test.unlabelled()))
                    with new_file(file) as path:
                        path.write_text(json.dumps(found))
        return [_read(file) for file in files]


def cell(cache: Path, inputs: object, make: Callable[[], Detector]) -> Cell:
    """The model that ``inputs`` decide, which is made unless the cache has it."""
    folder = cache / key_of(inputs)
    with turn(folder):
        if not folder.exists():
            gc.collect()  # Traced graphs hold cycles, and would otherwise pile up over a long run.
            with new_folder(folder) as work:
                cpu, wall = time.process_time(), time.perf_counter()
                detector = make()
                curves = [each for each in detector.history.get("curves", []) if each["name"] == "source"]
                record = {
                    "source_steps": sum(each["rounds"][-1]["step"] for each in curves),
                    "kept": detector.history.get("adaptation", {}).get("kept", ""),
                    "cpu_seconds": round(time.process_time() - cpu, 1),
                    "wall_seconds": round(time.perf_counter() - wall, 1),
                    "versions": ", ".join(f"{name} {version(name)}" for name in PACKAGES),
                }
                save_detector(detector, work)
                (work / "cell.json").write_text(json.dumps(record, indent=2))
    return Cell(folder, **_read(folder / "cell.json"))


def figures_of(test: LabelledDomain, found: Labels) -> Figures:
    """Overall, the 100 ms F1 is the class mean, and the 1 s figures are micro averages, as in the A-CRNN paper."""
    durations = {recording.name: recording.duration_seconds for recording in test.recordings}
    fine, coarse = (segment_scores(test.labels, found, segment_seconds=s, durations=durations) for s in (0.1, 1.0))

    def named(f1: float, second: Score) -> dict[str, float]:
        return {"f1_100ms": f1, "f1_1s": second.f1, "error_rate_1s": second.error_rate or 0.0}

    by_class = {name: named(fine.per_class[name].f1, coarse.per_class[name]) for name in test.classes}
    return {OVERALL: named(fine.class_mean_f1, coarse.micro), **by_class}


def always_on(test: LabelledDomain) -> Figures:
    """The figures of a detector that reports each of the domain's classes all the time."""
    classes = test.classes
    return figures_of(test, {r.name: [Event(0, r.duration_seconds, c) for c in classes] for r in test.recordings})


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (ValueError, FileNotFoundError) as error:
        raise InputError(f"{file}: is damaged or missing; delete its folder to have it made again") from error


@contextmanager
def turn(path: Path) -> Iterator[None]:
    """Wait until no other process is making ``path``."""
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        log.info("waiting for another process to finish %s", path)
        held = lock.acquire()
    with held:
        yield
