"""Decoding packets, and telling audio that was lost from bytes that never were audio."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import av

from sedadapt.audio.lengths import end_of_tags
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


def bare_frames(path: Path, file: BinaryIO, packets: Iterable[av.Packet], *, sized: bool) -> Iterator[av.AudioFrame]:
    """MP3 and AAC have no timestamps, and FFmpeg skips what it cannot read. But each frame starts where the last ends.

    What follows the last frame is harmless in a file that is ``sized``, as its length is checked.
    """
    end, tags_end = None, 0
    for packet in packets:
        if not packet.size:
            yield from decoded(packet) or ()
            continue
        place = packet.pos or 0
        if end is not None and place != end and tags_end < end < (after := end_of_tags(file, end)):
            tags_end = after
        if place < tags_end or memoryview(packet)[0] != 0xFF or (frames := decoded(packet)) is None:
            continue
        if end is not None and place != end:
            # FFmpeg hands over a tag with the frame after it, and can take its last bytes for the start of another.
            if tags_end <= end or place - tags_end > 2 * _FRAME_BYTES:
                raise DamageError
            notice(path, "is several recordings joined end to end; all are read")
        end = place + packet.size
        yield from frames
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
