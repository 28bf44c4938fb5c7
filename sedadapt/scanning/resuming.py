"""The recordings that an interrupted ``detect`` had finished: a line of JSON for each."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from sedadapt.events import Event
from sedadapt.outputs import require_name
from sedadapt.scanning.workers import Outcome, Task

_PUBLISHING = "publishing.json"


class FinishedScans:
    """``done`` holds the outcomes whose audio has not changed since, and whose scores are still there."""

    def __init__(self, path: Path, tasks: Sequence[Task]) -> None:
        self._path = path
        self._stamps = {task.name: _stamp(task) for task in tasks}
        self.done: dict[str, Outcome] = {}
        with path.open("a+", encoding="ascii", errors="replace") as file:
            file.seek(0)
            for line in file:
                with suppress(ValueError, TypeError):  # The interruption can cut a line short.
                    stamp, name, events, seconds, rate, time = json.loads(line)
                    if stamp and stamp == self._stamps.get(name):
                        events = [Event(*event) for event in events]
                        self.done[name] = Outcome(name, events, seconds, rate, time and datetime.fromisoformat(time))
        for task in tasks:
            if task.scores and not task.scores.exists():
                self.done.pop(task.name, None)

    def record(self, outcome: Outcome) -> None:
        events = [(each.onset_seconds, each.offset_seconds, each.label, each.confidence) for each in outcome.events]
        fields = outcome.name, events, outcome.duration_seconds, outcome.sample_rate, outcome.recorded_at
        with self._path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps([self._stamps[outcome.name], *fields], default=datetime.isoformat))


def note_publishing(work: Path, outputs: Sequence[Path]) -> None:
    """Record that all the work is done, and that its results are about to get their names."""
    (work / _PUBLISHING).write_text(_listed(outputs))


def clear_if_published(outputs: Sequence[Path]) -> None:
    """Remove the work folders of a run that was killed after all of these, its results, had their names."""
    for path in outputs:
        require_name(path)
    folders = [path.with_name(f"{path.name}.partial") for path in outputs]
    if all(path.exists() for path in outputs) and any(
        note.read_text() == _listed(outputs) for note in folders[0].glob(f"*/{_PUBLISHING}")
    ):
        for folder in reversed(folders):
            shutil.rmtree(folder, ignore_errors=True)


def _listed(outputs: Sequence[Path]) -> str:
    return json.dumps([str(path.absolute()) for path in outputs])


def _stamp(task: Task) -> str | None:
    """Text that changes when a task's audio does; None if there is no telling."""
    if not isinstance(task.source, Path):
        return task.source.fingerprint or None
    with suppress(OSError):
        stat = task.source.stat()
        return f"{task.source}:{stat.st_size}:{stat.st_mtime_ns}"
    return None
