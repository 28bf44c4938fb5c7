"""Running one recording to its end, in this process or in a worker."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from sedadapt.events import Event
from sedadapt.formats import score_writer
from sedadapt.outputs import new_file
from sedadapt.runtime.loop import Frames, follow
from sedadapt.runtime.spec import Spec

_CODEC_PADDING_SECONDS = 0.1


def scan(
    spec: Spec,
    decided: Iterable[Frames],
    duration_seconds: float,
    *,
    scores: Path | None = None,
    advance: Callable[[float], object],
) -> list[Event]:
    """A recording's events, sorted.

    Args:
        spec: The detector's classes and timing.
        decided: The recording's frames.
        duration_seconds: The recording's own length. Resampling and codecs can add a little, and no offset passes it.
        scores: A file to write frame scores to.
        advance: Told how many seconds are done.
    """
    events, frames = [], 0
    with ExitStack() as stack:
        file = scores and stack.enter_context(new_file(scores, replace=True))
        append = file and stack.enter_context(score_writer(file, spec.classes, spec.timing))
        for update in follow(spec, decided):
            events += update.events
            frames += len(update.scores)
            if append:
                append(update.scores)
            advance(spec.timing.seconds(frames))
    if spec.timing.seconds(frames - 1) > duration_seconds + _CODEC_PADDING_SECONDS:  # The header understates it.
        return sorted(events)
    inside = (event for event in events if event.onset_seconds < duration_seconds)
    return sorted(replace(event, offset_seconds=min(event.offset_seconds, duration_seconds)) for event in inside)


def read_ahead(blocks: Iterator[np.ndarray]) -> Generator[np.ndarray, None, None]:
    """Decode and resample in another thread, a few blocks ahead."""
    with ThreadPoolExecutor(1) as thread:
        pending = [thread.submit(next, blocks, None) for _ in range(4)]
        while (block := pending.pop(0).result()) is not None:
            pending.append(thread.submit(next, blocks, None))
            yield block


def keep_freed_memory() -> None:
    """Stop glibc from handing each file's buffers back to the system, and faulting them in again for the next.

    It keeps up to twice the largest block that has been freed. This one is never touched, so it costs nothing.
    """
    np.empty(16 << 20, np.uint8)
