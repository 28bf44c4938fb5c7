"""``train``: labelled audio to a detector."""

from pathlib import Path

import keras

from sedadapt.data.domain import LabelledDomain
from sedadapt.errors import InputError
from sedadapt.models.architectures import Architecture, architecture
from sedadapt.models.detector import Detector
from sedadapt.models.store import save_detector
from sedadapt.progress import Progress, no_progress
from sedadapt.training.distribution import Strategy, distributed
from sedadapt.training.features import labelled_tape
from sedadapt.training.loop import Job, require_steps
from sedadapt.training.resuming import resumable
from sedadapt.training.supervised import fit_source
from sedadapt.workflows.inputs import Data, source_and_validation

MAX_CLASSES = 1000


def train(
    data: Data,
    *,
    out: str | Path | None = None,
    validation: Data | None = None,
    arch: str | Architecture = "compact",
    steps: int | None = None,
    seed: int = 0,
    strategy: Strategy | None = None,
    progress: Progress = no_progress,
) -> Detector:
    """Train a detector on labelled audio.

    Args:
        data: The labelled source audio.
        out: The model folder to make. With it, the same call resumes after an interruption.
        validation: Labelled source audio that chooses the round, the smoothing and the thresholds. By default, about
            a fifth of ``data`` is set aside.
        arch: ``compact``, ``acrnn``, ``voice``, or what :func:`architecture` or :class:`Architecture` gives.
        steps: Updates, each on 16 examples, in place of the default number.
        seed: The same seed gives the same detector on the same machine.
        strategy: Shares the work among devices or machines; see :func:`find_strategy`. Only the chief writes.
        progress: Told of each recording and step.
    """
    require_steps(steps)
    job = Job(seed=seed, progress=progress, strategy=strategy)
    source, held_out = source_and_validation(data, validation, seed=seed)
    detector = untrained(source, arch, seed=seed)
    with resumable(out, job, detector, source, held_out, steps) as (folder, job):
        tapes = [labelled_tape(domain, detector, progress=progress) for domain in (source, held_out)]
        detector = distributed(fit_source, strategy)(detector, *tapes, job, steps=steps)
        if folder:
            save_detector(detector, folder)
    return detector


def untrained(source: LabelledDomain, arch: str | Architecture, *, seed: int) -> Detector:
    """A new detector for a domain's classes."""
    if not 1 <= len(source.classes) <= MAX_CLASSES:
        raise InputError(f"{source.name}: expected events of 1 to {MAX_CLASSES} classes, got {len(source.classes)}")
    keras.utils.set_random_seed(seed)
    return Detector.build(architecture(arch), source.classes)
