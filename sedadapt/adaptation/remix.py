"""Remixing: source events, through the target's channel, over the target's own background."""

from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from sedadapt.adaptation.problem import Problem
from sedadapt.models.detector import Detector
from sedadapt.training.augment import (
    MILD,
    ROUGH,
    Batch,
    Variation,
    falling_quiet,
    mixed,
    source_examples,
    stacked,
    varied,
    with_edges,
)
from sedadapt.training.features import Features
from sedadapt.training.loop import Arrays, Job, fit_rounds
from sedadapt.training.supervised import BATCH_EXAMPLES, Supervised, lagged

SOURCE_EXAMPLES = 3
"""Of each batch, at least. They keep the source, and steady noise, from being forgotten."""

LULL_SHARE = 0.2
"""The share of remixed examples that soon have only the target's audio."""

LABELLED_EXAMPLES = 5
"""Labelled target clips, where there are any, add so many to each batch."""


def remixed(
    problem: Problem, behind: Features, rng: Generator, examples: int, frames: int, by: Variation = ROUGH
) -> Batch:
    """Source events over target audio."""
    events = problem.channel.events(problem.source_events, rng, examples, frames, by)
    events = falling_quiet(events, rng, rng.random(examples) < LULL_SHARE)
    return mixed(events, varied(behind, rng, examples, frames, MILD, on_events=0), rng)


def filled(batch: Batch, problem: Problem, detector: Detector, rng: Generator) -> Arrays:
    """Examples of the target, made up to a whole batch with the source's and any labelled target clips."""
    parts = [with_edges(batch, rng), source_examples(problem.source, detector, rng, BATCH_EXAMPLES - len(batch.power))]
    if problem.labelled_target is not None:
        parts.append(varied(problem.labelled_target, rng, LABELLED_EXAMPLES, detector.sequence_frames, MILD))
    return lagged(stacked(*parts), detector)


def is_remixed(detector: Detector) -> bool:
    """Whether a detector has learnt from remixed audio, so that later stages should go on with it."""
    return bool(detector.history.get("remixed"))


@dataclass(frozen=True, kw_only=True)
class Remix:
    """Fine-tunes on remixed audio, whose labels are the source's, and sets thresholds for the target.

    Attributes:
        steps: Updates.
        rate_share: The peak learning rate, as a share of that in source training.
    """

    name: ClassVar[str] = "remix"

    steps: int = 300
    rate_share: float = 0.6

    def __call__(self, detector: Detector, problem: Problem, job: Job) -> Detector:
        adapted, examples = detector.copy(), BATCH_EXAMPLES - SOURCE_EXAMPLES

        def batch(rng: Generator) -> Arrays:
            return filled(
                remixed(problem, problem.background, rng, examples, adapted.sequence_frames), problem, adapted, rng
            )

        trainer = Supervised(adapted, learning_rate=self.rate_share * adapted.learning_rate, steps=self.steps)
        curve = fit_rounds(trainer, lambda _: batch, job, steps=self.steps, rounds=3)
        return problem.probe.calibrated(adapted.with_curve(self.name, curve).noting(remixed=True))
