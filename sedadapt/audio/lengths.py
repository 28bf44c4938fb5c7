"""Holding the headers of compressed files against their bytes, which FFmpeg does not do."""

import os
import re
from pathlib import Path
from typing import BinaryIO

from sedadapt.audio.notices import notice
from sedadapt.errors import InputError

JOINED = "is several recordings joined end to end; all are read"

_TAIL_BYTES = 1 << 16
_ID3V1_BYTES = 128
_TAG = re.compile(rb"ID3[\2-\4]\0.(?P<id3>[\0-\x7f]{4})|APETAGEX....(?P<ape>....)|TAG", re.DOTALL)
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\3\7\13\17]....(....)|VBRI......(....)", re.DOTALL)
_STATED_SIZES = {
    "w64": rb"^riff.{12}(.{8})",
    "caf": rb"data(.{8})",
    "asf": rb"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})",
    "avi": rb"^RIFF(....)",
}
_UNFINISHED_BYTES = 1 << 60
_PACKET_STARTS = {"mpegts": rb"(G.{187}){3}|(G.{191}){3}", "mpeg": rb"\0\0\x01[\xb9-\xef]"}
_LAST_PAGE = 4


def end_of_tags(file: BinaryIO, place: int) -> int:
    """Where the ID3 and APE tags that start at a place end, with any padding before them; that place if none does."""
    while True:
        file.seek(place)
        data = file.read(4096)
        if not (tag := _TAG.match(data, len(data) - len(data.lstrip(b"\0")))):
            return place
        if tag["id3"]:
            size = 10 + sum(byte << 7 * index for index, byte in enumerate(tag["id3"][::-1]))
        else:
            size = 32 + int.from_bytes(tag["ape"], "little") if tag["ape"] else _ID3V1_BYTES
        place += tag.start() + size


def mp3_states_length(path: Path, file: BinaryIO) -> bool:
    """Whether its first frame has a length, and no more audio follows than that frame counts."""
    start = file.seek(end_of_tags(file, 0))
    if not (xing := _XING.search(file.read(4096))):
        return False
    file.seek(end_of_tags(file, start + int.from_bytes(xing[1] or xing[2])))
    if len(rest := file.read(2 * _ID3V1_BYTES)) > _ID3V1_BYTES and rest[0] == 0xFF != rest[1]:
        notice(path, JOINED)
    return len(rest) <= _ID3V1_BYTES


def flac_ends_as_stated(file: BinaryIO) -> bool:
    """Whether the frame that its header makes the last one lies at its end. Frames are numbered in UTF-8."""
    file.seek(end_of_tags(file, 0) + 8)
    info = file.read(18)
    frame_samples, frame_bytes = int.from_bytes(info[2:4]), int.from_bytes(info[7:10])
    last = (int.from_bytes(info[13:18]) % (1 << 36) - 1) // max(frame_samples, 1)
    if not 0 <= last < 0x110000:
        return False
    number = re.escape(chr(last).encode(errors="surrogatepass"))
    return bool(re.search(rb"(?s)\xff\xf8.." + number, _tail(file, (frame_bytes or _TAIL_BYTES) + _ID3V1_BYTES)))


def ogg_is_one_stream(file: BinaryIO) -> bool:
    """Its last page has its length, unless it is a chain of streams, each with a serial number of its own."""
    file.seek(14)
    return file.read(4) == _last_page(file)[10:14]


def require_whole(path: Path, file: BinaryIO, kind: str) -> None:
    """Refuse a file that is smaller than it says, or that ends in something other than its format's packets."""
    if kind in _STATED_SIZES:
        file.seek(0)
        if match := re.search(_STATED_SIZES[kind], file.read(_TAIL_BYTES), re.DOTALL):
            stated = int.from_bytes(match[1], "big" if kind == "caf" else "little", signed=True)
            if (size := file.seek(0, os.SEEK_END)) < stated < _UNFINISHED_BYTES:
                raise InputError(f"{path}: is truncated: expected {stated} bytes, found {size}")
    elif kind in _PACKET_STARTS:
        if not re.search(_PACKET_STARTS[kind], _tail(file, _TAIL_BYTES).rstrip(b"\0")[-4096:], re.DOTALL):
            raise InputError(f"{path}: is damaged: its end cannot be decoded")
    elif kind == "ogg":
        page = _last_page(file)
        segments = int.from_bytes(page[22:23])
        after = len(page) - (23 + segments + sum(page[23:][:segments]))
        if page and after < 0:
            raise InputError(f"{path}: is truncated: it ends within a page")
        if not page or (after and not page[1] & _LAST_PAGE):
            raise InputError(f"{path}: is damaged: its end cannot be decoded")


def _last_page(file: BinaryIO) -> bytes:
    """An Ogg file from after the mark of its last page. A page is shorter than one tail, and padding can follow."""
    _, found, page = _tail(file, 4 * _TAIL_BYTES).rpartition(b"OggS")
    return page if found else b""


def _tail(file: BinaryIO, size: int) -> bytes:
    file.seek(max(0, file.seek(0, os.SEEK_END) - size))
    return file.read()
