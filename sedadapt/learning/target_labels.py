"""Adapting with a few labelled target clips: most are trained on, and the rest choose the stage and the thresholds."""

from dataclasses import replace
from functools import partial

from sedadapt.adaptation.problem import Method, Problem
from sedadapt.learning.answers import Answers, margins_of
from sedadapt.learning.teaching import HeldOut, taught
from sedadapt.models.detector import Detector
from sedadapt.training.loop import Job
from sedadapt.training.scoring import logits_of

HELD_OUT_ONE_IN = 3


def adapted_with_labels(method: Method, detector: Detector, problem: Problem, job: Job) -> Detector:
    """Adapt, and then teach the result the labels that it has not been trained on."""
    if (clips := problem.labelled_target) is None:
        return method(detector, problem, job)
    every, teaching = Answers.of(clips), job.named("Learning")
    held = every.folds(HELD_OUT_ONE_IN, seed=job.seed) == HELD_OUT_ONE_IN - 1
    if detector.pretrained or not held.any():  # Its stage reads the labels only for a class that the source lacks.
        return taught(method(detector, problem, job), every, problem, teaching)
    answers = Answers(clips.where(held), every.parts[held])
    problem = replace(problem, labelled_target=clips.where(~held), preference=partial(_preference, answers))
    adapted = method(detector, problem, job)
    unadapted = adapted.history["adaptation"]["kept"] == "unadapted"
    if unadapted:
        answers, problem = every, replace(problem, labelled_target=None)
    return taught(adapted, answers, problem, teaching)


def _preference(answers: Answers, new: Detector, old: Detector) -> int:
    """1 if ``new`` is nearer to the answers than ``old``, -1 if further, and 0 if that is within a standard error."""
    was, now = (HeldOut.of(each, answers, margins_of(each, logits_of(each, answers.features))) for each in (old, new))
    return ((lead := now.lead_over(was)) > 1) - (lead < -1)
