"""``adapt``: a detector and unlabelled target audio to a detector for that target."""

from pathlib import Path

from sedadapt.adaptation.methods import Methods, chain_of
from sedadapt.adaptation.problem import Problem
from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.models.detector import Detector
from sedadapt.models.store import save_detector
from sedadapt.progress import Progress, no_progress
from sedadapt.training.loop import Job
from sedadapt.training.tape import labelled_tape, unlabelled_tape
from sedadapt.workflows.jobs import detector_of, resumable
from sedadapt.workflows.resolve import Data, source_and_validation, unlabelled

MOST_TARGET_SECONDS = 2 * 3600


def adapt(
    model: str | Path | Detector,
    *,
    source: Data,
    target: Data,
    out: str | Path | None = None,
    validation: Data | None = None,
    method: Methods = "auto",
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Detector:
    """Adapt a detector to target audio, whose labels, if it has any, are not read.

    Args:
        model: A model folder or a detector. It is not changed.
        source: The labelled audio that it was trained on.
        target: Audio from the new device or site. Past two hours, excerpts from all of it are used.
        out: The model folder to make. With it, the same call resumes after an interruption.
        validation: Labelled source audio that it was not trained on. By default, what ``train`` set aside.
        method: ``auto``, another name, a method object, or several in a list or joined by ``+``.
        steps: Updates in all, in place of the method's own number.
        seed: The same seed gives the same detector on the same machine.
        progress: Told of each recording and step.

    Returns:
        The adapted detector. Its ``history["adaptation"]`` says which stage was kept, and why.
    """
    job, chain = Job(seed=seed, task="Adapting", progress=progress), chain_of(method, steps=steps)
    detector = detector_of(model)
    domains = source_and_validation(source, validation, seed=detector.history.get("seed", seed))
    audio = unlabelled(target)
    with resumable(out, job, detector, *domains, audio, chain) as (folder, job):
        adapted = chain(detector, problem_of(detector, *domains, audio, progress=progress), job)
        if folder:
            save_detector(adapted, folder)
    return adapted


def problem_of(
    detector: Detector,
    source: LabelledDomain,
    validation: LabelledDomain,
    target: Domain,
    *,
    progress: Progress = no_progress,
) -> Problem:
    """Read all of the audio, so that a bad file is met before any training."""
    return Problem(
        labelled_tape(source, detector, progress=progress),
        labelled_tape(validation, detector, progress=progress),
        unlabelled_tape(target, detector, most_seconds=MOST_TARGET_SECONDS, progress=progress),
    )
