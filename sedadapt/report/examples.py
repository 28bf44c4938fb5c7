"""Which parts of the target the report lets one hear."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sedadapt.data.sampling import Excerpt
from sedadapt.events import Timing, runs

_Place = tuple[int, int]
"""The number of an example, and a frame in it."""


@dataclass(frozen=True, eq=False)
class Example:
    """An excerpt and what is detected in it.

    Attributes:
        active: Which classes are on before and after adaptation, bool ``[2, frames, classes]``.
        scores: After adaptation, ``[frames, classes]``.
    """

    excerpt: Excerpt
    active: np.ndarray
    scores: np.ndarray

    def part(self, first: int, end: int, timing: Timing) -> Self:
        """From one frame up to another."""
        samples = self.excerpt.samples[first * timing.frame_samples : end * timing.frame_samples].copy()
        excerpt = replace(
            self.excerpt, start_seconds=self.excerpt.start_seconds + timing.seconds(first), samples=samples
        )
        return replace(self, excerpt=excerpt, active=self.active[:, first:end], scores=self.scores[first:end])


def most_changed(found: Sequence[Example]) -> Example:
    """If nothing changed, the one in which most is detected."""
    return max(found, key=lambda each: (np.count_nonzero(each.active[0] != each.active[1]), each.active.sum()))


def for_class(found: Sequence[Example], column: int, timing: Timing, frames: int, most: int) -> dict[str, Example]:
    """From one to ``most`` different excerpts of so many ``frames``, by why they were chosen."""
    chosen: dict[str, Example] = {}
    shown: list[tuple[int, range]] = []
    for why, (number, frame) in _telling_places(found, column):
        if len(chosen) < most and not any(number == other and frame in span for other, span in shown):
            first = max(0, min(frame - frames // 2, len(found[number].scores) - frames))
            chosen[why] = found[number].part(first, first + frames, timing)
            shown.append((number, range(first, first + frames)))
    return chosen


def _telling_places(found: Sequence[Example], column: int) -> Iterator[tuple[str, _Place]]:
    detections, changes = [], []
    for number, each in enumerate(found):
        (before, after), scores = each.active[..., column], each.scores[:, column]
        detections += [(scores[a:b].max(), (number, (a + b) // 2)) for a, b in runs(after)]
        changes += [(b - a, (number, (a + b) // 2)) for a, b in runs(before != after)]
    if detections:
        yield "The surest detection", max(detections)[1]
        yield "The least sure detection", min(detections)[1]
    else:
        number = int(np.argmax([each.scores[:, column].max() for each in found]))
        yield "Never detected; this came closest", (number, int(found[number].scores[:, column].argmax()))
    if changes:
        yield "The longest change", max(changes)[1]
