"""Finding, decoding, resampling and writing audio. Samples are mono float32 with full scale at 1."""

import os
import re
import struct
import wave
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
import soxr
from av.audio.stream import AudioStream

from sedadapt.errors import InputError

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".caf", ".flac"}
    | {".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".mp4", ".webm"}
)
MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 1_000_000
MAX_CHANNELS = 64
MAX_AMPLITUDE = 1_000
"""A float file may pass full scale by 60 dB. Beyond that, it is corrupt or holds unscaled integers."""

_BLOCK_SAMPLES = 1 << 17
_CODEC_SETTLING_SECONDS = 1
_DEAD_CHANNEL_POWER = 10 ** (-25 / 10)
_LENGTH_TOLERANCE_SECONDS = 0.25
_PCM_FULL_SCALE = 1 << 15
# Tags need not be UTF-8. PyAV 19, which needs Python 3.12, accepts any, and has no such argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
_FFMPEG_OPTIONS = {
    # FFmpeg picks a demuxer by content. Those left out include playlists, which open other files and URLs.
    "format_whitelist": "wav,w64,aiff,caf,flac,mp3,ogg,mov,aac,matroska",
    "protocol_whitelist": "file",
}


@dataclass(frozen=True)
class AudioInfo:
    """How a file stores its audio."""

    sample_rate: int
    channels: int
    duration_seconds: float


@dataclass(frozen=True)
class OpenAudio:
    """An open file, which can be read once.

    Attributes:
        container: FFmpeg's short name for its format, such as ``wav`` or ``mov``.
        stated_seconds: Its length, if that is known without reading it through.
        frames: Given a first sample, yields the audio from there as it is stored, ``[channels, samples]``.
    """

    path: Path
    container: str
    sample_rate: int
    channels: int
    stated_seconds: float | None
    frames: Callable[[int], Iterator[np.ndarray]]

    def __post_init__(self) -> None:
        require_supported(self.path, self.sample_rate, self.channels)

    @property
    def duration_seconds(self) -> float:
        if self.stated_seconds is not None:
            return self.stated_seconds
        with _naming(self.path), _ffmpeg_stream(self.path, _wav_layout(self.path)) as stream:
            return float(sum(packet.duration or 0 for packet in _packets(stream)) * (stream.time_base or 0))

    def blocks(self, sample_rate: int, start_seconds: float = 0) -> Iterator[np.ndarray]:
        """As :func:`stream_audio`."""
        return resample_blocks(self._mono(round(start_seconds * self.sample_rate)), self.sample_rate, sample_rate)

    def _mono(self, first: int) -> Iterator[np.ndarray]:
        samples = first - first % _BLOCK_SAMPLES  # Channels are judged block by block, on one grid from any start.
        with _naming(self.path):
            for channels in self.frames(samples):
                _require_plausible(channels, self.path)
                yield downmix(channels)[max(first - samples, 0) :]
                samples += channels.shape[1]
        stated, seconds = self.stated_seconds, samples / self.sample_rate
        if stated is not None and seconds < stated - _LENGTH_TOLERANCE_SECONDS:
            raise InputError(f"{self.path}: is truncated: expected {stated:.1f} s of audio, found {seconds:.1f} s")


@dataclass(frozen=True)
class _WavLayout:
    """A WAV's ``fmt`` chunk, and where its audio really lies, in bytes. The header says so if it is ``finished``."""

    fmt: bytes
    start: int
    size: int
    finished: bool


