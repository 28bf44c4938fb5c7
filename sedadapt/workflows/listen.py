"""Events from a microphone or a pipe, as they happen."""

import logging
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

from sedadapt.errors import InputError
from sedadapt.live.capture import microphone, pcm
from sedadapt.workflows.inputs import Model, engine_of
from sedadapt.workflows.listener import Listener, LiveEvent

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True)
class Listening:
    """How much audio was heard, how many events it held, and how many times some audio was lost."""

    seconds: float
    events: int
    drops: int


def listen(
    model: Model,
    source: str | BinaryIO | None = None,
    *,
    on_event: Callable[[LiveEvent], object],
    on_scores: Callable[[Listener], object] | None = None,
    device: str | None = None,
    sample_rate: int | None = None,
    channels: int = 1,
    encoding: str = "s16le",
    thresholds: Mapping[str, float] | None = None,
    clips: str | Path | None = None,
) -> Listening:
    """Listen until the audio ends, or until Ctrl-C or SIGTERM. However it stops, open events are ended first.

    Args:
        model: A ``.tflite``, a model folder or a detector.
        source: None for a microphone; ``-`` for PCM on standard input; or a binary stream of PCM.
        on_event: Called as each event starts, and as it ends.
        on_scores: Called when the listener has new ``scores``.
        device: The microphone's number, or part of its name; by default, the system's.
        sample_rate: Of raw PCM, or to ask of the microphone; by default, the detector's.
        channels: Of raw PCM.
        encoding: Of raw PCM: ``s16le``, ``s32le``, ``f32le`` or ``u8``.
        thresholds: From 0 to 1, by class, in place of the detector's own.
        clips: A folder in which to save a WAV file of each event.

    Raises:
        InputError: The source cannot be opened, or is lost.
    """
    if isinstance(source, str | Path) and str(source) != "-":
        raise InputError(f"{source}: expected `-` for standard input; use --device for a microphone, detect for a file")
    engine = engine_of(model, thresholds)
    rate = engine.spec.sample_rate if sample_rate is None else sample_rate
    events = drops = 0

    def report(changes: list[LiveEvent]) -> None:
        nonlocal events
        for change in changes:
            events += change.type == "end"
            on_event(change)

    with ExitStack() as stack:
        if source is None:
            capture = stack.enter_context(microphone(device, rate))
        else:
            capture = pcm(sys.stdin.buffer if isinstance(source, str | Path) else source, rate, channels, encoding)
        listener = Listener(engine, sample_rate=capture.sample_rate, clips=clips)
        blocks = stack.enter_context(_until_stopped(capture.blocks))
        log.info("Listening to %s; an onset is known within %.2f s", capture.description, engine.spec.delay_seconds)
        try:
            for block in blocks:
                if block is None:
                    drops += 1
                    log.warning("audio was dropped at %.2f s; an event there may be missed", listener.seconds)
                    continue
                scores = listener.scores
                report(listener.feed(block))
                if on_scores and listener.scores is not scores:
                    on_scores(listener)
        finally:
            report(listener.close())
    return Listening(listener.seconds, events, drops)


@contextmanager
def _until_stopped(items: Iterator[T]) -> Iterator[Iterator[T]]:
    """``items``, ended by SIGINT or SIGTERM. A signal breaks into a wait for an item, but never into work on one."""
    stopped = waiting = False

    def stop(*_: object) -> None:
        nonlocal stopped, waiting
        stopped = True
        if waiting:
            waiting = False
            raise KeyboardInterrupt

    def guarded() -> Iterator[T]:
        nonlocal waiting
        with suppress(KeyboardInterrupt, StopIteration):
            while True:
                try:
                    waiting = True
                    if stopped:
                        return
                    item = next(items)
                finally:
                    waiting = False
                yield item

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield guarded()
