"""Scanning many recordings: here, on every core, or on a Dask cluster. All three run :func:`run_task`."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sedadapt.data.domain import Recording
from sedadapt.data.folders import file_recording
from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.lite import LiteStep
from sedadapt.runtime.scan import read_ahead, scan
from sedadapt.workflows.sources import Source

_CONNECT_SECONDS = 10
_GROUP_BYTES = 16 << 20
_WORTH_WORKERS_BYTES = 32 << 20


@dataclass(frozen=True)
class Task:
    """A recording to scan, and the file for its frame scores if they are wanted."""

    name: str
    source: Source
    scores: Path | None


@dataclass(frozen=True)
class Outcome:
    """What a scan found, or the ``error`` that says why the recording cannot be read."""

    name: str
    events: list[Event] = field(default_factory=list)
    duration_seconds: float = 0
    sample_rate: int = 0
    error: str | None = None


def run_task(engine: Engine, task: Task, advance: Callable[[float], None] | None = None) -> Outcome:
    """Scan a recording. With ``advance``, which is told the share done, it is alone and gets a thread to decode in."""
    try:
        recording, blocks = opened(task.name, task.source, engine.spec.sample_rate)
        seconds = recording.duration_seconds
        if advance is None:
            events = scan(engine, blocks, seconds, scores=task.scores)
        else:
            told = lambda done: advance(done / max(seconds, done, 1e-9))  # noqa: E731
            events = scan(engine, read_ahead(blocks), seconds, scores=task.scores, advance=told)
        return Outcome(task.name, events, seconds, recording.sample_rate)
    except InputError as error:
        return Outcome(task.name, error=str(error))


def opened(name: str, source: Source, sample_rate: int) -> tuple[Recording, Iterator[np.ndarray]]:
    """A source's recording, and its audio, which raises ``InputError`` if it is empty or not finite."""
    recording = file_recording(source, name) if isinstance(source, Path) else source
    return recording, _checked(recording.blocks(sample_rate), source if isinstance(source, Path) else name)


def _checked(blocks: Iterator[np.ndarray], name: object) -> Iterator[np.ndarray]:
    samples = 0
    for block in blocks:
        if not np.isfinite(block).all():
            raise InputError(f"{name}: holds NaN or infinite samples")
        samples += len(block)
        yield block
    if not samples:
        raise InputError(f"{name}: holds no samples")


def run_tasks(
    engine: Engine,
    tasks: Sequence[Task],
    *,
    workers: int | None,
    scheduler: str | None,
    advance: Callable[[float], None],
) -> Generator[Outcome, None, None]:
    """Yield each task's outcome, in any order. Unless ``workers`` is given, a small job stays in this process."""
    portable = isinstance(engine.step, LiteStep) and all(isinstance(task.source, Path) for task in tasks)
    if scheduler is not None:
        if not portable:
            raise InputError("--scheduler needs a .tflite and audio files; export the model first")
        yield from _on_dask(engine, _groups(tasks), scheduler)
    elif portable and len(tasks) > 1 and workers != 1 and (workers or sum(map(_size, tasks)) > _WORTH_WORKERS_BYTES):
        yield from _on_processes(engine, _groups(tasks), workers)
    else:
        yield from (run_task(engine, task, advance) for task in tasks)


def _size(task: Task) -> int:
    return task.source.stat().st_size if isinstance(task.source, Path) and task.source.exists() else 0


def _groups(tasks: Sequence[Task]) -> list[list[Task]]:
    """The largest files first, and small ones together, so that no worker idles or is mostly sent messages."""
    sizes = {task.name: _size(task) for task in tasks}
    limit = min(_GROUP_BYTES, sum(sizes.values()) // 256)
    groups: list[list[Task]] = []
    room = 0
    for task in sorted(tasks, key=lambda task: -sizes[task.name]):
        if room <= 0:
            groups.append([])
            room = limit
        groups[-1].append(task)
        room -= sizes[task.name]
    return groups


def _run_group(engine: Engine, group: list[Task]) -> list[Outcome]:
    return [run_task(engine, task) for task in group]


_worker_engine: Engine


def _start_worker(engine: Engine, parent: int) -> None:
    global _worker_engine
    _worker_engine = engine
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _run_in_worker(group: list[Task]) -> list[Outcome]:
    return _run_group(_worker_engine, group)


def _on_processes(engine: Engine, groups: list[list[Task]], workers: int | None) -> Iterator[Outcome]:
    # Unlike multiprocessing, loky neither forks TensorFlow's threads nor runs the user's script again.
    import loky

    count = min(workers or loky.cpu_count(), len(groups))
    pool = loky.ProcessPoolExecutor(
        count, initializer=_start_worker, initargs=(engine, os.getpid()), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        for future in loky.as_completed([pool.submit(_run_in_worker, group) for group in groups]):
            yield from future.result()
    except loky.BrokenProcessPool as error:
        raise OSError(None, "a worker process was killed; run the same command again to resume") from error
    finally:
        pool.shutdown(kill_workers=True)


def _run_pickled(engine: bytes, group: list[Task]) -> list[Outcome]:
    """Each call has an interpreter of its own, as a Dask worker runs several at once."""
    return _run_group(pickle.loads(engine), group)


def _on_dask(engine: Engine, groups: list[list[Task]], scheduler: str) -> Iterator[Outcome]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: cannot reach a Dask scheduler there ({error})") from error
    with client:
        # Scattered data would be lost with its worker. The scheduler can run a task again.
        model = client.submit(bytes, pickle.dumps(engine))
        futures = client.map(_run_pickled, [model] * len(groups), groups, pure=False)
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield from future.result()
        except (distributed.KilledWorker, CancelledError) as error:
            raise OSError(None, "the Dask cluster failed; run the same command again to resume") from error