def require_supported(source: object, sample_rate: int, channels: int = 1) -> None:
    """Refuse a sample rate or a number of channels beyond the limits."""
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        expected = f"a sample rate of {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
        raise InputError(f"{source}: expected {expected}, got {sample_rate}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"{source}: expected 1 to {MAX_CHANNELS} channels, got {channels}")


def find_audio(folder: str | Path) -> list[Path]:
    """The audio files in a folder and below it, sorted, without hidden ones. Links are followed, except in circles."""

    def search(here: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := here.resolve()) in above:
            return
        for entry in os.scandir(here):
            path = here / entry.name
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from search(path, above | {real})
            elif path.suffix.lower() in AUDIO_SUFFIXES:
                yield path

    with _naming(folder):
        return sorted(search(Path(folder), frozenset()))


@contextmanager
def open_audio(path: str | Path) -> Iterator[OpenAudio]:
    """Open a file both to describe it and to read it."""
    path = Path(path)
    with ExitStack() as stack:
        with _naming(path):
            if not path.stat().st_size or not path.is_file():
                raise InputError(f"{path}: {'is empty' if path.is_file() else 'is not a file'}")
            wav = _wav_layout(path)
            if wav and (pcm16 := _pcm16_format(wav.fmt)):
                # FFmpeg searches such a file for compressed audio, which takes longer than reading 10 s of it.
                rate, channels = pcm16
                frames = partial(_pcm16_frames, stack.enter_context(path.open("rb")), wav, channels)
                audio = OpenAudio(path, "wav", rate, channels, wav.size // (2 * channels) / rate, frames)
            else:
                stream = stack.enter_context(_ffmpeg_stream(path, wav))
                container, codec = stream.container.format.name.partition(",")[0], stream.codec_context
                if container == "ogg":
                    _require_whole_last_page(path)
                seconds = None if wav and not wav.finished else _stated_seconds(stream)
                frames = partial(_decoded_frames, stream, path)
                audio = OpenAudio(path, container, codec.rate, codec.channels, seconds, frames)
        yield audio


def probe(path: str | Path) -> AudioInfo:
    """Describe a file without decoding it."""
    with open_audio(path) as audio:
        return AudioInfo(audio.sample_rate, audio.channels, audio.duration_seconds)


def stream_audio(path: str | Path, sample_rate: int, start_seconds: float = 0) -> Generator[np.ndarray, None, None]:
    """Yield a file's audio at ``sample_rate`` in blocks of a few seconds, float32 ``[samples]``.

    What lies well before ``start_seconds`` is not decoded. From a start past the end, there are no blocks.

    Raises:
        InputError: The file is unreadable, truncated or holds NaN. This can come after some blocks.
    """
    with open_audio(path) as audio:
        yield from audio.blocks(sample_rate, start_seconds)


def read_audio(path: str | Path, sample_rate: int) -> np.ndarray:
    """A whole file at ``sample_rate``, float32 ``[samples]``."""
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(path, sample_rate)])


def resample(samples: np.ndarray, from_rate: int, to_rate: int) -> np.ndarray:
    """Float32 ``[samples]`` at another rate, with no delay."""
    samples = np.asarray(samples, np.float32)
    return samples if from_rate == to_rate else soxr.resample(samples, from_rate, to_rate)


def resample_blocks(blocks: Iterator[np.ndarray], from_rate: int, to_rate: int) -> Iterator[np.ndarray]:
    """:func:`resample` for audio that comes in float32 blocks. No block that it yields is empty."""
    if from_rate == to_rate:
        yield from filter(len, blocks)
        return
    resampler = soxr.ResampleStream(from_rate, to_rate, 1)
    yield from filter(len, map(resampler.resample_chunk, blocks))
    yield from filter(len, [resampler.resample_chunk(np.zeros(0, np.float32), last=True)])


def to_pcm16(samples: np.ndarray) -> np.ndarray:
    """Float samples as int16, with full scale at 32,768. What lies beyond it is clipped."""
    return np.clip(np.rint(samples * _PCM_FULL_SCALE), -_PCM_FULL_SCALE, _PCM_FULL_SCALE - 1).astype(np.int16)


def from_pcm16(samples: np.ndarray) -> np.ndarray:
    """Int16 samples as float32."""
    return samples.astype(np.float32) / _PCM_FULL_SCALE


