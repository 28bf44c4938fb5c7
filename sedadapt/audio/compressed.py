"""A file that FFmpeg decodes, with its true length and timeline."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from sedadapt.audio.damage import DamageError, bare_packets, strict_frames
from sedadapt.audio.decoding import TIMED, timed_blocks, timeline_of
from sedadapt.audio.ffmpeg import first_track, kind_of, naming, open_container
from sedadapt.audio.lengths import flac_ends_as_stated, mp3_states_length, ogg_is_one_stream, require_whole
from sedadapt.audio.limits import require_fillable
from sedadapt.audio.notices import notice
from sedadapt.audio.samples import BLOCK_SAMPLES, Block, silence
from sedadapt.audio.timeline import Timeline
from sedadapt.errors import InputError

_COUNTED = frozenset({"mov", "wav", "w64", "aiff", "caf", "au", "wv", "ape", "tta", "tak", "nistsphere"})
"""The formats whose header counts the samples. For most others, FFmpeg guesses a length."""

_BARE = frozenset({"mp3", "aac"})
_TALLIED = frozenset({"ogg", "matroska", "flv", "asf", "avi"})
"""The formats in which FFmpeg skips damage without a word."""

_CODEC_SETTLING_SECONDS = 1
_LENGTH_TOLERANCE_SECONDS = 0.25
_FRAMING_BYTES, _PACKET_BYTES = 512, 8192
_UNFINISHED_AVI = 1 << 30


class Compressed:
    """The first sound track of an open file, which can be read once.

    Attributes:
        stated_seconds: Its length, if that is known without reading it through.
    """

    def __init__(self, path: Path, file: BinaryIO, container: InputContainer, *, sized: bool = True) -> None:
        self._path, self._file, self._container = path, file, container
        self._stream = stream = first_track(path, container)
        self.kind, self.sample_rate = kind_of(container), stream.codec_context.sample_rate
        self.channels = stream.codec_context.channels
        self.metadata = {key.lower(): value for key, value in (stream.metadata | container.metadata).items()}
        self._tick = float(stream.time_base or 0)
        self._timeline = timeline_of(stream)
        self._late_seconds = (stream.start_time or 0) * self._tick - self._timeline.origin_seconds
        self._silent_seconds = self._others_seconds = 0.0
        self._unread_bytes = self._read_to = 0
        require_whole(path, file, self.kind)
        self._seekable = self.kind != "ogg" or ogg_is_one_stream(file)
        self.stated_seconds = self._stated_seconds() if sized else None
        self._tallies = self.kind in _TALLIED or (self.kind == "flac" and not self.stated_seconds)
        if len(container.streams.audio) > 1:
            notice(path, "has %d sound tracks; the first is read", len(container.streams.audio))

    @property
    def seconds(self) -> float:
        return self._measured[0] if self.stated_seconds is None else self.stated_seconds

    def blocks(self, start_seconds: float) -> Iterator[Block]:
        timeline = self._timeline
        with self._naming(timeline):
            sought, packets = self._packets_from(start_seconds - _CODEC_SETTLING_SECONDS)
            frames = strict_frames(packets)
            if sought and (first := next(frames, None)):
                frames = chain([first], frames)
                timeline.seconds = (first.pts or 0) * self._tick - timeline.origin_seconds
                length = round((timeline.seconds - start_seconds) * first.sample_rate)
                yield from silence(first.sample_rate, first.layout.nb_channels, length)
            elif sought:
                timeline.seconds = start_seconds
            early_seconds = start_seconds - timeline.seconds
            tick = self._tick if self.kind in TIMED else 0
            blocks = timed_blocks(frames, timeline, tick_seconds=tick, least_samples=BLOCK_SAMPLES, on_gap=self._gap)
            yield from _without(early_seconds, blocks)
            self._require_all()

    @contextmanager
    def _naming(self, timeline: Timeline) -> Iterator[None]:
        try:
            with naming(self._path):
                yield
        except DamageError:
            raise InputError(f"{self._path}: is damaged: audio is lost after {timeline.seconds:.1f} s") from None

    def _stated_seconds(self) -> float | None:
        if not (seconds := float((self._stream.duration or 0) * (self._stream.time_base or 0))):
            return None
        if self.kind == "flac" and not flac_ends_as_stated(self._file):
            found, closed = self._measured
            # One maker's recorders state twice the length.
            if abs(found - seconds) > _LENGTH_TOLERANCE_SECONDS and (closed or found > seconds or 2 * found == seconds):
                notice(
                    self._path, "its header states %.1f s of audio, and it holds %.1f s; all is read", seconds, found
                )
                return found
        if self.kind == "mp3":
            return seconds if mp3_states_length(self._path, self._file) else None
        counted = self.kind in _COUNTED or (self.kind in ("flac", "ogg") and self._seekable)
        return seconds + self._late_seconds if counted else None

    def _require_all(self) -> None:
        """Refuse a file that has ended too early: before its stated length, or else well before its last bytes."""
        stated, found = self.stated_seconds, self._timeline.seconds
        if not stated and self._tallies:
            stated = self._longest_track_seconds()
            if self.kind != "avi":
                found = max(found + self._timeline.origin_seconds, self._others_seconds)
            self._file.seek(self._read_to + _PACKET_BYTES)
            if not stated and self._read_to and self.kind != "avi" and self._file.read(_PACKET_BYTES).strip(b"\0"):
                raise DamageError
        if stated and found < stated - _LENGTH_TOLERANCE_SECONDS:
            raise InputError(f"{self._path}: is truncated: expected {stated:.1f} s of audio, found {found:.1f} s")

    def _longest_track_seconds(self) -> float:
        """What the header states, or 0. An AVI's states this track's own length."""
        if self.kind == "avi":
            return self._stream.frames * self._tick * (self._stream.frames < _UNFINISHED_AVI)
        guessed = getattr(self._container, "duration_estimation_method", None) == "bitrate"  # Since PyAV 19.
        if guessed or not self._seekable:
            return 0
        if self.kind == "asf":
            return (self._stream.duration or 0) * self._tick
        return (self._container.duration or 0) / av.time_base

    @cached_property
    def _measured(self) -> tuple[float, bool]:
        """The length of the packets, and whether the last is a short one, as an encoder writes when it finishes."""
        options = {"ignore_length": "1"} if self.kind == "wav" else {}
        with open_container(self._path, **options) as container:
            stream = first_track(self._path, container)
            timeline, timed, first, last, silent_seconds = timeline_of(stream), self.kind in TIMED, 0, 0, 0.0
            packets = container.demux(stream)
            with self._naming(timeline):
                for packet in bare_packets(self._path, self._file, packets) if self.kind in _BARE else packets:
                    if timed and packet.pts is not None and (gap := timeline.gap_before(packet.pts * self._tick)):
                        require_fillable(self._path, silent_seconds := silent_seconds + gap)
                        timeline.seconds += gap
                    if packet.duration:
                        first, last = first or packet.duration, packet.duration
                        timeline.seconds += last * self._tick
        return round(timeline.seconds * self.sample_rate) / self.sample_rate, last < first

    def _packets_from(self, seconds: float) -> tuple[bool, Iterator[Any]]:
        """Whether any are skipped, and the packets from about a time. Some files can only be read through."""
        packets = self._tallied() if self._tallies else self._container.demux(self._stream)
        if self.kind in _BARE:
            packets = bare_packets(self._path, self._file, packets, sized=self.stated_seconds is not None)
        if seconds > self._late_seconds and self._tick and self._seekable:
            stamp = int((seconds + self._timeline.origin_seconds) / self._tick)
            if self.kind in _BARE and self.stated_seconds is None:  # FFmpeg would count tags as audio.
                return True, dropwhile(lambda packet: packet.size and packet.pts < stamp, packets)
            for place in (stamp, self._stream.start_time or 0):  # A seek that fails may have moved anywhere.
                with suppress(av.FFmpegError):
                    self._container.seek(place, stream=self._stream)
                    return True, packets
        return False, packets

    def _tallied(self) -> Iterator[Any]:
        """The track's packets, with a note of recent bytes that no packet holds, and of how far other tracks get."""
        place, flac = 0, self.kind == "flac"
        packet: Any
        for packet in self._container.demux():
            if (start := packet.pos) is not None and start > place:
                self._unread_bytes = max(self._unread_bytes // 2, start - self._read_to) if place else 0
                place = self._read_to = start
            # FFmpeg hands over junk with the FLAC frame before it, which is never larger than its samples.
            self._read_to += min(packet.size, 4 * self.channels * (packet.duration or 0)) if flac else packet.size
            if packet.stream.index == self._stream.index:
                yield packet
            elif packet.pts is not None and packet.time_base:
                shown_seconds = float((packet.duration or 0) * packet.time_base) or 1
                self._others_seconds = max(self._others_seconds, float(packet.pts * packet.time_base) + shown_seconds)

    def _gap(self, seconds: float) -> None:
        if self.kind in ("flac", "wv") or (self.kind != "asf" and self._unread_bytes > _FRAMING_BYTES):
            raise DamageError
        self._silent_seconds += seconds
        require_fillable(self._path, self._silent_seconds)
        text = "has no audio for %.1f s from %.1f s, by its timestamps; any such gap is read as silence"
        notice(self._path, text, seconds, self._timeline.seconds)


def _without(seconds: float, blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks without their first so many seconds."""
    for rate, samples in blocks:
        if (first := max(round(seconds * rate), 0)) < samples.shape[1]:
            yield Block(rate, samples[:, first:])
        seconds -= samples.shape[1] / rate
