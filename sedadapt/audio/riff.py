"""The chunks of a WAV file or stream."""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from sedadapt.audio.pcm import ENCODINGS, Pcm

WAV_START = re.compile(rb"(RIFF|RF64|BW64)(....)WAVE", re.DOTALL)
MOST_CHUNKS = 1_000
MOST_CHUNK_BYTES = 1 << 20

_CHUNK_START = re.compile(rb"(\0?)[\w ]{4}(....)", re.DOTALL)
_INFO = {b"ICMT": "comment", b"IART": "artist", b"ICRD": "date"}
_EXTENSIBLE = 0xFFFE
_ENCODINGS = {1: ("u8", "s16le", "s24le", "s32le"), 3: ("f32le", "f64le"), 6: ("alaw",), 7: ("mulaw",)}


@dataclass
class Header:
    """What a WAV's chunks state.

    Attributes:
        file_bytes: The size of the whole.
        audio_bytes: The size of the audio.
        pcm: Its format; None if it is compressed.
        metadata: GUANO's fields by their own names, and those of BWF and INFO by FFmpeg's.
    """

    file_bytes: int
    audio_bytes: int = 0
    pcm: Pcm | None = None
    metadata: dict[str, str] = field(default_factory=dict)

    @property
    def unfinished(self) -> bool:
        """Recorders start with a size at the top of the signed or unsigned range, and correct it when they stop."""
        return self.audio_bytes <= 1 << 32 and -self.audio_bytes % (1 << 31) <= 1 << 16

    def take(self, name: bytes, content: bytes) -> None:
        """Note what any chunk but the audio says."""
        if name == b"fmt ":
            self.pcm = _pcm(content)
        elif name == b"ds64":
            riff_bytes, self.audio_bytes = struct.unpack_from("<QQ", content + bytes(16))
            self.file_bytes = riff_bytes + 8
        elif name == b"guan":
            fields = (line.partition(":") for line in content.decode(errors="replace").replace("\0", "").splitlines())
            self.metadata |= {key.strip(): value.strip() for key, _, value in fields if value}
        elif name == b"bext":
            self.metadata |= {"origination_date": _text(content[320:330]), "origination_time": _text(content[330:338])}
        elif name == b"LIST" and content.startswith(b"INFO"):
            for tag, key in _INFO.items():
                if (start := content.find(tag) + 8) >= 8:
                    self.metadata[key] = _text(content[start:][: int.from_bytes(content[start - 4 : start], "little")])


def read_header(read: Callable[[int], bytes], skip: Callable[[int], object]) -> Header | None:
    """Read forwards up to the first sample. None if this is not a WAV with audio."""
    if not (start := WAV_START.fullmatch(read(12))):
        return None
    header = Header(int.from_bytes(start[2], "little") + 8)
    for _ in range(MOST_CHUNKS):
        if len(opening := read(8)) < 8:
            break
        name, size = struct.unpack("<4sI", opening)
        if name == b"data":
            header.audio_bytes = header.audio_bytes or size
            return header
        header.take(name, content := read(min(size, MOST_CHUNK_BYTES)))
        skip(size + size % 2 - len(content))
    return None


def next_chunk(data: bytes, room: int) -> tuple[int, int] | None:
    """Where the content of a chunk at the start of ``data`` starts, and its size; None if that is not one that fits."""
    match = _CHUNK_START.match(data)
    return (match.end(), size) if match and (size := int.from_bytes(match[2], "little")) <= room else None


def _pcm(fmt: bytes) -> Pcm | None:
    tag, channels, rate, width, bits, subtag = struct.unpack_from("<HHI4xHH8xH", fmt + bytes(26))
    if bits == 24 and width == 4 * channels:  # Padded samples.
        return None
    encodings = _ENCODINGS.get(subtag if tag == _EXTENSIBLE else tag, ())
    return next((Pcm(name, rate, channels) for name in encodings if ENCODINGS[name] == -(-bits // 8)), None)


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace").strip()