def write_wav(path: str | Path, samples: np.ndarray, sample_rate: int) -> None:
    """Write float ``[samples]`` as a 16-bit WAV file."""
    with Path(path).open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((1, 2, sample_rate, len(samples), "NONE", ""))
        wav.writeframes(to_pcm16(samples).tobytes())


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{path}: is damaged, or is not audio in a supported format ({error.strerror})") from error
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error


@contextmanager
def _ffmpeg_stream(path: Path, wav: _WavLayout | None) -> Iterator[AudioStream]:
    """Yield a file's first audio stream."""
    options = _FFMPEG_OPTIONS
    if wav:  # Large packets save time in Python.
        options = options | {"max_size": "32768", "probesize": "32", "ignore_length": str(int(not wav.finished))}
    with av.open(f"file:{path}", container_options=options, **_ANY_TAGS) as container:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise InputError(f"{path}: holds no audio in a supported format")
        yield container.streams.audio[0]


def _stated_seconds(stream: AudioStream) -> float | None:
    """The length in a file's header, as opposed to one that FFmpeg has guessed from the bit rate."""
    kind, seconds = stream.container.format.name, (stream.duration or 0) * (stream.time_base or 0)
    # An MP3 that states its length states a start time too, and a whole number of samples.
    guessed = kind == "aac" or (kind == "mp3" and (not stream.start_time or seconds * stream.codec_context.rate % 1))
    return None if guessed or not seconds else float(seconds)


def _require_whole_last_page(path: Path) -> None:
    """An Ogg file has no length in its header, but each of its pages has."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - (1 << 16)))
        _, found, page = file.read().rpartition(b"OggS")
    segments = int.from_bytes(page[22:23])
    if found and len(page) < 23 + segments + sum(page[23:][:segments]):
        raise InputError(f"{path}: is truncated: it ends within a page")


def _wav_layout(path: Path) -> _WavLayout | None:
    """Hold a WAV's stated size against its real one, which FFmpeg does not do. None for any other file."""
    with path.open("rb") as file:
        if not re.fullmatch(rb"(RIFF|RF64|BW64)....WAVE", file.read(12), re.DOTALL):
            return None
        fmt, long_size = b"", None
        for _ in range(1_000):
            header = file.read(8)
            name, size, start = header[:4], int.from_bytes(header[4:], "little"), file.tell()
            if name == b"data" or len(header) < 8:
                break
            if name == b"fmt ":
                fmt = file.read(min(size, 40))
            elif name == b"ds64":
                long_size = int.from_bytes(file.read(16)[8:], "little")
            file.seek(start + size + size % 2)
        if name != b"data":
            return None
        size, present = long_size or size, path.stat().st_size - start
        if size > present:
            # Recorders start with a size at the top of the signed or unsigned range, and correct it when they stop.
            if long_size or not 0 <= -size % (1 << 31) <= 1 << 16:
                raise InputError(f"{path}: is truncated: expected {size} bytes of audio, found {present}")
            return _WavLayout(fmt, start, present, finished=False)
        # Others start with 0, or correct it now and then. What follows is then more audio, not a chunk or a tag.
        file.seek(start + size)
        after = file.read(9)
        chunk = re.match(rb"\0?[\w ]{4}(....)", after, re.DOTALL)
        is_chunk = chunk and int.from_bytes(chunk[1], "little") <= present - size
        finished = len(after) < 9 or bool(is_chunk) or after.lstrip(b"\0").startswith((b"ID3", b"TAG", b"LIST"))
        return _WavLayout(fmt, start, size if finished else present, finished)


def _pcm16_format(fmt: bytes) -> tuple[int, int] | None:
    """The sample rate and channels in a WAV's ``fmt`` chunk, if it describes plain 16-bit samples."""
    tag, channels, rate, width, bits, subtag = struct.unpack_from("<HHI4xHH8xH", fmt + bytes(26))
    is_pcm = (subtag if tag == 0xFFFE else tag) == 1
    return (rate, channels) if is_pcm and bits == 16 and width == 2 * channels and rate and channels else None


