"""``learn``: a person's answers to a better detector, in the folder that ``run`` wrote.

TensorFlow takes seconds to load, so it is imported after all that can be refused without it.
"""

import logging
import os
import shlex
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sedadapt.audio import chosen_channel, using_channel
from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.data.split_record import SplitRecord
from sedadapt.data.tfds import is_tfds
from sedadapt.errors import InputError
from sedadapt.formats.model_folder import require_model_folder
from sedadapt.formats.names import listing
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.outputs import work_folder
from sedadapt.progress import Progress, no_progress
from sedadapt.reviewing.feedback import Feedback, load_feedback
from sedadapt.workflows.inputs import Data, labelled, unlabelled
from sedadapt.workflows.run_folder import RECORD_FILE, RunRecord, original_model, place_of, replace_results, run_of
from sedadapt.workflows.source_split import split_source

if TYPE_CHECKING:
    from sedadapt.adaptation.problem import Problem
    from sedadapt.models.detector import Detector

log = logging.getLogger(__name__)

BACKGROUND_SECONDS = 20 * 60
"""Of the target, which gives only the background that the source is rehearsed in."""


@dataclass(frozen=True)
class Learnt:
    """What :func:`learn` did.

    Attributes:
        original: The detector as ``run`` made it.
        detector: With every answer applied. Its ``history["answers"]`` says what they changed, by class.
        folder: The run's, which now holds it.
        earlier: The folder that keeps what it replaced.
    """

    original: "Detector"
    detector: "Detector"
    folder: Path
    earlier: Path

    @property
    def tflite(self) -> Path:
        return self.folder / "detector.tflite"


def learn(
    run: str | Path,
    *,
    source: Data | None = None,
    target: Data | None = None,
    label_options: LabelOptions = USUAL,
    progress: Progress = no_progress,
) -> Learnt:
    """Apply all of a run's answers so far to its original detector, and replace its model, exports and report.

    Args:
        run: A folder that :func:`run` wrote, with answers from :func:`review`. What is replaced is kept in it.
        source, target: The run's, if it does not say where they are now. It then remembers them.
        label_options: How to read the source's labels, if not as the run did.
        progress: Told of each recording and step.
    """
    if not (model := original_model(folder := run_of(run))).is_dir():
        raise InputError(f"{folder}: expected a folder that run wrote, with model/ in it")
    require_model_folder(model)
    record, feedback = RunRecord.read(folder), _feedback(folder)
    source, target = source or record.source, target or record.target
    _require_audio(
        folder, {"source": source, "target": target} if source or not record.audioset else {"target": target}
    )
    record = replace(
        record,
        source=place_of(source) or record.source,
        target=place_of(target) or record.target,
        label_options=record.label_options if label_options == USUAL else label_options,
        channel=chosen_channel() or record.channel,
    )
    from sedadapt.deploy import export_detector
    from sedadapt.models.store import load_detector, save_detector
    from sedadapt.report.page import REPORT_FILE, Report

    with work_folder(folder / "learning") as work, using_channel(record.channel):
        if "answers" in (original := load_detector(model)).history:
            log.warning("%s: has learnt answers already, as the original is gone, so held-out figures flatter", model)
        known, audio = trained_on(original, source, record.label_options) if source else None, unlabelled(target or "")
        problem = rehearsal(original, known, audio, progress=progress)
        detector = with_feedback(original, feedback, problem, seed=record.seed, progress=progress)
        save_detector(detector, (new := work / "new") / "model")
        export_detector(detector, new, progress=progress)
        progress("Reporting", 0, 1)
        heard = known.unlabelled() if known else None
        Report.of(original, detector, heard, audio, out=folder, audio=record.report_audio).write(new / REPORT_FILE)
        progress("Reporting", 1, 1)
        record.write(folder)
        return Learnt(original, detector, folder, replace_results(folder, new))


def trained_on(detector: "Detector", source: Data, options: LabelOptions = USUAL) -> LabelledDomain:
    """The source, without what was set aside from it for validation."""
    history = detector.history if "split" in detector.history else None
    if history and SplitRecord.from_json(history["split"]).validation is not None:
        return labelled(source, options.for_several())
    return split_source(source, seed=detector.history.get("seed", 0), options=options, history=history).training


def rehearsal(
    detector: "Detector", source: LabelledDomain | None, target: Domain, *, progress: Progress = no_progress
) -> "Problem | None":
    """What a network goes on hearing while it learns answers. A pretrained one is not trained, and needs nothing."""
    from sedadapt.adaptation.problem import Problem
    from sedadapt.training.features import labelled_features, unlabelled_features

    if detector.pretrained or source is None:
        return None
    known = labelled_features(source, detector, progress=progress)
    return Problem(
        known, known, unlabelled_features(target, detector, most_seconds=BACKGROUND_SECONDS, progress=progress)
    )


def with_feedback(
    detector: "Detector", feedback: Feedback, problem: "Problem | None", *, seed: int, progress: Progress = no_progress
) -> "Detector":
    """A copy of a detector that has been taught a run's answers."""
    from sedadapt.learning.answers import Answers
    from sedadapt.learning.teaching import taught
    from sedadapt.training.features import labelled_features
    from sedadapt.training.loop import Job

    if strangers := sorted(set((clips := feedback.clips).classes) - set(detector.classes)):
        raise InputError(
            f"{clips.name}: the detector has no class {listing(strangers)}; correct that label in Audacity's clips, "
            "or add the class with adapt --target-labels"
        )
    numbers = {name: number for number, names in enumerate(feedback.groups) for name in names}
    features = labelled_features(clips, detector, progress=progress)
    answers = Answers.of(features, [numbers[each.name] for each in clips.recordings])
    return taught(detector, answers, problem, Job(seed=seed, task="Learning", progress=progress))


def _feedback(run: Path) -> Feedback:
    with using_channel(None):  # Its clips are mono.
        feedback = load_feedback(run)
    if not feedback.clips.recordings:
        lack = 'only "not sure" answers' if feedback.answers else "no answers"
        raise InputError(f"{run}: has {lack} yet; give some with: {shlex.join(['sedadapt', 'review', str(run)])}")
    said = Counter(each.verdict for each in feedback.answers)
    counts = said["yes"], said["no"], said["unsure"], len(feedback.handouts)
    log.info("answers so far: %d yes, %d no, %d not sure; clips labelled in Audacity: %d", *counts)
    return feedback


def _require_audio(run: Path, given: dict[str, Data | None]) -> None:
    if unknown := [name for name, data in given.items() if data is None]:
        why = "it was given in memory" if (run / RECORD_FILE).is_file() else f"it has no {RECORD_FILE}"
        options = " and ".join(f"--{name}" for name in unknown)
        raise InputError(f"{run}: does not say where its audio is, as {why}; give {options}")
    for name, data in given.items():
        if isinstance(data, str | Path) and not is_tfds(data) and not os.path.exists(data):  # noqa: PTH110
            raise InputError(f"{data}: no such file or folder; say where the {name} is now with --{name}")
