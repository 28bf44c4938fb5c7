"""``train``: labelled audio to a detector."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import keras

from sedadapt.data.domain import LabelledDomain
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.models.architectures import YAMNET, Architecture, architecture
from sedadapt.models.backbone import Backbone
from sedadapt.models.detector import Detector
from sedadapt.models.store import save_detector
from sedadapt.progress import Progress, no_progress
from sedadapt.training.callbacks import Callback
from sedadapt.training.choosing import chosen_architecture
from sedadapt.training.distribution import Strategy, distributed
from sedadapt.training.features import labelled_features
from sedadapt.training.loop import Job, require_steps
from sedadapt.training.resuming import resumable
from sedadapt.training.supervised import fit_source
from sedadapt.training.tailoring import Choice
from sedadapt.workflows.inputs import Data
from sedadapt.workflows.source_split import is_clips, require_classes, split_source

log = logging.getLogger(__name__)


Arch: TypeAlias = str | Choice | Architecture | Backbone


def train(
    data: Data | None = None,
    *,
    out: str | Path | None = None,
    validation: Data | None = None,
    arch: Arch = "auto",
    audioset: Sequence[str] = (),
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
        arch: ``compact``, ``yamnet``, ``acrnn``, ``voice``, or ``auto`` for one of the first two. ``compact`` gets a
            front end that suits ``data``, and a :class:`Choice` fixes part of that. An :class:`Architecture` or a
            :class:`Backbone` is used as it is.
        audioset: AudioSet classes to detect with no clips, such as ``Dog``, alone or beside the source's.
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
    source, held_out, record = split_source(data, validation, seed=seed, options=label_options, named=bool(audioset))
    detector = untrained(
        source,
        arch,
        seed=seed,
        audioset=audioset,
        clips=is_clips(data, label_options),
        stepwise=stepwise_options(job),
        progress=progress,
    )
    with resumable(out, job, detector, source, held_out, steps, audioset) as (folder, job):
        features = [labelled_features(domain, detector, progress=progress) for domain in (source, held_out)]
        detector = distributed(fit_source, strategy)(detector, *features, job, steps=steps).noting(split=record)
        if folder:
            save_detector(detector, folder)
    return detector


def untrained(
    source: LabelledDomain,
    arch: Arch,
    *,
    seed: int,
    audioset: Sequence[str] = (),
    clips: bool = False,
    stepwise: str = "",
    progress: Progress = no_progress,
) -> Detector:
    """A new detector for a domain's classes and any named ones. The options are :func:`chosen_architecture`'s."""
    audioset = [audioset] if isinstance(audioset, str) else audioset
    spelt = {name.casefold(): name for name in (*reversed(audioset), *source.classes)}
    named = {spelt[name.casefold()]: [name] for name in audioset}
    classes = list(dict.fromkeys([*source.classes, *named]))
    require_classes(source.name, len(classes))
    if isinstance(arch, str | Choice):
        choice = Choice(arch) if isinstance(arch, str) else arch
        choice = replace(choice, arch=YAMNET) if named and choice.arch == "auto" else choice
        arch = chosen_architecture(choice, source, clips=clips, stepwise=stepwise, progress=progress)
    keras.utils.set_random_seed(seed)
    detector = Detector.build(architecture(arch), classes)
    for name in audioset:
        detector.backbone.column(name)
    if stepwise and detector.pretrained:
        log.warning("%s's classifier is solved in one step, which callbacks and logs do not see", detector.architecture)
    return detector.noting(named=named) if named else detector


def stepwise_options(job: Job) -> str:
    """Those that only training step by step can honour."""
    return "a callback" if job.callbacks else "--log-dir" if job.log_dir is not None else ""
