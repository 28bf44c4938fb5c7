"""Teaching answers to a whole network, which rehearses its source meanwhile so that it forgets no class."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from sedadapt.adaptation.problem import Problem
from sedadapt.adaptation.remix import filled, is_remixed, remixed
from sedadapt.learning.answers import Answers, margins_of
from sedadapt.models.detector import Detector
from sedadapt.training.augment import STRONG, Variation, stacked, varied
from sedadapt.training.features import TAGGED, LabelledFeatures
from sedadapt.training.loop import Arrays, Job, fit_rounds
from sedadapt.training.scoring import logits_of
from sedadapt.training.supervised import Supervised

FOLDS = 2
RATE_SHARE = 0.3
"""The peak learning rate, as a share of that in source training."""

STEPS_PER_ANSWER, MOST_STEPS = 1.2, 120
"""For each fold."""

ANSWER_EXAMPLES, REMIXED_EXAMPLES = ((STRONG, 6), (Variation(), 4)), 4
"""Of each batch; the rest is the source. Some answers are not varied, as a false alarm may differ only in pitch."""

DOUBT_LOGITS, DOUBT_FRAMES = 1.0, 5
"""Where nobody answered, a class is unknown around scores that come this near to its threshold."""


@dataclass(frozen=True, eq=False)
class _Lessons(LabelledFeatures):
    """Examples are drawn around the answers, and a no as often as a yes."""

    answered: list[np.ndarray]

    @property
    def event_frames(self) -> list[np.ndarray]:  # type: ignore[override]
        return self.answered


def retrained(
    detector: Detector, answers: Answers, logits: np.ndarray, problem: Problem, job: Job
) -> tuple[Detector, np.ndarray]:
    """A new detector, and logits for each frame of the answers from a network that was not taught that frame.

    A copy is trained without each fold, and the new detector has the mean of their weights (Wortsman et al., "Model
    soups", ICML 2022). ``logits`` are the old detector's.
    """
    folds, held_out, weights = answers.folds(FOLDS, seed=job.seed), logits.copy(), []
    labels, problem = _labels(detector, answers, logits), problem.timed_by(detector)
    steps = min(MOST_STEPS, int(np.ceil(STEPS_PER_ANSWER * sum(len(each.heard) for each in answers.stretches))))
    for fold in range(FOLDS):
        pupil, kept = detector.copy(), folds != fold
        if (lessons := _lessons(answers.features, labels, kept)).answered:
            _train(pupil, lessons, problem, job.named(f"{job.task}, part {fold + 1} of {FOLDS}"), steps)
            held_out[~kept] = logits_of(pupil, answers.features)[~kept]
        weights.append(pupil.model.get_weights())
    pupil.model.set_weights([np.mean(each, 0, dtype=np.float64) for each in zip(*weights, strict=True)])
    return pupil, held_out


def _labels(detector: Detector, answers: Answers, logits: np.ndarray) -> np.ndarray:
    """The answers, with the detector's own opinion where they are silent. A yes confirms what it detected there."""
    margins, active = margins_of(detector, logits), answers.features.active
    doubtful = maximum_filter1d(margins > -DOUBT_LOGITS, DOUBT_FRAMES, 0)
    labels = np.where(np.isnan(active), np.where(doubtful, np.nan, expit(logits)), active)
    for own, column, stretches in zip(margins.T, labels.T, answers.stretches, strict=True):
        for start, stop in stretches.spans[column[stretches.spans[:, 0]] == TAGGED]:
            column[start:stop] = np.where(own[start:stop] >= min(0, own[start:stop].max() - DOUBT_LOGITS), 1, np.nan)
    return labels


def _lessons(features: LabelledFeatures, labels: np.ndarray, kept: np.ndarray) -> _Lessons:
    active, taught = features.active[kept], features.labelled(labels).where(kept)
    answered = [np.flatnonzero(each) for said in (np.abs(active) > 0.5, active == 0) for each in said.T if each.any()]
    return _Lessons(taught.power, taught.edges, taught.timing, taught.active, answered)


def _train(pupil: Detector, lessons: _Lessons, problem: Problem, job: Job, steps: int) -> None:
    frames = pupil.sequence_frames

    def batch(rng: Generator) -> Arrays:
        examples = stacked(*(varied(lessons, rng, count, frames, by, on_events=0.8) for by, count in ANSWER_EXAMPLES))
        if is_remixed(pupil):
            examples = stacked(examples, remixed(problem, problem.background, rng, REMIXED_EXAMPLES, frames))
        return filled(examples, problem, pupil, rng)

    trainer = Supervised(pupil, learning_rate=RATE_SHARE * pupil.learning_rate, steps=steps)
    fit_rounds(trainer, lambda _: batch, job, steps=steps, rounds=1)
