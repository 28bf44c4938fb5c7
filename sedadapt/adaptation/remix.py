"""Remixing: source events, through the target's channel, over the target's own background."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from sedadapt.adaptation.problem import Problem
from sedadapt.models.detector import Detector
from sedadapt.training.augment import (
    Batch,
    cut,
    decibels,
    mixed,
    recoloured,
    source_examples,
    stacked,
    with_edges,
)
from sedadapt.training.features import Tape
from sedadapt.training.loop import Arrays, Batches, Job, fit_rounds
from sedadapt.training.supervised import BATCH_EXAMPLES, Supervised, lagged

SOURCE_EXAMPLES = 3
"""Of each batch. They keep the source, and steady noise, from being forgotten."""

TARGET_EXAMPLES = BATCH_EXAMPLES - SOURCE_EXAMPLES


@dataclass(frozen=True)
class Examples:
    """Makes a detector's training examples from a problem's audio, varied with a ``strength`` from 0 to 1."""

    problem: Problem
    detector: Detector
    rng: Generator
    strength: float = 1

    def heard(self, tape: Tape, examples: int) -> Batch:
        """Target audio, varied a little."""
        rng, strength = self.rng, self.strength
        batch = cut(tape, rng, examples, self.detector.sequence_frames, stretch=1.1 + 0.05 * strength)
        batch = recoloured(batch, rng, shift_bands=strength, depth_db=1.5 + 1.5 * strength)
        return self._levelled(batch, 1 + strength)

    def events(self, examples: int) -> Batch:
        """Source events, through the target's channel."""
        problem, frames = self.problem, self.detector.sequence_frames
        return problem.channel.events(problem.source_events, self.rng, examples, frames, strength=self.strength)

    def remixed(self, examples: int) -> Batch:
        return mixed(self.events(examples), self.heard(self.problem.background, examples), self.rng)

    def with_source(self, batch: Batch) -> Arrays:
        """A whole batch, from its ``TARGET_EXAMPLES``. Labelled target clips, if there are any, take five of them."""
        if (clips := self.problem.labelled_target) is not None:
            others = self.rng.permutation(TARGET_EXAMPLES)[5:]
            labelled = mixed(self.events(5).only(np.arange(5) < 2), self.heard(clips, 5), self.rng)
            batch = stacked(Batch(batch.power[others], batch.active[others]), labelled)
        batch = with_edges(self._levelled(batch, 1 + 3 * self.strength), self.rng)
        source = source_examples(self.problem.source, self.detector, self.rng, SOURCE_EXAMPLES, rough=1)
        return lagged(stacked(batch, source), self.detector)

    def _levelled(self, batch: Batch, within_db: float) -> Batch:
        return batch.scaled(decibels(self.rng, -within_db, within_db, len(batch.power)))


def retrained(
    detector: Detector,
    name: str,
    batches: Callable[[int], Batches],
    problem: Problem,
    job: Job,
    *,
    steps: int,
    rounds: int,
) -> Detector:
    """Train a detector further, in place, and set its thresholds for the target."""
    trainer = Supervised(detector, learning_rate=0.6 * detector.learning_rate, steps=steps)
    curve = fit_rounds(trainer, batches, job, steps=steps, rounds=rounds)
    return problem.probe.calibrated(detector.with_curve(name, curve))


@dataclass(frozen=True, kw_only=True)
class Remix:
    """Fine-tunes on remixed audio, whose labels are the source's."""

    name: ClassVar[str] = "remix"
    remix: ClassVar[bool] = True  # Its audio is mixed just like the probe, so the guard handicaps it.

    steps: int = 300

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted = detector.copy()

        def batch(rng: Generator) -> Arrays:
            make = Examples(problem, adapted, rng)
            return make.with_source(make.remixed(TARGET_EXAMPLES))

        return retrained(adapted, self.name, lambda _: batch, problem, job, steps=self.steps, rounds=3)
