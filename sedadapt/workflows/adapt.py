"""``adapt``: a detector and unlabelled target audio to a detector for that target."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median_low

from sedadapt.adaptation.methods import Methods, chain_of, require_fit
from sedadapt.adaptation.problem import Problem
from sedadapt.audio import bandwidth_hz
from sedadapt.data.class_map import ClassMap
from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.data.sampling import excerpts
from sedadapt.errors import InputError
from sedadapt.events import Mark
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.learning.target_labels import adapted_with_labels
from sedadapt.models.classes import with_classes
from sedadapt.models.detector import Detector
from sedadapt.models.store import save_detector
from sedadapt.progress import Progress, no_progress
from sedadapt.training.callbacks import Callback
from sedadapt.training.distribution import Strategy, distributed
from sedadapt.training.features import labelled_features, unlabelled_features
from sedadapt.training.loop import Job
from sedadapt.training.resuming import resumable
from sedadapt.workflows.inputs import Data, detector_of, labelled, unlabelled
from sedadapt.workflows.source_split import split_source

log = logging.getLogger(__name__)

MOST_TARGET_SECONDS = 2 * 3600


def adapt(
    model: str | Path | Detector,
    *,
    source: Data | None = None,
    target: Data,
    out: str | Path | None = None,
    validation: Data | None = None,
    target_labels: Data | None = None,
    rename: Mapping[str, str] | None = None,
    ignore: Collection[str] = (),
    method: Methods = "auto",
    steps: int | None = None,
    label_options: LabelOptions = USUAL,
    target_checked: str | None = None,
    seed: int = 0,
    strategy: Strategy | None = None,
    callbacks: Sequence[Callback] = (),
    log_dir: str | Path | None = None,
    progress: Progress = no_progress,
) -> Detector:
    """Adapt a detector to target audio, whose labels, if it has any, are not read.

    Args:
        model: A model folder or a detector. It is not changed.
        source: The labelled audio that it was trained on, unless its classes are all named AudioSet classes.
        target: Audio from the new device or site. Past two hours, excerpts from all of it are used.
        out: The model folder to make. With it, the same call resumes after an interruption.
        validation: Labelled source audio that it was not trained on. By default, what ``train`` validated on.
        target_labels: A few labelled target clips, such as :func:`review` writes. A class that only they have is added.
            Some are held out, to choose the stage and thresholds; ``history["answers"]`` says what those changed.
        rename: New class names by old, for the detector and all labels. Classes that get one name are merged.
        ignore: Classes to drop, by their old names. Their sounds count as background.
        method: ``auto``, another name, a method object, or several in a list or joined by ``+``.
        steps: Updates in all, in place of the method's own number.
        label_options: How to read the labels, and what they cover.
        target_checked: What ``target_labels`` cover, as ``label_options.checked`` says of the source.
        seed: The same seed gives the same detector on the same machine.
        strategy: Shares the work among devices or machines; see :func:`find_strategy`. Only the chief writes.
        callbacks: Keras callbacks. To them, each stage is one training and each of its rounds an epoch.
        log_dir: A folder for TensorBoard's logs, with a run for each stage.
        progress: Told of each recording and step.

    Returns:
        The adapted detector. Its ``history["adaptation"]`` says which stage was kept, and why.
    """
    job = Job(seed=seed, task="Adapting", progress=progress, strategy=strategy, callbacks=callbacks, log_dir=log_dir)
    chain = chain_of(method, steps=steps)
    require_fit(chain, target_labels=target_labels is not None)
    detector = detector_of(model)
    options = label_options if target_labels is None else label_options.for_several()
    named = detector.history.get("named", {})
    alone = named.keys() >= set(detector.classes)
    *domains, record = split_source(
        source, validation, seed=seed, options=options, history=detector.history, named=alone
    )
    audio, class_map = unlabelled(target), ClassMap(rename or {}, ignore)
    if target_labels is not None:
        domains.append(labelled(target_labels, replace(options, checked=target_checked)))
    class_map.check([*detector.classes, *(name for domain in domains for name in domain.classes)])
    domains = [class_map.applied(domain) for domain in domains]
    origins: dict[str, list[str]] = {}
    for old in filter(class_map, detector.classes):
        origins.setdefault(str(class_map(old)), []).append(old)
    if added := sorted({name for clips in domains[2:] for name in clips.classes} - set(origins)):
        log.warning("%s: adding classes that the source lacks (or see --rename): %s", domains[2].name, ", ".join(added))
        origins |= {name: [] for name in added}
        chain = replace(chain, guarded=False)  # The guard cannot see a class that has no source events.
    if not origins:
        raise InputError("every class is ignored")
    detector = with_classes(detector, origins)
    if named:
        merged = {new: [name for old in olds for name in named.get(old, [])] for new, olds in origins.items()}
        detector = detector.noting(named={new: names for new, names in merged.items() if names})
    with resumable(out, job, detector, *domains, audio, chain) as (folder, job):
        problem = problem_of(detector, audio, *domains, progress=progress)
        adapted = distributed(partial(adapted_with_labels, chain), strategy)(detector, problem, job)
        adapted = with_bandwidth(adapted, audio).noting(split=record)
        if folder:
            save_detector(adapted, folder)
    return adapted


def with_bandwidth(adapted: Detector, target: Domain) -> Detector:
    """Note how high the target's sound reaches, so that more audio like it is not warned of."""
    if adapted.history["adaptation"]["kept"] == "unadapted":
        return adapted
    rate, stored = adapted.timing.sample_rate, {each.name: each.sample_rate for each in target.recordings}
    sample = excerpts(target, count=9, seconds=2, sample_rate=rate)
    return adapted.noting(adapted_hz=median_low(bandwidth_hz(e.samples, stored[e.name], rate) for e in sample))


def problem_of(
    detector: Detector,
    target: Domain,
    source: LabelledDomain,
    validation: LabelledDomain,
    clips: LabelledDomain | None = None,
    *,
    progress: Progress = no_progress,
) -> Problem:
    """Read all of the audio, so that a bad file is met before any training."""
    return Problem(
        labelled_features(source, detector, progress=progress),
        labelled_features(validation, detector, progress=progress),
        unlabelled_features(target, detector, most_seconds=MOST_TARGET_SECONDS, progress=progress),
        None if clips is None else labelled_features(_only_its_classes(clips, detector), detector, progress=progress),
    )


def _only_its_classes(clips: LabelledDomain, detector: Detector) -> LabelledDomain:
    """A class that clips never mention is unknown in them, unless they mention none and so are examples of none."""
    if not clips.classes or not (unmentioned := [name for name in detector.classes if name not in clips.classes]):
        return clips
    log.warning("%s: says nothing of %s, which is taken as unknown there", clips.name, ", ".join(unmentioned))
    unknown = [Mark(label=name) for name in unmentioned]
    return replace(clips, marks={name: [*clips.marks.get(name, []), *unknown] for name in clips.labels})
