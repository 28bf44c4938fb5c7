"""Where a WAV file's audio really lies, in the file and in time. Its header can be wrong about both."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sedadapt.audio.audiomoth import SECTOR_BYTES, may_be_triggered, skipped_sectors
from sedadapt.audio.limits import require_fillable, require_supported
from sedadapt.audio.notices import notice
from sedadapt.audio.pcm import Pcm
from sedadapt.audio.riff import MOST_CHUNK_BYTES, MOST_CHUNKS, WAV_START, Header, next_chunk, read_header
from sedadapt.audio.samples import BLOCK_SAMPLES, Block, silence
from sedadapt.errors import InputError


class _Stretch(NamedTuple):
    """So many samples from a place in the file, or of silence if there is no place."""

    pcm: Pcm
    place: int | None
    length: int

    @property
    def seconds(self) -> float:
        return self.length / self.pcm.sample_rate


@dataclass(frozen=True)
class Wav:
    """An open WAV file. It has no ``stretches`` if it is compressed, and is ``sized`` if its header has its size."""

    file: BinaryIO
    header: Header
    sized: bool
    stretches: list[_Stretch]

    @property
    def seconds(self) -> float:
        return math.fsum(stretch.seconds for stretch in self.stretches)

    def blocks(self, start_seconds: float) -> Iterator[Block]:
        for stretch in self.stretches:
            pcm, place, length = stretch
            first = max(round(start_seconds * pcm.sample_rate), 0)
            start_seconds -= stretch.seconds
            if place is None:
                yield from silence(pcm.sample_rate, pcm.channels, length - first)
                continue
            for sample in range(first, length, BLOCK_SAMPLES):
                self.file.seek(place + sample * pcm.width)
                size = min(BLOCK_SAMPLES, length - sample) * pcm.width
                if len(data := self.file.read(size)) < size:
                    raise InputError(f"{self.file.name}: is truncated: it shrank while it was being read")
                yield pcm.decode(data)


def read_wav(path: Path, file: BinaryIO) -> Wav | None:
    """None for any other kind of file."""
    stat, wavs = os.fstat(file.fileno()), []
    while header := read_header(file.read, lambda size: file.seek(size, os.SEEK_CUR)):
        start = file.tell()
        size = _audio_bytes(path, file, header, stat.st_size)
        stretches = list(_stretches(path, header, start, size, stat.st_mtime_ns))
        wavs.append(Wav(file, header, size == header.audio_bytes, stretches))
    if len(wavs) < 2:
        return wavs[0] if wavs else None
    if not all(wav.stretches for wav in wavs):
        raise InputError(f"{path}: is several compressed WAV files joined end to end; keep them apart")
    notice(path, "is %d WAV files joined end to end; all are read", len(wavs))
    return replace(wavs[0], stretches=[stretch for wav in wavs for stretch in wav.stretches])


def _audio_bytes(path: Path, file: BinaryIO, header: Header, file_bytes: int) -> int:
    """From the first sample, find how much audio there is, and leave the file after all that belongs to it."""
    start = file.tell()
    stated, present = header.audio_bytes, file_bytes - start
    if stated <= present:
        file.seek(start + stated)
        if _read_trailer(file, header, file_bytes):
            return stated
    # Some recorders count the header in the audio's size. If the size of the whole is right, nothing was cut.
    elif not (header.unfinished or stated <= file_bytes or header.file_bytes == file_bytes):
        raise InputError(f"{path}: is truncated: expected {stated} bytes of audio, found {present}")
    notice(path, "its header states %d bytes of audio, and it holds %d; all are read", stated, present)
    file.seek(file_bytes)
    return present


def _read_trailer(file: BinaryIO, header: Header, file_bytes: int) -> bool:
    """Read the chunks after the stated end of the audio. False if more audio follows in their place."""
    for count in range(MOST_CHUNKS):
        place, data = file.tell(), file.read(13)
        if len(data) < 9:
            break
        if another := WAV_START.search(data):
            file.seek(place + another.start())
            break
        if not (chunk := next_chunk(data, file_bytes - place)):
            file.seek(file_bytes)
            return count > 0 or data.lstrip(b"\0").startswith((b"ID3", b"TAG", b"LIST"))
        offset, size = chunk
        file.seek(place + offset)
        header.take(data[offset - 8 : offset - 4], file.read(min(size, MOST_CHUNK_BYTES)))
        file.seek(place + offset + size)
    return True


def _stretches(path: Path, header: Header, start: int, size: int, modified_ns: int) -> Iterator[_Stretch]:
    if not (pcm := header.pcm):
        return
    pcm, end = in_real_time(path, pcm, header), start + size
    require_supported(path, pcm.sample_rate, pcm.channels)
    triggered = (pcm.encoding, pcm.channels) == ("s16le", 1) and may_be_triggered(path, header.metadata)
    if skipped := triggered and skipped_sectors(path.absolute(), start, end, modified_ns):
        seconds = sum(count for _, count in skipped) * SECTOR_BYTES / pcm.width / pcm.sample_rate
        require_fillable(path, seconds)
        notice(path, "is a triggered recording; the %.1f s between its triggers are read as silence", seconds)
        for place, count in skipped:
            yield _Stretch(pcm, start, (place - start) // pcm.width)
            yield _Stretch(pcm, None, count * SECTOR_BYTES // pcm.width)
            start = place + SECTOR_BYTES
    yield _Stretch(pcm, start, (end - start) // pcm.width)


def in_real_time(source: Path | str, pcm: Pcm, header: Header) -> Pcm:
    """The format with the rate at which the audio was recorded, if GUANO says that it is slowed down."""
    factor, stated_rate, stated_seconds = (_number(header.metadata.get(key)) for key in ("TE", "Samplerate", "Length"))
    if factor in (0, 1):
        return pcm
    rate = round(pcm.sample_rate * factor)
    stated_bytes = stated_seconds * rate * pcm.width
    if stated_rate == pcm.sample_rate and not math.isclose(stated_bytes, header.audio_bytes, rel_tol=0.1):
        notice(source, "states a time expansion of %g, but its rate of %d Hz as the real one", factor, pcm.sample_rate)
        return pcm
    notice(source, "is time-expanded %g times; it is read in real time, at %d Hz", factor, rate)
    return replace(pcm, sample_rate=rate)


def _number(text: str | None) -> float:
    try:
        return number if 0 < (number := float(text or 0)) < 1e9 else 0
    except ValueError:
        return 0
