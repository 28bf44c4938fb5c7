"""A model folder to a SavedModel and a ``.tflite``."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sedadapt.deploy import Export, export_detector
from sedadapt.errors import InputError
from sedadapt.models.detector import Detector
from sedadapt.outputs import new_folder, require_new
from sedadapt.progress import Progress, no_progress
from sedadapt.workflows.inputs import Data, detector_of, unlabelled


def export(
    model: str | Path | Detector,
    *,
    out: str | Path,
    thresholds: Mapping[str, float] | None = None,
    quantize: bool = False,
    check: Data | None = None,
    progress: Progress = no_progress,
) -> Export:
    """Write ``out/saved_model/`` and ``out/detector.tflite``, each reloaded and held to Keras's scores.

    Args:
        model: A model folder, or a detector.
        out: The folder to make.
        thresholds: Defaults to store in place of the detector's own, by class.
        quantize: Store the ``.tflite``'s weights, except the front end's, in 8 bits.
        check: Audio with events in it, on which the quantised file must agree with the float one.
        progress: Told of each stage.
    """
    out = Path(out)
    if quantize != (check is not None):
        raise InputError("--quantize and --check AUDIO go together: a quantised file is checked on audio with events")
    require_new(out)
    audio = None if check is None else unlabelled(check)
    detector = detector_of(model)
    with new_folder(out) as folder:
        result = export_detector(detector, folder, thresholds=thresholds, quantize_on=audio, progress=progress)
    return replace(result, folder=out)
