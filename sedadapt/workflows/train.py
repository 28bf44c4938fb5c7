"""``train``: labelled audio to a detector."""

from collections.abc import Sequence
from pathlib import Path

import keras

from sedadapt.data.domain import LabelledDomain
from sedadapt.errors import InputError
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.models.architectures import Architecture
from sedadapt.models.detector import Detector
from sedadapt.models.store import save_detector
from sedadapt.progress import Progress, no_progress
from sedadapt.training.callbacks import Callback
from sedadapt.training.distribution import Strategy, distributed
from sedadapt.training.features import labelled_features
from sedadapt.training.loop import Job, require_steps
from sedadapt.training.resuming import resumable
from sedadapt.training.supervised import fit_source
from sedadapt.training.tailoring import Choice
from sedadapt.workflows.inputs import Data
from sedadapt.workflows.source_split import split_source

MAX_CLASSES = 1000


def train(
    data: Data,
    *,
    out: str | Path | None = None,
    validation: Data | None = None,
    arch: str | Choice | Architecture = "auto",
    steps: int | None = None,
    label_options: LabelOptions = USUAL,
    seed: int = 0,
    strategy: Strategy | None = None,
    callbacks: Sequence[Callback] = (),
    log_dir: str | Path | None = None,
    progress: Progress = no_progress,
) -> Detector:
    """Train a detector on labelled audio.

    Args:
        data: The labelled source audio.
        out: The model folder to make. With it, the same call resumes after an interruption.
        validation: Labelled source audio that chooses the round, the smoothing and the thresholds. By default, about
            a fifth of ``data`` is set aside.
        arch: ``auto``, ``compact``, ``acrnn`` or ``voice``. The first two get a front end that suits ``data``, and a
            :class:`Choice` fixes part of that. An :class:`Architecture` is used as it is.
        steps: Updates, each on 16 examples, in place of the default number.
        label_options: How to read the labels, and what they cover.
        seed: The same seed gives the same detector on the same machine.
        strategy: Shares the work among devices or machines; see :func:`find_strategy`. Only the chief writes.
        callbacks: Keras callbacks. To them, each stage is one training and each of its rounds an epoch.
        log_dir: A folder for TensorBoard's logs, with a run for each stage.
        progress: Told of each recording and step.
    """
    require_steps(steps)
    job = Job(seed=seed, progress=progress, strategy=strategy, callbacks=callbacks, log_dir=log_dir)
    source, held_out, record = split_source(data, validation, seed=seed, options=label_options)
    detector = untrained(source, arch, seed=seed)
    with resumable(out, job, detector, source, held_out, steps) as (folder, job):
        features = [labelled_features(domain, detector, progress=progress) for domain in (source, held_out)]
        detector = distributed(fit_source, strategy)(detector, *features, job, steps=steps).noting(split=record)
        if folder:
            save_detector(detector, folder)
    return detector


def untrained(source: LabelledDomain, arch: str | Choice | Architecture, *, seed: int) -> Detector:
    """A new detector for a domain's classes."""
    if not 1 <= len(source.classes) <= MAX_CLASSES:
        raise InputError(f"{source.name}: expected events of 1 to {MAX_CLASSES} classes, got {len(source.classes)}")
    if not isinstance(arch, Architecture):
        arch = (Choice(arch) if isinstance(arch, str) else arch).made_for(source)
    keras.utils.set_random_seed(seed)
    return Detector.build(arch, source.classes)
