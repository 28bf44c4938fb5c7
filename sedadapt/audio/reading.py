"""Reading a file of any format."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from sedadapt.audio.channels import chosen_channel, mono_blocks, require_channel
from sedadapt.audio.limits import require_supported
from sedadapt.audio.samples import Block
from sedadapt.audio.wav import read_wav
from sedadapt.errors import InputError


@dataclass(frozen=True)
class AudioInfo:
    """How a file stores its audio, and its ``metadata`` as in :class:`OpenAudio`."""

    sample_rate: int
    channels: int
    duration_seconds: float
    metadata: dict[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class OpenAudio:
    """An open file, which can be read once. Its rate and its times are those at which it was recorded.

    Attributes:
        container: FFmpeg's short name for its format, such as ``wav`` or ``mov``.
        metadata: GUANO's fields by their own names, such as ``Timestamp``, and other tags by FFmpeg's, in lower case,
            such as ``comment``, ``creation_time`` and BWF's ``origination_date`` and ``origination_time``.
        stated_seconds: Its length, if that is known without reading it through.
        measure: Gives its length in any case.
        stored: Given a start in seconds, yields the audio from there as it is stored.
        channel: The one to read, counted from 1; None for a mix.
    """

    path: Path
    container: str
    sample_rate: int
    channels: int
    metadata: dict[str, str]
    stated_seconds: float | None
    measure: Callable[[], float]
    stored: Callable[[float], Iterator[Block]]
    channel: int | None

    def __post_init__(self) -> None:
        require_supported(self.path, self.sample_rate, self.channels)
        require_channel(self.path, self.channel, self.channels)

    @property
    def duration_seconds(self) -> float:
        return self.measure()

    def blocks(self, sample_rate: int, start_seconds: float = 0) -> Iterator[np.ndarray]:
        """As :func:`stream_audio`."""
        with _naming(self.path):
            yield from mono_blocks(self.stored(start_seconds), sample_rate, self.path, self.channel)


@contextmanager
def open_audio(path: str | Path, *, channel: int | None = None) -> Iterator[OpenAudio]:
    """Open a file both to describe it and to read it. By default, ``channel`` is that of ``using_channel``."""
    path = Path(path)
    with ExitStack() as stack:
        with _naming(path):
            if not path.stat().st_size or not path.is_file():
                raise InputError(f"{path}: {'is empty' if path.is_file() else 'is not a file'}")
            audio = _opened(path, stack.enter_context(path.open("rb")), stack, channel or chosen_channel())
        yield audio


def probe(path: str | Path) -> AudioInfo:
    """Describe a file without decoding it."""
    with open_audio(path) as audio:
        return AudioInfo(audio.sample_rate, audio.channels, audio.duration_seconds, audio.metadata)


def stream_audio(
    path: str | Path, sample_rate: int, start_seconds: float = 0, *, channel: int | None = None
) -> Generator[np.ndarray, None, None]:
    """Yield a file's audio at ``sample_rate`` in blocks of a few seconds, float32 ``[samples]``.

    What lies well before ``start_seconds`` is not decoded. From a start past the end, there are no blocks.

    Raises:
        InputError: The file is unreadable, damaged, truncated or holds NaN. This can come after some blocks.
    """
    with open_audio(path, channel=channel) as audio:
        yield from audio.blocks(sample_rate, start_seconds)


def read_audio(path: str | Path, sample_rate: int, *, channel: int | None = None) -> np.ndarray:
    """A whole file at ``sample_rate``, float32 ``[samples]``."""
    return np.concatenate([np.zeros(0, np.float32), *stream_audio(path, sample_rate, channel=channel)])


def _opened(path: Path, file: BinaryIO, stack: ExitStack, channel: int | None) -> OpenAudio:
    wav = read_wav(path, file)
    metadata = wav.header.metadata if wav else {}
    if wav and wav.stretches:
        pcm, seconds = wav.stretches[0].pcm, wav.seconds
        return OpenAudio(
            path, "wav", pcm.sample_rate, pcm.channels, metadata, seconds, lambda: seconds, wav.blocks, channel
        )
    # A job of WAV files alone is spared the import of FFmpeg.
    from sedadapt.audio.compressed import Compressed
    from sedadapt.audio.ffmpeg import open_container

    sized = not wav or wav.sized
    container = stack.enter_context(open_container(path, **({} if sized else {"ignore_length": "1"})))
    track = Compressed(path, file, container, sized=sized)
    described = track.kind, track.sample_rate, track.channels, track.metadata | metadata, track.stated_seconds
    return OpenAudio(path, *described, lambda: track.seconds, track.blocks, channel)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
