"""Events from a microphone or a pipe, as they happen."""

import logging
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sedadapt.audio.pcm import Pcm
from sedadapt.errors import InputError
from sedadapt.live.capture import microphone, piped
from sedadapt.live.home_assistant import HomeAssistant, Sensors
from sedadapt.live.listener import EngineListener, LiveEvent
from sedadapt.live.waiting import Waiter
from sedadapt.workflows.inputs import Model, engine_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listening:
    """How much audio was heard, how many events it held, and how many times a microphone lost some."""

    seconds: float
    events: int
    drops: int


class Listener(EngineListener):
    """Finds events in audio that arrives in pieces of any size. They are those that ``detect`` finds in a file.

    Args:
        model: A ``.tflite``, a model folder or a detector.
        sample_rate: That of the audio; by default, the detector's.
        thresholds: From 0 to 1, by class, in place of the detector's own.
        clips: A folder in which to save a WAV file of each event.
    """

    def __init__(
        self,
        model: Model,
        *,
        sample_rate: int | None = None,
        thresholds: Mapping[str, float] | None = None,
        clips: str | Path | None = None,
    ) -> None:
        super().__init__(engine_of(model, thresholds), sample_rate=sample_rate, clips=clips)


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
    mqtt: str | HomeAssistant | None = None,
) -> Listening:
    """Listen until the audio ends, or until Ctrl-C or SIGTERM. However it stops, open events are ended first.

    Args:
        model: A ``.tflite``, a model folder or a detector.
        source: None for a microphone, ``-`` for standard input, or a binary stream: a file's format, or raw PCM.
        on_event: Called as each event starts, and as it ends.
        on_scores: Called when the listener has new ``scores``.
        device: The microphone's number, or part of its name; by default, the system's.
        sample_rate: Of raw PCM, by default the detector's; or to ask of a microphone in place of its own.
        channels: Of raw PCM.
        encoding: Of raw PCM: ``s16le``, ``s24le``, ``s32le``, ``f32le``, ``f64le``, ``u8``, ``alaw`` or ``mulaw``.
        thresholds: From 0 to 1, by class, in place of the detector's own.
        clips: A folder in which to save a WAV file of each event.
        mqtt: A broker's address, or more settings, to give Home Assistant a sensor for each class.

    Raises:
        InputError: The source cannot be opened or is lost, or the broker refuses the login.
    """
    if isinstance(source, str | Path) and str(source) != "-":
        raise InputError(f"{source}: expected `-` for standard input; use --device for a microphone, detect for a file")
    listener = Listener(model, thresholds=thresholds, clips=clips)
    spec, waiter, events, drops = listener.spec, Waiter(), 0, 0
    settings = HomeAssistant(mqtt) if isinstance(mqtt, str) else mqtt
    sensors = Sensors(settings, spec.classes) if settings else None

    def report(changes: list[LiveEvent]) -> None:
        nonlocal events
        if sensors:
            sensors.update(changes, listener.seconds - spec.delay_seconds)
        for change in changes:
            events += change.type == "end"
            on_event(change)

    def on_drop() -> None:
        nonlocal drops
        drops += 1
        log.warning("audio was dropped at %.2f s; an event there may be missed", listener.seconds)

    def on_stall() -> None:
        log.warning("the input has stalled at %.1f s; nothing is detected until audio arrives", listener.seconds)
        if sensors:
            sensors.unavailable()

    with ExitStack() as stack:
        stack.enter_context(waiter.watching(on_stall))
        if sensors:
            stack.enter_context(sensors.connected())
        if source is None:
            capture = microphone(device, waiter, sample_rate=sample_rate, least_rate=spec.sample_rate, on_drop=on_drop)
        else:
            raw = Pcm(encoding, spec.sample_rate if sample_rate is None else sample_rate, channels)
            capture = piped(sys.stdin.buffer if isinstance(source, str | Path) else source, waiter, raw)
        if heard := stack.enter_context(capture).heard(spec.sample_rate, spec.adapted_hz):
            description, blocks = heard
            log.info("Listening to %s; an onset is known within %.2f s", description, spec.delay_seconds)
            stack.callback(lambda: report(listener.close()))
            for block in blocks:
                scores = listener.scores
                report(listener.feed(block))
                if on_scores and listener.scores is not scores:
                    on_scores(listener)
        elif not waiter.stopped:
            raise InputError("standard input: ended before any audio")
    return Listening(listener.seconds, events, drops)
