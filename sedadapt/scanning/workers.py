"""Scanning many recordings: here, on every core, or on a Dask cluster. All three run :func:`run_task`."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from sedadapt.audio import chosen_channel, held_notices, open_audio, say, using_channel, watch_bandwidth
from sedadapt.data.domain import Recording
from sedadapt.data.folders import file_recording
from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.lite import LiteStep
from sedadapt.runtime.loop import Frames, decide
from sedadapt.scanning.dates import time_in_header
from sedadapt.scanning.parts import Part, decide_part, parts_of
from sedadapt.scanning.scan import keep_freed_memory, read_ahead, scan

Source: TypeAlias = Path | Recording
"""A file is not opened until its turn, so that a bad one stops no other."""

_CONNECT_SECONDS = 10
_GROUP_BYTES = 16 << 20
_WORTH_WORKERS_BYTES = 32 << 20
_COMPRESSED_WORK = 8  # So many bytes of WAV take about as long as one that is compressed.
_WORTH_A_THREAD_SECONDS = 60
_MOST_SHARED_FILES = 64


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
    recorded_at: datetime | None = None
    error: str | None = None


@dataclass(frozen=True)
class _Workers:
    """``submit(function, argument)`` gives the future of a worker's ``function(engine, argument)``."""

    submit: Callable[[Callable, Any], Any]
    as_completed: Callable[[list], Iterable]


def run_task(
    engine: Engine, task: Task, advance: Callable[[float], None] | None = None, decided: Iterable[Frames] | None = None
) -> Outcome:
    """Scan a recording.

    Args:
        engine: The detector.
        task: The recording.
        advance: Told the share done. A recording that has it is alone, and may get a thread to decode in.
        decided: Its frames, if workers are deciding its parts.
    """
    spec, source = engine.spec, task.source
    try:
        with ExitStack() as stack:
            audio = stack.enter_context(open_audio(source)) if isinstance(source, Path) else source
            seconds = audio.duration_seconds
            recorded_at = None if isinstance(audio, Recording) else time_in_header(audio.metadata)
            if not isinstance(audio, Recording) and (parts := parts_of(audio, spec)):
                stack.close()
                frames = decided or map(partial(decide_part, engine), parts)
            else:
                blocks = _checked(audio.blocks(spec.sample_rate), task.name, source)
                place = _place(task.name, source)
                blocks = watch_bandwidth(blocks, place, audio.sample_rate, spec.sample_rate, spec.adapted_hz)
                if advance and seconds > _WORTH_A_THREAD_SECONDS:
                    blocks = stack.enter_context(closing(read_ahead(blocks)))
                frames = decide(engine, blocks)
            told = lambda done: advance and advance(done / max(seconds, done, 1e-9))  # noqa: E731
            events = scan(spec, frames, seconds, scores=task.scores, advance=told)
            return Outcome(task.name, events, seconds, audio.sample_rate, recorded_at)
    except InputError as error:
        return Outcome(task.name, error=str(error))


def as_recording(name: str, source: Source) -> Recording:
    return file_recording(source, name) if isinstance(source, Path) else source


def opened(name: str, source: Source, sample_rate: int) -> tuple[Recording, Iterator[np.ndarray]]:
    """A source's recording, and its audio, which raises ``InputError`` if it is empty or not finite."""
    recording = as_recording(name, source)
    return recording, _checked(recording.blocks(sample_rate), name, source)


def _place(name: str, source: Source) -> Path:
    return source if isinstance(source, Path) else Path(name)


def _checked(blocks: Iterator[np.ndarray], name: str, source: Source) -> Iterator[np.ndarray]:
    is_file, samples = isinstance(source, Path), 0
    for block in blocks:
        if not is_file and not np.isfinite(block).all():  # A file's decoder has checked.
            raise InputError(f"{name}: holds NaN or infinite samples")
        samples += len(block)
        yield block
    if not samples:
        raise InputError(f"{_place(name, source)}: holds no samples")


