"""From a codec's frames to blocks, with silence where the container's timestamps leave a gap."""

from collections.abc import Callable, Iterable, Iterator
from typing import cast

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from sedadapt.audio.ffmpeg import kind_of
from sedadapt.audio.samples import Block, silence
from sedadapt.audio.timeline import TOLERANCE_SECONDS, Timeline

TIMED = frozenset({"mov", "matroska", "ogg", "flac", "mpegts", "mpeg", "flv", "asf", "avi", "nut", "dhav", "wv"})
"""The formats that store timestamps. For the others, FFmpeg makes them up by counting."""

_LATEST_START_SECONDS = 30


def timeline_of(stream: AudioStream) -> Timeline:
    """A recording starts with its first track, be that sound or picture.

    Sound alone in MP4 or Matroska can start late too. If it starts much later, it was cut from a longer stream.
    """
    container = cast(InputContainer, stream.container)
    origin = (container.start_time or 0) / av.time_base
    start = origin if stream.start_time is None else float(stream.start_time * (stream.time_base or 0))
    if kind_of(container) in ("mov", "matroska") and not container.streams.video and start < _LATEST_START_SECONDS:
        origin = 0
    late = kind_of(container) in TIMED and start - origin > TOLERANCE_SECONDS
    return Timeline(origin if late else start)


def timed_blocks(
    frames: Iterable[av.AudioFrame],
    timeline: Timeline,
    *,
    tick_seconds: float,
    least_samples: int,
    on_gap: Callable[[float], object],
) -> Iterator[Block]:
    """Join frames, which can be a few milliseconds each, before they reach NumPy.

    Args:
        frames: Decoded audio, whose format can change.
        timeline: Kept up with the frames that have been taken.
        tick_seconds: The unit of their timestamps; 0 to ignore them.
        least_samples: The length at which a block is ready.
        on_gap: Told the length of each gap, before it is filled.
    """
    queue = av.AudioFifo()
    for frame in frames:
        rate, stamp = frame.sample_rate, frame.pts
        if tick_seconds and stamp is not None and (gap := timeline.gap_before(stamp * tick_seconds)):
            yield from _emptied(queue)
            on_gap(gap)
            yield from silence(rate, frame.layout.nb_channels, length := round(gap * rate))
            timeline.seconds += length / rate
        timeline.seconds += frame.samples / rate
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # Another format.
            yield from _emptied(queue)
            (queue := av.AudioFifo()).write(frame)
        if queue.samples >= least_samples:
            yield from _emptied(queue)
    yield from _emptied(queue)


def _emptied(queue: av.AudioFifo) -> Iterator[Block]:
    if queue.samples and (frame := queue.read()):
        samples = frame.to_ndarray()
        yield Block(frame.sample_rate, samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T)
