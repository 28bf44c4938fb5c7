"""Live audio: a microphone, or PCM on a pipe."""

import io
import queue
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from sedadapt.audio import downmix, require_supported
from sedadapt.errors import InputError
from sedadapt.quiet import silenced

ENCODINGS = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "u8": "u1"}
LOST_AFTER_SECONDS = 5.0

_BLOCKS_PER_SECOND = 50
_QUEUED_SECONDS = 20
_WAV_ENCODINGS = {1: "u8", 2: "s16le", 4: "s32le"}


@dataclass(frozen=True)
class Capture:
    """An open source. ``blocks`` yields mono float32 audio, and None where some was lost."""

    description: str
    sample_rate: int
    blocks: Iterator[np.ndarray | None]


@contextmanager
def microphone(device: str | None, sample_rate: int) -> Iterator[Capture]:
    """Open a device, by number or part of its name, at ``sample_rate`` if it has that rate and at its own if not."""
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
            waiting.put_nowait((block[:, 0].copy(), dropped))

    def blocks() -> Iterator[np.ndarray | None]:
        while True:
            try:
                block, dropped = waiting.get(timeout=LOST_AFTER_SECONDS)
            except queue.Empty:
                raise InputError(f"{info['name']}: the microphone was lost; it has stopped giving audio") from None
            if dropped:
                yield None
            yield block

    chosen = int(device) if device and device.isdecimal() else device
    try:
        with silenced():
            info = sounddevice.query_devices(chosen, "input")
            try:
                sounddevice.check_input_settings(chosen, channels=1, samplerate=sample_rate)
            except sounddevice.PortAudioError:
                sample_rate = round(info["default_samplerate"])
            stream = sounddevice.InputStream(
                sample_rate, sample_rate // _BLOCKS_PER_SECOND, chosen, 1, "float32", callback=arrived
            )
            stream.start()
    except (sounddevice.PortAudioError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"cannot open a microphone ({cause}); `python -m sounddevice` lists them") from error
    try:
        yield Capture(f"{info['name']} at {sample_rate} Hz", sample_rate, blocks())
    finally:
        with silenced():
            stream.close()


def pcm(pipe: BinaryIO, sample_rate: int, channels: int, encoding: str) -> Capture:
    """Read interleaved samples until the pipe ends. A WAV header, as ``arecord`` writes, overrides the settings."""
    if encoding not in ENCODINGS:
        raise InputError(f"expected an encoding among {', '.join(ENCODINGS)}, got {encoding!r}")
    if pipe.isatty():
        raise InputError("standard input is a terminal; pipe audio in, or leave out `-` to use the microphone")
    if not (start := _read(pipe, 12)):
        raise InputError("standard input: ended before any audio")
    if start.startswith((b"fLaC", b"OggS", b"ID3\3", b"ID3\4", b"FORM", b"RF64", b"\x1aE\xdf\xa3")) or b"ftyp" in start:
        raise InputError("standard input: expected raw PCM or WAV, got another format; use `sedadapt detect` on files")
    if start.startswith(b"RIFF"):
        (sample_rate, channels, encoding), start = _wav_header(pipe, start), b""
    require_supported("standard input", sample_rate, channels)
    dtype = np.dtype(ENCODINGS[encoding])
    width = channels * dtype.itemsize

    def blocks(data: bytes) -> Iterator[np.ndarray]:
        size = width * (sample_rate // _BLOCKS_PER_SECOND)
        while len(data := data + _read(pipe, size - len(data))) >= width:
            yield downmix(np.frombuffer(data, dtype, len(data) // width * channels).reshape(-1, channels).T)
            data = b""

    return Capture(f"standard input: {encoding}, {sample_rate} Hz, channels: {channels}", sample_rate, blocks(start))


def _read(pipe: BinaryIO, size: int) -> bytes:
    """So many bytes, or fewer at the end. An unbuffered pipe can give fewer at any time."""
    data = b""
    while len(data) < size and (more := pipe.read(size - len(data))):
        data += more
    return data


def _wav_header(pipe: BinaryIO, header: bytes) -> tuple[int, int, str]:
    """Read up to the first sample. The sizes that a header on a pipe states mean nothing."""
    while len(header) < 1 << 16 and (chunk := _read(pipe, 8)):
        header += chunk
        if chunk.startswith(b"data"):
            break
        size = min(int.from_bytes(chunk[4:], "little"), 1 << 16)
        header += _read(pipe, size + size % 2)
    try:
        with wave.open(io.BytesIO(b"RIFF\xff\xff\xff\x7f" + header[8:])) as wav:
            return wav.getframerate(), wav.getnchannels(), _WAV_ENCODINGS[wav.getsampwidth()]
    except (wave.Error, EOFError, KeyError):
        raise InputError("standard input: expected plain 8, 16 or 32-bit WAV; send raw PCM with --rate") from None
