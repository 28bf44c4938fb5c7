"""Opening audio with FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from sedadapt.audio.containers import DEMUXERS
from sedadapt.errors import InputError

# Tags need not be UTF-8. PyAV 19 accepts any, and has no such argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Turn FFmpeg's errors into ours."""
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{source}: is damaged, or is not audio in a supported format ({error.strerror})") from error


def open_container(source: Path | str, reader: Any = None, **options: str) -> InputContainer:
    """Open a file, or the bytes that ``reader.read`` gives. Neither can lead to another file or a URL."""
    options |= {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
    with naming(source):
        return av.open(reader or f"file:{source}", "r", container_options=options, **_ANY_TAGS)


def first_track(source: Path | str, container: InputContainer) -> AudioStream:
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        raise InputError(f"{source}: holds no audio in a supported format")
    return container.streams.audio[0]


def kind_of(container: InputContainer) -> str:
    """FFmpeg's short name for a format, such as ``wav`` or ``mov``."""
    return container.format.name.partition(",")[0]


def decode_pcm(data: bytes, encoding: str) -> np.ndarray:
    """Samples of a kind that NumPy lacks, as integers."""
    codec: Any = av.CodecContext.create(f"pcm_{encoding}", "r")
    codec.layout, codec.sample_rate = "mono", 8000
    return codec.decode(av.Packet(data))[0].to_ndarray()[0]
