"""Live audio, from a microphone or a pipe, brought to one channel at a detector's rate as a file's is."""

import logging
import os
import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sedadapt.audio import chosen_channel, open_audio, require_supported, watch_bandwidth
from sedadapt.audio.channels import mono_blocks
from sedadapt.audio.containers import SIGNATURE, SIGNATURE_BYTES
from sedadapt.audio.pcm import ENCODINGS, Pcm
from sedadapt.audio.pipes import Pipe
from sedadapt.audio.samples import Block
from sedadapt.errors import InputError
from sedadapt.live.waiting import Waiter
from sedadapt.quiet import silenced

log = logging.getLogger(__name__)

LOST_AFTER_SECONDS = 4.0
MUTE_AFTER_SECONDS = 3

_BLOCKS_PER_SECOND = 50
_QUEUED_SECONDS = 20
_READ_BYTES = 1 << 16
_STANDARD_INPUT = "standard input"
# A sound server or an ALSA plugin offers dozens of channels and any rate, and hides the hardware's own.
_VIRTUAL_CHANNELS, _USUAL_CHANNELS, _USUAL_RATE = 32, 2, 48_000


@dataclass(frozen=True)
class Capture:
    """An open source: its audio as it arrives, and what ``kind`` of audio that has turned out to be."""

    name: str
    blocks: Iterator[Block]
    kind: Callable[[], str]

    def heard(self, sample_rate: int, adapted_hz: float | None) -> tuple[str, Iterator[np.ndarray]] | None:
        """Wait for the first audio. Gives a description, and all of it as mono float32; or None if there is none."""
        if not (first := next(self.blocks, None)):
            return None
        mono = mono_blocks(chain([first], self.blocks), sample_rate, self.name, chosen_channel())
        mono = _watch_zeros(mono, self.name, sample_rate)
        mono = watch_bandwidth(mono, self.name, first.sample_rate, sample_rate, adapted_hz)
        return f"{self.name} ({self.kind()}, {first.sample_rate} Hz, channels: {len(first.samples)})", mono


@contextmanager
def microphone(
    device: str | None, waiter: Waiter, *, sample_rate: int | None, least_rate: int, on_drop: Callable[[], object]
) -> Iterator[Capture]:
    """Open a device with all of its channels, so that no driver converts its audio.

    Args:
        device: Its number, or part of its name.
        waiter: Does the waiting.
        sample_rate: The rate to ask for in place of its own.
        least_rate: Asked for if it is above the device's usual rate, and the device has it.
        on_drop: Called where some audio was lost.
    """
    try:
        with silenced():  # ALSA lists every device that it fails to find.
            import sounddevice
    except OSError as error:
        raise InputError(f"a microphone needs PortAudio (on Debian: apt install libportaudio2): {error}") from error
    waiting: queue.Queue[tuple[np.ndarray, bool]] = queue.Queue(_QUEUED_SECONDS * _BLOCKS_PER_SECOND)
    behind = False

    def arrived(block: np.ndarray, _frames: int, _time: Any, status: Any) -> None:
        nonlocal behind
        dropped, behind = behind or status.input_overflow, waiting.full()
        if not behind:
            waiting.put_nowait((block.T.copy(), dropped))

    def blocks() -> Iterator[Block]:
        try:
            while item := waiter.wait(lambda: waiting.get(timeout=LOST_AFTER_SECONDS)):
                samples, dropped = item
                if dropped:
                    on_drop()
                yield Block(rate, samples)
        except queue.Empty:
            raise InputError(f"{info['name']}: the microphone was lost; it has stopped giving audio") from None

    chosen = int(device) if device and device.isdecimal() else device
    try:
        with silenced():
            info = sounddevice.query_devices(chosen, "input")
            rate, channels = round(info["default_samplerate"]), info["max_input_channels"]
            if channels >= _VIRTUAL_CHANNELS and "(hw:" not in info["name"]:
                rate, channels = _USUAL_RATE, min(channels, max(_USUAL_CHANNELS, chosen_channel() or 0))
            with suppress(sounddevice.PortAudioError):
                if least_rate > rate:
                    sounddevice.check_input_settings(chosen, channels=channels, samplerate=least_rate)
                    rate = least_rate
            require_supported(info["name"], rate := sample_rate or rate, channels)
            stream = sounddevice.InputStream(
                rate, rate // _BLOCKS_PER_SECOND, chosen, channels, "float32", callback=arrived
            )
            stream.start()
    except (sounddevice.PortAudioError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"cannot open a microphone ({cause}); `python -m sounddevice` lists them") from error
    try:
        yield Capture(info["name"], blocks(), lambda: "microphone")
    finally:
        with silenced():
            stream.close()


@contextmanager
def piped(stream: BinaryIO, waiter: Waiter, raw: Pcm) -> Iterator[Capture]:
    """Read a stream until it ends. Its bytes are taken as ``raw`` unless they are in the format of a file."""
    if raw.encoding not in ENCODINGS:
        raise InputError(f"expected an encoding among {', '.join(ENCODINGS)}, got {raw.encoding!r}")
    require_supported(_STANDARD_INPUT, raw.sample_rate, raw.channels)
    if stream.isatty():
        raise InputError("standard input is a terminal; pipe audio in, or leave out `-` to use the microphone")
    if path := _audio_file(stream):
        with open_audio(path) as audio:
            yield Capture(_STANDARD_INPUT, takewhile(lambda _: not waiter.stopped, audio.stored(0)), lambda: path.name)
        return
    read = getattr(stream, "read1", stream.read)
    pipe = Pipe(_STANDARD_INPUT, lambda: waiter.wait(lambda: read(_READ_BYTES)), raw)
    yield Capture(_STANDARD_INPUT, pipe.blocks(), lambda: pipe.kind)


def _audio_file(stream: BinaryIO) -> Path | None:
    """The file behind ``< FILE``. What it says about its audio can lie at its end."""
    with suppress(OSError):
        path = Path(f"/dev/fd/{stream.fileno()}").readlink()
        if path.is_file() and not stream.tell() and SIGNATURE.match(os.pread(stream.fileno(), SIGNATURE_BYTES, 0)):
            return path
    return None


def _watch_zeros(blocks: Iterator[np.ndarray], name: str, sample_rate: int) -> Iterator[np.ndarray]:
    """No working microphone gives exact zeros for long. A noise gate does, so this is said only once."""
    zeros = heard = 0
    for block in blocks:
        yield block
        zeros, heard = 0 if block.any() else zeros + len(block), heard + len(block)
        if zeros >= MUTE_AFTER_SECONDS * sample_rate:
            break
    if zeros >= min(heard, MUTE_AFTER_SECONDS * sample_rate):
        log.warning("%s: gives only zeros; is it muted, or the wrong device or channel?", name)
    yield from blocks
