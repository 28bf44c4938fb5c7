"""What two detectors find in the same sample of the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import tensorflow as tf

from sedadapt.data.domain import Domain
from sedadapt.data.sampling import Excerpt, excerpts
from sedadapt.events import runs
from sedadapt.models.detector import Detector
from sedadapt.report.examples import Example, for_class, most_changed

_EXCERPT_SECONDS, _MOST_EXCERPT_SAMPLES = 15, 720_000
_STREAMING_EXCERPTS, _PRETRAINED_EXCERPTS, _WINDOWED_EXCERPTS = 80, 40, 8
_GROUP = 4
_EXAMPLES = 36  # Shared among the classes, of which each gets at least one.


@dataclass(frozen=True, eq=False)
class Comparison:
    """Detections before and after adaptation.

    Attributes:
        seconds: The length of the sample.
        per_hour: Events, ``[2, classes]``.
        shares: Of the time that each class is on, ``[2, classes]``.
        overview: The excerpt in which most changed.
        examples: For each class, a few short excerpts, by why they were chosen.
    """

    seconds: float
    per_hour: np.ndarray
    shares: np.ndarray
    overview: Example
    examples: list[dict[str, Example]]

    @classmethod
    def of(cls, before: Detector, after: Detector, target: Domain) -> Self:
        """Networks that do not stream are about ten times slower, and get a smaller sample."""
        count, rate = _WINDOWED_EXCERPTS if after.context_frames else _STREAMING_EXCERPTS, after.timing.sample_rate
        count = _PRETRAINED_EXCERPTS if after.pretrained else count
        length = min(_EXCERPT_SECONDS, _MOST_EXCERPT_SAMPLES / rate)
        sample = list(excerpts(target, count=count, seconds=length, sample_rate=rate))
        pairs = zip(sample, _decided(before, sample), _decided(after, sample), strict=True)
        found = [Example(excerpt, np.stack([was, now]), scores) for excerpt, (_, was), (scores, now) in pairs]
        events = np.sum([[[len(runs(column)) for column in side.T] for side in each.active] for each in found], 0)
        seconds = sum(excerpt.seconds for excerpt in sample)
        shares = np.concatenate([each.active for each in found], 1).mean(1)
        each, frames = max(1, _EXAMPLES // len(after.classes)), after.timing.frames_in(length / 3)
        examples = [for_class(found, column, after.timing, frames, each) for column in range(len(after.classes))]
        return cls(seconds, events * 3600 / seconds, shares, most_changed(found), examples)


def _decided(detector: Detector, sample: Sequence[Excerpt]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Scores and decisions. Each excerpt is a recording of its own, so that no join sounds like an event."""
    longest, results = max(len(excerpt.samples) for excerpt in sample), []
    decide = tf.function(detector.whole_clip, [tf.TensorSpec((None, longest))], autograph=False)
    for first in range(0, len(sample), _GROUP):
        group = [excerpt.samples for excerpt in sample[first : first + _GROUP]]
        outputs = decide(np.stack([np.pad(each, (0, longest - len(each))) for each in group]))
        for samples, scores, active in zip(group, outputs["scores"].numpy(), outputs["active"].numpy(), strict=True):
            frames = detector.timing.frames(len(samples))
            results.append((scores[:frames], active[:frames] > 0.5))
    return results
