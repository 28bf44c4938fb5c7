"""Labels of any kind as yes or no answers: is a class somewhere in a stretch of frames?"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from sedadapt.training.features import TAGGED, LabelledFeatures
from sedadapt.training.scoring import on_and_off, runs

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
    def of(cls, features: LabelledFeatures, column: int) -> Self:
        """Each event or tag is a yes, and what is known to lie between them is no."""
        longest, collar = map(features.timing.frames_in, (LONGEST_NO_SECONDS, COLLAR_SECONDS))
        found = []
        for first, end in pairwise(features.edges):
            on, off = on_and_off(active := features.active[first:end, column])
            on |= active == TAGGED
            found += [(first + start, first + stop, 1) for start, stop in runs(on)]
            for start, stop in runs(off):
                margin = min(collar, (stop - start) // 3)
                start, stop = start + margin * on[:start][-1:].any(), stop - margin * on[stop:][:1].any()
                cuts = first + np.linspace(start, stop, 1 - (start - stop) // longest, dtype=int)
                found += [(*span, 0) for span in pairwise(cuts)]
        table = np.array(found, int).reshape(-1, 3)
        return cls(table[:, :2], table[:, 2] > 0)

    def peaks(self, scores: np.ndarray, parts: int = 1) -> np.ndarray:
        """``[answers, parts]``: the frame that scores highest in each of so many parts of each stretch."""
        frames = np.empty((len(self.spans), parts), int)
        for row, span in zip(frames, self.spans, strict=True):
            cuts = np.linspace(*span, parts + 1, dtype=int)
            row[:] = [start + scores[start : max(stop, start + 1)].argmax() for start, stop in pairwise(cuts)]
        return frames
