"""What two detectors find in the same sample of the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import tensorflow as tf

from sedadapt.data.domain import Domain
from sedadapt.data.sampling import Excerpt, excerpts
from sedadapt.models.detector import Detector
from sedadapt.report.spectrogram import runs

_EXCERPT_SECONDS, _MOST_EXCERPT_SAMPLES = 15, 720_000
_STREAMING_EXCERPTS, _WINDOWED_EXCERPTS = 80, 8
_GROUP = 4


@dataclass(frozen=True, eq=False)
class Example:
    """An excerpt, and which classes are on before and after adaptation: bool ``[2, frames, classes]``."""

    excerpt: Excerpt
    active: np.ndarray


@dataclass(frozen=True, eq=False)
class Comparison:
    """Detections before and after adaptation.

    Attributes:
        seconds: The length of the sample.
        per_hour: Events, ``[2, classes]``.
        shares: Of the time that each class is on, ``[2, classes]``.
        examples: A few excerpts, by why they were chosen.
    """

    seconds: float
    per_hour: np.ndarray
    shares: np.ndarray
    examples: dict[str, Example]

    @classmethod
    def of(cls, before: Detector, after: Detector, target: Domain) -> Self:
        """Networks that do not stream are about ten times slower, and get a smaller sample."""
        count, rate = _WINDOWED_EXCERPTS if after.context_frames else _STREAMING_EXCERPTS, after.timing.sample_rate
        length = min(_EXCERPT_SECONDS, _MOST_EXCERPT_SAMPLES / rate)
        sample = list(excerpts(target, count=count, seconds=length, sample_rate=rate))
        pairs = zip(sample, _active(before, sample), _active(after, sample), strict=True)
        found = [Example(excerpt, np.stack(active)) for excerpt, *active in pairs]
        events = np.sum([[[len(runs(column)) for column in side.T] for side in each.active] for each in found], 0)
        seconds = sum(excerpt.seconds for excerpt in sample)
        shares = np.concatenate([each.active for each in found], 1).mean(1)
        return cls(seconds, events * 3600 / seconds, shares, _chosen(found))


def _active(detector: Detector, sample: Sequence[Excerpt]) -> list[np.ndarray]:
    """Each excerpt is a recording of its own, so that no join between two sounds like an event."""
    longest, results = max(len(excerpt.samples) for excerpt in sample), []
    decide = tf.function(detector.whole_clip, [tf.TensorSpec((None, longest))], autograph=False)
    for first in range(0, len(sample), _GROUP):
        group = [excerpt.samples for excerpt in sample[first : first + _GROUP]]
        active = decide(np.stack([np.pad(each, (0, longest - len(each))) for each in group]))["active"].numpy() > 0.5
        results += [rows[: detector.timing.frames(len(each))] for rows, each in zip(active, group, strict=True)]
    return results


def _chosen(found: Sequence[Example]) -> dict[str, Example]:
    ranked = sorted(found, key=lambda each: np.count_nonzero(each.active[0] != each.active[1]))
    chosen = {"A typical amount of change": ranked.pop((len(ranked) - 1) // 2)}
    if ranked and (ranked[-1].active[0] != ranked[-1].active[1]).any():
        chosen = {"Where most changed": ranked.pop(), **chosen}
    if ranked and (busiest := max(ranked, key=lambda each: each.active[1].sum())).active.any():
        chosen["Of the rest, where most is detected"] = busiest
    return chosen
