"""Audio that arrives as a stream of bytes: any format that a file can have, or samples with no header."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

from sedadapt.audio.containers import SIGNATURE
from sedadapt.audio.limits import require_fillable, require_supported
from sedadapt.audio.notices import notice
from sedadapt.audio.pcm import Pcm
from sedadapt.audio.riff import MOST_CHUNK_BYTES, WAV_START, Header, next_chunk, read_header
from sedadapt.audio.samples import Block
from sedadapt.audio.wav import in_real_time
from sedadapt.errors import InputError

_GLIMPSE_BYTES = 8192
_SIGNATURE_BYTES = 12
_INDEX_LAST = re.compile(rb"....ftyp((?!moov).)*mdat", re.DOTALL)
_TRANSPORT_STREAM = re.compile(rb".{0,187}(G.{187}){16}", re.DOTALL)


class Pipe:
    """Decodes bytes as they arrive.

    Args:
        name: For messages.
        receive: Waits for some bytes; gives none at the end.
        raw: What they are if they do not say.

    Attributes:
        kind: What they were last found to be.
    """

    def __init__(self, name: str, receive: Callable[[], bytes | None], raw: Pcm) -> None:
        self._name, self._receive, self._pcm = name, receive, raw
        self._waiting, self._ended = b"", False
        self.kind = f"raw {raw.encoding}"

    def blocks(self) -> Iterator[Block]:
        """A WAV header can come at any point, as when a recorder is started again."""
        while self._peek(1):
            if header := self._wav_header():
                yield from self._wav_blocks(header)
            elif SIGNATURE.match(head := self._peek(_GLIMPSE_BYTES)) or _is_bare_stream(head):
                yield from self._decoded_blocks()
                return
            else:
                yield from self._pcm_blocks(sys.maxsize)

    def read(self, size: int) -> bytes:
        """Up to so many bytes, as soon as there are any. FFmpeg calls this."""
        data, self._waiting = self._peek(1)[:size], self._waiting[size:]
        return data

    def _peek(self, size: int) -> bytes:
        """All the bytes that are waiting, once there are so many or no more will come."""
        while len(self._waiting) < size and not self._ended:
            self._waiting += (more := self._receive() or b"")
            self._ended = not more
        return self._waiting

    def _wav_header(self) -> Header | None:
        """Take the header of an uncompressed WAV, and leave anything else."""
        place = 0

        def read(size: int) -> bytes:
            nonlocal place
            place += size
            return self._peek(place)[place - size : place] if place < 4 * MOST_CHUNK_BYTES else b""

        if (header := read_header(read, read)) and header.pcm:
            self._pcm = in_real_time(self._name, header.pcm, header)
            require_supported(self._name, self._pcm.sample_rate, self._pcm.channels)
            self.kind, self._waiting = f"WAV, {self._pcm.encoding}", self._waiting[place:]
            return header
        return None

    def _wav_blocks(self, header: Header) -> Iterator[Block]:
        """Where no chunk follows the stated size, the caller goes on with more audio."""
        sized, size = header.audio_bytes and not header.unfinished, 0
        for block in self._pcm_blocks(header.audio_bytes if sized else sys.maxsize):
            size += block.samples.shape[1] * self._pcm.width
            yield block
        if header.unfinished and header.audio_bytes and 0 <= header.audio_bytes - size < self._pcm.width:
            raise InputError(f"{self._name}: the recorder stopped at WAV's size limit; use raw PCM: arecord -t raw")
        while sized and not WAV_START.search(self._peek(13)[:13]):
            if not (chunk := next_chunk(self._waiting, MOST_CHUNK_BYTES)):
                break
            self._waiting = self._peek(sum(chunk))[sum(chunk) :]

    def _pcm_blocks(self, size: int) -> Iterator[Block]:
        """Up to so many bytes, another WAV header or the end."""
        width = self._pcm.width
        while size:
            data = self._peek(width + _SIGNATURE_BYTES)
            another = WAV_START.search(data) if b"WAVE" in data else None
            # The last few bytes may be the start of a header.
            ready = min(size, another.start() if another else len(data) - _SIGNATURE_BYTES * (not self._ended))
            whole, last = ready - ready % width, another or self._ended or ready == size
            self._waiting, size = data[ready if last else whole :], size - whole
            if whole:
                yield self._pcm.decode(data[:whole])
            if last:
                return

    def _decoded_blocks(self) -> Iterator[Block]:
        from sedadapt.audio.damage import lenient_frames
        from sedadapt.audio.decoding import TIMED, timed_blocks, timeline_of
        from sedadapt.audio.ffmpeg import first_track, kind_of, naming, open_container

        def on_gap(seconds: float) -> None:
            require_fillable(self._name, seconds)
            notice(self._name, "has no audio for %.1f s, by its timestamps; that is heard as silence", seconds)

        if _INDEX_LAST.match(self._waiting):
            raise InputError(f"{self._name}: an MP4 with its index at the end cannot be piped; use `sedadapt detect`")
        options = {"analyzeduration": "500000"} | ({"ignore_length": "1"} if WAV_START.match(self._waiting) else {})
        with open_container(self._name, self, **options) as container, naming(self._name):
            stream, kind = first_track(self._name, container), kind_of(container)
            self.kind, timeline = f"{stream.codec_context.codec.canonical_name} in {kind}", timeline_of(stream)
            frames, tick = lenient_frames(self._name, container.demux(stream)), float(stream.time_base or 0)
            yield from timed_blocks(
                frames, timeline, tick_seconds=tick * (kind in TIMED), least_samples=1, on_gap=on_gap
            )


def _is_bare_stream(head: bytes) -> bool:
    """Streams such as MP3 have no header and can be joined anywhere. Unlike raw samples, they decode frame by frame."""
    from sedadapt.audio.damage import decoded
    from sedadapt.audio.ffmpeg import first_track, kind_of, naming, open_container

    if _TRANSPORT_STREAM.match(head):
        return True
    with suppress(InputError), open_container("", io.BytesIO(head)) as container, naming(""):
        if kind_of(container) in ("mp3", "aac", "loas", "ac3", "eac3", "dts"):
            sizes = [packet.size for packet in container.demux(first_track("", container)) if decoded(packet)]
            return len(sizes) > 1 and sum(sizes) - max(sizes) > len(head) / 3
    return False
