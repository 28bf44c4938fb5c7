"""Labels of any kind as yes or no answers: is a class somewhere in a stretch of frames?"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from sedadapt.events import equal_parts, runs
from sedadapt.training.features import TAGGED, LabelledFeatures
from sedadapt.training.scoring import THRESHOLDS, by_class, on_and_off

LONGEST_NO_SECONDS = 6.5
"""Where a class is absent for longer than a question can be, that is several answers."""

COLLAR_SECONDS = 0.5
"""A detection that outlasts its event by this much is no false alarm."""


@dataclass(frozen=True, eq=False)
class Stretches:
    """The answers about one class: ``spans`` is ``[answers, 2]``, in frames, and ``heard`` is true for a yes."""

    spans: np.ndarray
    heard: np.ndarray

    @classmethod
    def of(cls, features: LabelledFeatures, column: int, *, longest_no_seconds: float = LONGEST_NO_SECONDS) -> Self:
        """Each event or tag is a yes, and what is known to lie between them is no."""
        longest, collar = map(features.timing.frames_in, (longest_no_seconds, COLLAR_SECONDS))
        found = []
        for first, end in pairwise(features.edges):
            on, off = on_and_off(active := features.active[first:end, column])
            on |= active == TAGGED
            found += [(first + start, first + stop, 1) for start, stop in runs(on)]
            for start, stop in runs(off):
                margin = min(collar, (stop - start) // 3)
                start, stop = start + margin * on[:start][-1:].any(), stop - margin * on[stop:][:1].any()
                found += [(*span, 0) for span in equal_parts(first + start, first + stop, longest)]
        table = np.array(found, int).reshape(-1, 3)
        return cls(table[:, :2], table[:, 2] > 0)

    def peaks(self, scores: np.ndarray, parts: int = 1) -> np.ndarray:
        """``[answers, parts]``: the frame that scores highest in each of so many parts of each stretch."""
        frames = np.empty((len(self.spans), parts), int)
        for row, span in zip(frames, self.spans, strict=True):
            cuts = np.linspace(span[0], span[1], parts + 1, dtype=int)
            row[:] = [start + scores[start : max(stop, start + 1)].argmax() for start, stop in pairwise(cuts)]
        return frames

    def highest(self, scores: np.ndarray) -> np.ndarray:
        """The highest score in each stretch."""
        return np.array([scores[start:stop].max() for start, stop in self.spans], scores.dtype)


def only_tagged(features: LabelledFeatures) -> np.ndarray:
    """For each class, whether it has tags and no timed events."""
    return (features.active == TAGGED).any(0) & ~(features.active > 0.5).any(0)


def clip_f1(scores: np.ndarray, features: LabelledFeatures, thresholds: np.ndarray = THRESHOLDS) -> np.ndarray:
    """F1 by clips, ``[thresholds, classes]``. It is 0 for a class with timed events, as other F1s are for one without.

    Audio that lacks a class is counted in clips as long as its longest tag.
    """
    bars = by_class(thresholds, scores.shape[1])
    f1 = np.zeros(bars.shape)
    for column in np.flatnonzero(only_tagged(features)).tolist():
        tags = Stretches.of(features, column)
        longest = features.timing.seconds(np.diff(tags.spans[tags.heard]).max())
        clips = Stretches.of(features, column, longest_no_seconds=longest)
        found = clips.highest(scores[:, column]) > bars[:, column, None]
        f1[:, column] = 2 * (found & clips.heard).sum(1) / (found.sum(1) + clips.heard.sum())
    return f1
