"""``learn``: a person's answers to a better detector, in the folder that ``run`` wrote."""

import logging
import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sedadapt.audio import chosen_channel, using_channel
from sedadapt.data.tfds import is_tfds
from sedadapt.errors import InputError
from sedadapt.formats.model_folder import require_model_folder
from sedadapt.formats.names import listing
from sedadapt.outputs import work_folder
from sedadapt.progress import Progress, no_progress
from sedadapt.reviewing.feedback import Feedback, load_feedback
from sedadapt.workflows.inputs import Data, unlabelled
from sedadapt.workflows.run_folder import RECORD_FILE, RunRecord, original_model, place_of, replace_results, run_of

if TYPE_CHECKING:
    from sedadapt.models.detector import Detector

log = logging.getLogger(__name__)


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
    run: str | Path, *, source: Data | None = None, target: Data | None = None, progress: Progress = no_progress
) -> Learnt:
    """Apply all of a run's answers so far to its original detector, and replace its model, exports and report.

    Args:
        run: A folder that :func:`run` wrote, with answers from :func:`review`. What is replaced is kept in it.
        source, target: For the report, if the run does not say where they are now. It then remembers them.
        progress: Told of each recording and stage.
    """
    folder = run_of(run)
    if not (model := original_model(folder)).is_dir():
        raise InputError(f"{folder}: expected a folder that run wrote, with model/ in it")
    require_model_folder(model)
    record = RunRecord.read(folder)
    with using_channel(None):
        feedback = load_feedback(folder)
    if not feedback.clips.recordings:
        lack = 'only "not sure" answers' if feedback.answers else "no answers"
        raise InputError(f"{folder}: has {lack} yet; give some with: {shlex.join(['sedadapt', 'review', str(folder)])}")
    source, target = _found(folder, source=source or record.source, target=target or record.target)
    record = replace(record, channel=chosen_channel() or record.channel)
    record = replace(record, source=place_of(source) or record.source, target=place_of(target) or record.target)
    with work_folder(folder / "learning") as work, using_channel(record.channel):
        domains = unlabelled(source), unlabelled(target)

        # TensorFlow takes seconds to load, so all that can be refused without it comes first.
        from sedadapt.deploy import export_detector
        from sedadapt.models.store import load_detector, save_detector
        from sedadapt.report.page import REPORT_FILE, Report

        if "answers" in (original := load_detector(model)).history:
            log.warning("%s: has learnt answers already, as the original is gone, so held-out figures flatter", model)
        detector = with_feedback(original, feedback, progress=progress)
        save_detector(detector, (new := work / "new") / "model")
        export_detector(detector, new, progress=progress)
        progress("Reporting", 0, 1)
        Report.of(original, detector, *domains, out=folder, audio=record.report_audio).write(new / REPORT_FILE)
        progress("Reporting", 1, 1)
        record.write(folder)
        return Learnt(original, detector, folder, replace_results(folder, new))


def with_feedback(detector: "Detector", feedback: Feedback, *, progress: Progress = no_progress) -> "Detector":
    """A copy of a detector that has been taught a run's answers."""
    from sedadapt.learning.teaching import taught
    from sedadapt.training.features import labelled_features

    if strangers := sorted(set((clips := feedback.clips).classes) - set(detector.classes)):
        raise InputError(
            f"{clips.name}: the detector has no class {listing(strangers)}; correct that label in Audacity's clips, "
            "or add the class with adapt --target-labels"
        )
    numbers = {name: number for number, names in enumerate(feedback.groups) for name in names}
    features = labelled_features(clips, detector, progress=progress)
    progress("Learning", 0, 1)
    detector = taught(detector, features, [numbers[each.name] for each in clips.recordings])
    progress("Learning", 1, 1)
    return detector


def _found(run: Path, **given: Data | None) -> list[Data]:
    """The data, if all of it is there."""
    if unknown := [name for name, data in given.items() if data is None]:
        why = "it was given in memory" if (run / RECORD_FILE).is_file() else f"it has no {RECORD_FILE}"
        options = " and ".join(f"--{name}" for name in unknown)
        raise InputError(f"{run}: does not say where its audio is, as {why}; give {options}")
    for name, data in given.items():
        if isinstance(data, str | Path) and not is_tfds(data) and not os.path.exists(data):  # noqa: PTH110
            raise InputError(f"{data}: no such file or folder; say where the {name} is now with --{name}")
    return [data for data in given.values() if data is not None]