def run_tasks(
    engine: Engine,
    tasks: Sequence[Task],
    *,
    workers: int | None,
    scheduler: str | None,
    advance: Callable[[float], None],
) -> Generator[Outcome, None, None]:
    """Yield each task's outcome, in any order. Unless ``workers`` is given, a small job stays in this process."""
    keep_freed_memory()
    portable = isinstance(engine.step, LiteStep) and all(isinstance(task.source, Path) for task in tasks)
    sizes = {task.name: _work(task.source) for task in tasks}
    total = sum(sizes.values())
    if scheduler is not None and not portable:
        raise InputError("--scheduler needs a .tflite and audio files; export the model first")
    if scheduler is not None or (portable and workers != 1 and (workers or total > _WORTH_WORKERS_BYTES)):
        # A file that is a small share of the job stays with one worker, which takes its parts in turn.
        large = (task for task in tasks if sizes[task.name] * _MOST_SHARED_FILES > total)
        shared = {task: parts for task in large if (parts := _parts(engine, task))}
        groups = _groups([task for task in tasks if task not in shared], sizes)
        count = min(workers or _cores(), len(groups) + sum(map(len, shared.values())))
        if scheduler is not None:
            with _dask(engine, scheduler) as pool:
                yield from _shared_out(engine, pool, shared, groups, advance)
            return
        if count > 1:
            # Parts of one file are equal, so this process can take its turn at them, and save a worker's memory.
            alone = len(tasks) == 1
            with _processes(engine, count - alone) as pool:
                yield from _shared_out(engine, pool, shared, groups, advance, own_every=count if alone else 0)
            return
    yield from (run_task(engine, task, advance) for task in tasks)


def _shared_out(
    engine: Engine,
    pool: _Workers,
    shared: dict[Task, list[Part]],
    groups: list[list[Task]],
    advance: Callable[[float], None],
    own_every: int = 0,
) -> Iterator[Outcome]:
    """Join here the parts of the ``shared`` files, of which this process decides one in ``own_every``."""

    def submitted(function: Callable, argument: object) -> Any:
        return pool.submit(partial(_as_here, chosen_channel(), function), argument)

    def started(index: int, part: Part) -> Callable[[], Frames]:
        own = own_every and index % own_every == 0
        return partial(decide_part, engine, part) if own else partial(_result, submitted(decide_part, part))

    pending = {task: list(starmap(started, enumerate(parts))) for task, parts in shared.items()}
    futures = [submitted(_run_group, group) for group in groups]
    for task, parts in shared.items():
        yield run_task(engine, task, advance, (pending[task].pop(0)() for _ in parts))
    for future in pool.as_completed(futures):
        yield from _result(future)


def _as_here(channel: int | None, function: Callable, engine: Engine, argument: object) -> tuple:
    """A worker reads the channel that was chosen here, and what it notices of the audio is said here."""
    with using_channel(channel), held_notices() as notices:
        return function(engine, argument), notices


def _result(future: Any) -> Any:
    result, notices = future.result()
    for notice in notices:
        say(notice)
    return result


def _parts(engine: Engine, task: Task) -> list[Part]:
    if isinstance(task.source, Path):
        with suppress(InputError), open_audio(task.source) as audio:  # A bad file is reported in its turn.
            return parts_of(audio, engine.spec)
    return []


def _groups(tasks: Sequence[Task], sizes: dict[str, int]) -> list[list[Task]]:
    """The largest files first, and small ones together, so that no worker idles or is mostly sent messages."""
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
    keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _call_in_worker(function: Callable, argument: object) -> object:
    return function(_worker_engine, argument)


def _cores() -> int:
    import loky

    return loky.cpu_count()


@contextmanager
def _processes(engine: Engine, count: int) -> Iterator[_Workers]:
    # Unlike multiprocessing, loky neither forks TensorFlow's threads nor runs the user's script again.
    import loky

    pool = loky.ProcessPoolExecutor(
        count, initializer=_start_worker, initargs=(engine, os.getpid()), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        yield _Workers(partial(pool.submit, _call_in_worker), loky.as_completed)
    except loky.BrokenProcessPool as error:
        raise OSError(None, "a worker process was killed; run the same command again to resume") from error
    finally:
        pool.shutdown(kill_workers=True)


def _call_pickled(engine: bytes, function: Callable, argument: object) -> object:
    """Each call has an interpreter of its own, as a Dask worker runs several at once."""
    return function(pickle.loads(engine), argument)


@contextmanager
def _dask(engine: Engine, scheduler: str) -> Iterator[_Workers]:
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
        submit = partial(client.submit, _call_pickled, model, pure=False)
        try:
            yield _Workers(submit, partial(distributed.as_completed, loop=client.loop))
        except (distributed.KilledWorker, CancelledError) as error:
            raise OSError(None, "the Dask cluster failed; run the same command again to resume") from error


def stated_start(source: Source) -> datetime | None:
    """What a file's header says, if it can be read."""
    if isinstance(source, Path):
        with suppress(InputError), open_audio(source) as audio:
            return time_in_header(audio.metadata)
    return None


def _work(source: Source) -> int:
    """Roughly how long a file takes, in bytes of WAV."""
    compressed = isinstance(source, Path) and source.suffix.lower() != ".wav"
    return size_bytes(source) * (_COMPRESSED_WORK if compressed else 1)


def size_bytes(source: Source) -> int:
    """The size of a file that can be found, and otherwise 0."""
    with suppress(OSError):
        return source.stat().st_size if isinstance(source, Path) else 0
    return 0