def _pcm16_frames(file: BinaryIO, wav: _WavLayout, channels: int, first: int) -> Iterator[np.ndarray]:
    width = 2 * channels
    for offset in range(first * width, wav.size, _BLOCK_SAMPLES * width):
        file.seek(wav.start + offset)
        data = file.read(min(_BLOCK_SAMPLES * width, wav.size - offset))
        if samples := len(data) // width:
            yield np.frombuffer(data, "<i2", samples * channels).reshape(samples, channels).T


def _packets(stream: AudioStream) -> Iterator[av.Packet]:
    return stream.container.demux(stream)  # type: ignore[attr-defined]


def _require_plausible(channels: np.ndarray, path: Path) -> None:
    if channels.dtype.kind == "f" and not -MAX_AMPLITUDE <= channels.min() <= channels.max() <= MAX_AMPLITUDE:
        fault = f"samples over {MAX_AMPLITUDE} times full scale"
        raise InputError(f"{path}: holds {fault if np.isfinite(channels).all() else 'NaN or infinite samples'}")


def _decoded_frames(stream: AudioStream, path: Path, first: int) -> Iterator[np.ndarray]:
    for frame in _long_frames(stream, path, first):
        channels = frame.to_ndarray()
        yield channels if frame.format.is_planar else channels.reshape(frame.samples, -1).T


def _long_frames(stream: AudioStream, path: Path, first: int) -> Iterator[av.AudioFrame]:
    """Join a codec's frames, which can be a few milliseconds each, from sample ``first``, before they reach NumPy."""
    queue, damage = av.AudioFifo(), None
    sought = _seek(stream, first / stream.codec_context.rate - _CODEC_SETTLING_SECONDS)
    for packet in _packets(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError as error:
            # Harmless at the very end: padding, a tag, or half a sample where a recorder stopped.
            damage, frames = error, []
        if damage and frames:
            raise damage
        for frame in frames:
            if sought:
                ticks = (frame.pts or 0) - (stream.start_time or 0)
                first, sought = first - round(ticks * (stream.time_base or 0) * frame.rate), False
            frame.pts = None
            try:
                queue.write(frame)
            except ValueError:
                raise InputError(f"{path}: changes its sample rate or channels part of the way through") from None
            if first > 0 and (early := queue.read(first, partial=True)):
                first -= early.samples
            while queue.samples >= _BLOCK_SAMPLES and (block := queue.read(_BLOCK_SAMPLES)):
                yield block
    if damage and not queue.samples_written:
        raise damage
    if rest := queue.read():
        yield rest


def _seek(stream: AudioStream, seconds: float) -> bool:
    """Go to a packet at or before a time, and say whether that was done. Some files can only be read through."""
    if seconds > 0 and stream.time_base:
        with suppress(av.FFmpegError):
            stream.container.seek(int(seconds / stream.time_base), stream=stream)  # type: ignore[attr-defined]
            return True
    return False


def downmix(channels: np.ndarray) -> np.ndarray:
    """Average ``[channels, samples]`` of any sample type, leaving out dead channels and righting inverted ones."""
    if channels.dtype == np.uint8:
        channels = (channels ^ 0x80).view(np.int8)
    scale = 1.0 if channels.dtype.kind == "f" else -1 / np.iinfo(channels.dtype).min
    if len(channels) == 1:
        return np.multiply(channels[0], scale, dtype=np.float32)
    glimpse = channels[:, ::13].astype(np.float64, order="C")
    glimpse -= glimpse.mean(axis=1, keepdims=True)
    power = np.einsum("cs,cs->c", glimpse, glimpse)
    live = np.flatnonzero(power >= _DEAD_CHANNEL_POWER * power.max())
    inverted = np.einsum("cs,s->c", glimpse, glimpse[live[0]]) < -0.95 * np.sqrt(power * power[live[0]])
    mono = np.zeros(channels.shape[1], np.float32)
    for channel in live:
        (np.subtract if inverted[channel] else np.add)(mono, channels[channel], out=mono, dtype=np.float32)
    mono *= scale / len(live)
    return mono
