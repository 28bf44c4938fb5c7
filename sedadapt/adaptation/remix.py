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
    varied,
    with_edges,
)
from sedadapt.training.loop import Arrays, Batches, Job, fit_rounds
from sedadapt.training.supervised import BATCH_EXAMPLES, Supervised, lagged
from sedadapt.training.tape import Tape

TARGET_EXAMPLES = BATCH_EXAMPLES - 3
"""Of each batch. The rest keep the source, and steady noise, from being forgotten."""


def heard(tape: Tape, rng: Generator, examples: int, frames: int) -> Batch:
    """Target audio, varied a little."""
    batch = recoloured(cut(tape, rng, examples, frames, stretch=1.15), rng, shift_bands=1, depth_db=3)
    return batch.scaled(decibels(rng, -2, 2, examples))


def remixed(problem: Problem, rng: Generator, examples: int, frames: int) -> Batch:
    events = problem.channel.events(problem.source_events, rng, examples, frames)
    return mixed(events, heard(problem.background, rng, examples, frames), rng)


def with_source(batch: Batch, problem: Problem, detector: Detector, rng: Generator) -> Arrays:
    """A whole batch, from its ``TARGET_EXAMPLES``. Labelled target clips, if there are any, take five of them."""
    frames = detector.sequence_frames
    if problem.labelled_target is not None:
        others = rng.permutation(TARGET_EXAMPLES)[5:]
        events = problem.channel.events(problem.source_events, rng, 5, frames).only(np.arange(5) < 2)
        batch = stacked(
            Batch(batch.power[others], batch.active[others]),
            mixed(events, heard(problem.labelled_target, rng, 5, frames), rng),
        )
    batch = with_edges(batch.scaled(decibels(rng, -4, 4, len(batch.power))), rng)
    source = varied(problem.source, rng, 2, frames), source_examples(problem.source, detector, rng, 1, eventless=0.6)
    return lagged(stacked(batch, *source), detector)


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
            return with_source(remixed(problem, rng, TARGET_EXAMPLES, adapted.sequence_frames), problem, adapted, rng)

        return retrained(adapted, self.name, lambda _: batch, problem, job, steps=self.steps, rounds=3)
