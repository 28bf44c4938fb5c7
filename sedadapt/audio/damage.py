"""Decoding packets, and telling audio that was lost from bytes that never were audio."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import av

from sedadapt.audio.lengths import JOINED, end_of_tags
from sedadapt.audio.notices import notice
from sedadapt.errors import InputError

_FRAME_BYTES = 2048
"""No frame of MP3, and hardly any of AAC, is longer."""


class DamageError(Exception):
    """Some audio cannot be decoded. Whoever keeps the time says where."""


def decoded(packet: av.Packet) -> list[Any] | None:
    """A packet's frames, or None if it cannot be decoded."""
    try:
        return packet.decode()
    except av.FFmpegError:
        return None


def strict_frames(packets: Iterable[av.Packet]) -> Iterator[av.AudioFrame]:
    """Only the very last packet may fail: it can be padding, a tag, or half of one where a recorder stopped."""
    failed = any_frames = False
    for packet in packets:
        frames = decoded(packet)
        if failed and (packet.size or not any_frames):
            raise DamageError
        failed, any_frames = frames is None, any_frames or bool(frames)
        yield from frames or ()


def bare_packets(path: Path, file: BinaryIO, packets: Iterable[Any], *, sized: bool = False) -> Iterator[Any]:
    """The packets of MP3 or AAC that are audio, timed by counting them.

    FFmpeg skips or hands over whatever else it meets, but in a whole file each frame starts where the last one or a
    tag ends. What follows the last frame is harmless in a file that is ``sized``, as its length is checked.
    """
    end, tags_end, stamp = None, 0, 0
    for packet in packets:
        if not (size := packet.size):
            yield packet
            continue
        place = packet.pos or 0
        is_frame = size <= 4 * _FRAME_BYTES and memoryview(packet)[0] == 0xFF
        if end is None:
            stamp = packet.pts or 0
        elif place != end or not is_frame:
            if tags_end < end < (after := end_of_tags(file, end)):
                tags_end = after
            if is_frame := is_frame and place >= tags_end:
                # A tag comes with the frame after it, and its last bytes can be taken for the start of another.
                if tags_end <= end or place - tags_end > 2 * _FRAME_BYTES:
                    raise DamageError
                notice(path, JOINED)
        if is_frame:
            packet.pts, stamp, end = stamp, stamp + (packet.duration or 0), place + size
            yield packet
    if end is not None and not sized:
        file.seek(end_of_tags(file, end))
        if len(file.read(1 << 16).strip(b"\0\xff")) > _FRAME_BYTES:
            raise DamageError


def lenient_frames(source: str, packets: Iterable[av.Packet]) -> Iterator[av.AudioFrame]:
    """A live stream goes on after damage."""
    lost = 0
    for packet in packets:
        if (frames := decoded(packet)) is None:
            lost += packet.size
        elif frames and lost:
            notice(source, "%d bytes could not be decoded; an event there may be missed", lost)
            lost = 0
        if lost > 1 << 18:
            raise InputError(f"{source}: can no longer be decoded; has its format changed?")
        yield from frames or ()
    if lost > _FRAME_BYTES:
        raise InputError(f"{source}: its last {lost} bytes could not be decoded; has its format changed?")
