"""Reading parts of a recording."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from sedadapt.data.domain import Recording

_WORTH_A_SEEK_SECONDS = 30


def excerpt(recording: Recording, start_seconds: float, end_seconds: float) -> Recording:
    """A part of a recording, named ``NAME#t=START,END``."""

    def blocks(rate: int, skipped_seconds: float = 0) -> Iterator[np.ndarray]:
        span = round((start_seconds + skipped_seconds) * rate), round(end_seconds * rate)
        return (block for _, block in read_spans(recording, rate, [span]))

    name = f"{recording.name}#t={start_seconds:.2f},{end_seconds:.2f}"
    seek = blocks if recording.seek else None
    return Recording(name, recording.sample_rate, end_seconds - start_seconds, blocks, recording.fingerprint, seek)


def read_spans(
    recording: Recording, sample_rate: int, spans: Sequence[tuple[int, int]]
) -> Iterator[tuple[int, np.ndarray]]:
    """:func:`within_spans` on a recording. Where it can seek, long gaps between the spans are not decoded."""
    gaps = [start - end for (_, end), (start, _) in pairwise([(0, 0), *spans])]
    jumps = [index for index, gap in enumerate(gaps) if recording.seek and gap > _WORTH_A_SEEK_SECONDS * sample_rate]
    for first, last in pairwise(sorted({0, *jumps, len(spans)})):
        origin, blocks = 0, None
        if recording.seek and first in jumps:
            # A whole second is a whole sample at any rate, and one more lets the resampler settle.
            origin = spans[first][0] // sample_rate - 1
            blocks = recording.seek(sample_rate, origin)
        shifted = [(start - origin * sample_rate, end - origin * sample_rate) for start, end in spans[first:last]]
        for index, block in within_spans(blocks or recording.blocks(sample_rate), shifted):
            yield first + index, block


def within_spans(blocks: Iterable[np.ndarray], spans: Iterable[tuple[int, int]]) -> Iterator[tuple[int, np.ndarray]]:
    """In one pass, yield what lies within each span of samples, in blocks, with the span's index.

    The spans are in order and do not overlap.
    """
    stream, block, position = iter(blocks), np.zeros(0, np.float32), 0
    with suppress(StopIteration):
        for index, (start, end) in enumerate(spans):
            while True:
                if len(part := block[max(0, start - position) : max(0, end - position)]):
                    yield index, part
                if position + len(block) >= end:
                    break
                position, block = position + len(block), next(stream)


def whole_spans(blocks: Iterable[tuple[int, np.ndarray]]) -> Iterator[tuple[int, np.ndarray]]:
    """What :func:`within_spans` or :func:`read_spans` yields, with each span in one piece."""
    for index, own in groupby(blocks, itemgetter(0)):
        yield index, np.concatenate([block for _, block in own])
