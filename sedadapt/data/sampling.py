"""A sample of a domain whose cost does not grow with the domain."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sedadapt.data.domain import Domain
from sedadapt.data.spans import read_spans, whole_spans

_MOST_PLACES = 48
"""In one recording, excerpts come in at most so many runs: each seek in an MP3 scans the file from its start."""


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Float32 ``[samples]`` from the recording called ``name``."""

    name: str
    start_seconds: float
    samples: np.ndarray
    sample_rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate


def excerpts(domain: Domain, *, count: int, seconds: float, sample_rate: int | None = None) -> Iterator[Excerpt]:
    """Up to ``count`` excerpts of up to ``seconds``, spread over a domain; all of it, if it has no more than that.

    Without a ``sample_rate``, each has its recording's own.
    """
    durations = np.array([recording.duration_seconds for recording in domain.recordings])
    available = np.maximum(np.ceil(durations / seconds - 0.1), durations > 0).astype(int)  # No scraps at the ends.
    shares = np.diff(np.round(np.cumsum(available) * min(1, count / max(available.sum(), 1))), prepend=0).astype(int)
    for index in np.flatnonzero(shares):
        recording, share = domain.recordings[index], shares[index]
        rate = sample_rate or recording.sample_rate
        length = round(seconds * rate)
        into_run = np.arange(share) % -(-share // _MOST_PLACES)
        places = ((np.arange(share) - into_run + 0.5) * available[index] // share).astype(int)
        starts = ((places + into_run) * length).tolist()
        for number, samples in whole_spans(read_spans(recording, rate, [(start, start + length) for start in starts])):
            yield Excerpt(recording.name, starts[number] / rate, samples, rate)
