"""Cutting a long file into parts that can be decided side by side.

A detector's memory fades, so a part that starts to listen a little early is in the state that it would have reached
from the start of the file. The cuts depend on the file alone, so results do not depend on the number of workers.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sedadapt.audio import OpenAudio, open_audio, watch_bandwidth
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.loop import Frames, decide
from sedadapt.runtime.spec import Spec

SHORTEST_SECONDS = 600
LEAD_SECONDS, LEAD_FRAMES = 20, 160
"""A part starts early by the longer of these, which is more than ``compact`` remembers."""

# Each part of an M4A loads the whole index, and each part of an MP3 reads up to its start. The formats left out have
# times that are not counts of samples.
_MOST_PARTS = {"wav": 32, "w64": 32, "aiff": 32, "caf": 32, "flac": 32, "mov": 8, "mp3": 4}


@dataclass(frozen=True)
class Part:
    """A file from one chunk up to another, or to its end."""

    path: Path
    first_chunk: int
    end_chunk: int | None


def parts_of(audio: OpenAudio, spec: Spec) -> list[Part]:
    """Equal parts, a power of two of them so that cores finish together; or none, for a file that is run whole."""
    seconds = audio.stated_seconds or 0
    most = min(int(seconds / SHORTEST_SECONDS), _MOST_PARTS.get(audio.container, 1))
    if most < 2:
        return []
    count, chunks = 1 << most.bit_length() - 1, spec.timing.samples(seconds) // spec.chunk_samples
    firsts = [index * chunks // count for index in range(count)]
    return [Part(audio.path, first, end) for first, end in zip(firsts, [*firsts[1:], None], strict=True)]


def decide_part(engine: Engine, part: Part) -> Frames:
    spec = engine.spec
    lead_seconds = max(LEAD_SECONDS, spec.timing.seconds(LEAD_FRAMES)) + spec.delay_seconds
    lead = spec.timing.samples(lead_seconds) // spec.chunk_samples
    start = max(part.first_chunk - lead, 0) * spec.chunk_frames
    first = part.first_chunk * spec.chunk_frames - start
    end = None if part.end_chunk is None else part.end_chunk * spec.chunk_frames - start
    pieces, count = [], 0
    with open_audio(part.path) as audio:
        blocks = audio.blocks(spec.sample_rate, spec.timing.seconds(start))
        if not part.first_chunk:
            blocks = watch_bandwidth(blocks, part.path, audio.sample_rate, spec.sample_rate, spec.adapted_hz)
        for frames in decide(engine, blocks):
            pieces.append(frames)
            count += len(frames.scores)
            if end is not None and count >= end:
                break
    return Frames(
        np.concatenate([frames.scores for frames in pieces])[first:end],
        np.concatenate([frames.active for frames in pieces])[first:end],
        start * spec.frame_samples + pieces[-1].samples,
    )
