"""A detector to a SavedModel and a ``.tflite``."""

import io
import shutil
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf

from sedadapt.data.domain import Domain
from sedadapt.deploy.flatbuffer import finished, quantized
from sedadapt.deploy.parity import check_agreement, check_parity
from sedadapt.deploy.signatures import (
    Function,
    batched_function,
    function_step,
    looped_function,
    spec_of,
    stream_function,
    whole_clip_function,
)
from sedadapt.errors import ExportError
from sedadapt.models.detector import Detector
from sedadapt.progress import Progress, no_progress
from sedadapt.quiet import silenced
from sedadapt.runtime.engine import LONG_CHUNKS, STREAM, STREAM_LONG, WHOLE_CLIP, Engine
from sedadapt.runtime.lite import lite_engine
from sedadapt.runtime.spec import Spec


@dataclass(frozen=True)
class Export:
    """What was exported.

    Attributes:
        folder: Holds ``saved_model`` and ``tflite``.
        spec: The classes, thresholds and timing.
        tflite_bytes: The size of the ``.tflite``.
        score_error: The largest difference between Keras's scores and those of a float export.
        agreement: For a quantised file, the F1 of its detections against the float file's.
    """

    folder: Path
    spec: Spec
    tflite_bytes: int
    score_error: float
    agreement: float | None = None

    @property
    def saved_model(self) -> Path:
        return self.folder / "saved_model"

    @property
    def tflite(self) -> Path:
        return self.folder / "detector.tflite"


def export_detector(
    detector: Detector,
    folder: Path,
    *,
    thresholds: Mapping[str, float] | None = None,
    quantize_on: Domain | None = None,
    progress: Progress = no_progress,
) -> Export:
    """Write ``saved_model/`` and ``detector.tflite`` into a work folder, in place of any from an interrupted run.

    Args:
        detector: What to export. It is not changed.
        folder: An existing folder.
        thresholds: Defaults to store in place of the detector's own, by class.
        quantize_on: Quantise the ``.tflite``, and compare it with the float one on this audio.
        progress: Told of each stage.

    Raises:
        ExportError: An exported file does not behave like the detector.
    """
    spec = spec_of(detector).with_thresholds(thresholds)
    if thresholds:
        detector = detector.copy()
        detector.decision.thresholds.assign(spec.thresholds)
    saved_model = folder / "saved_model"
    progress("Exporting", 0, 3)
    functions = _save(detector, spec, saved_model)
    progress("Exporting", 1, 3)
    lite = finished(_convert(saved_model, list(functions)), spec)
    if detector.pretrained:  # Its weights may have been published in 8 bits.
        lite = quantized(lite, only_exact=True)
    progress("Exporting", 2, 3)
    keras = Engine(spec, function_step(functions[STREAM]))
    error, agreement = check_parity(detector, keras, saved_model, lite), None
    if quantize_on is not None:
        exact, lite = lite_engine(lite), quantized(lite)
        agreement = check_agreement(exact, lite_engine(lite), quantize_on.recordings)
    export = Export(folder, spec, len(lite), error, agreement)
    export.tflite.write_bytes(lite)
    progress("Exporting", 3, 3)
    return export


def _save(detector: Detector, spec: Spec, path: Path) -> dict[str, Function]:
    """Write the SavedModel, and return the signatures that a ``.tflite`` has too."""
    functions = {STREAM: (stream := stream_function(detector))}
    if detector.context_frames:
        functions[WHOLE_CLIP] = whole_clip_function(detector)
    else:
        functions |= {WHOLE_CLIP: looped_function(spec, stream), STREAM_LONG: stream_function(detector, LONG_CHUNKS)}
    metadata = tf.function(lambda: {"json": tf.constant(spec.to_json())}, input_signature=[], autograph=False)
    module = tf.Module()
    module.__call__ = batched_function(spec, functions[WHOLE_CLIP])
    for name, function in (signatures := functions | {"metadata": metadata}).items():
        setattr(module, name, function)
    shutil.rmtree(path, ignore_errors=True)
    try:
        with silenced():
            tf.saved_model.save(
                module,
                str(path),
                signatures | {"serving_default": functions[WHOLE_CLIP]},
                tf.saved_model.SaveOptions(experimental_custom_gradients=False),
            )
    except tf.errors.OpError as error:  # How TensorFlow reports a full disk.
        raise OSError(None, error.message.rpartition("; ")[2].splitlines()[0], str(path)) from error
    return functions


def _convert(saved_model: Path, signatures: list[str]) -> bytes:
    with silenced(), redirect_stdout(io.StringIO()):
        converter = tf.lite.TFLiteConverter.from_saved_model(str(saved_model), signature_keys=signatures)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        try:
            return converter.convert()
        except Exception as error:  # The converter's own error type is private.
            cause = next((line for line in str(error).splitlines() if "error:" in line), str(error))
            raise ExportError(f"the network needs more than TFLite's builtin ops: {cause[-300:]}") from error
