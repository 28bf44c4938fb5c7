"""Holding exported files to the detector that they came from."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import tee
from pathlib import Path

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from sedadapt.data.domain import Recording
from sedadapt.deploy.signatures import function_step, whole_clip_function
from sedadapt.errors import ExportError, InputError
from sedadapt.models.detector import Detector
from sedadapt.quiet import silenced
from sedadapt.runtime.engine import STREAM, STREAM_LONG, WHOLE_CLIP, Engine
from sedadapt.runtime.lite import lite_engine
from sedadapt.runtime.loop import stream_scores, updates
from sedadapt.runtime.spec import Spec

MAX_SCORE_ERROR = 1e-3
MIN_AGREEMENT = 0.98


def check_parity(detector: Detector, keras: Engine, saved_model: Path, lite: bytes) -> float:
    """Reload both exports and run their signatures. Return the largest difference from Keras's scores."""
    spec, audio = keras.spec, _test_signal(keras.spec)
    whole = whole_clip_function(detector)(audio)["scores"].numpy()
    if not np.isfinite(whole).all():
        raise ExportError("the detector gives NaN scores; its training diverged")
    # A network that cannot stream sees less in a window than in a whole clip.
    streamed = stream_scores(keras, [audio]) if detector.context_frames else whole
    with silenced():
        signatures = tf.saved_model.load(str(saved_model)).signatures
        lite_clip = Interpreter(model_content=lite).get_signature_runner(WHOLE_CLIP)(waveform=audio)
        saved, engine = Engine(spec, function_step(signatures[STREAM])), lite_engine(lite)
        pairs: Mapping[str, tuple] = {
            f"the SavedModel's {WHOLE_CLIP}": (signatures[WHOLE_CLIP](waveform=audio)["scores"], whole),
            f"the SavedModel's {STREAM}": (stream_scores(saved, [audio]), streamed),
            f"the TFLite file's {WHOLE_CLIP}": (lite_clip["scores"], whole),
            f"the TFLite file's {STREAM}": (stream_scores(replace(engine, long_step=None), [audio]), streamed),
            f"the TFLite file's {STREAM_LONG}": (stream_scores(engine, [audio]), streamed),
        }
    errors = {name: np.abs(got - due).max() if got.shape == due.shape else np.inf for name, (got, due) in pairs.items()}
    for name, error in errors.items():
        if not error <= MAX_SCORE_ERROR:
            raise ExportError(f"{name} signature differs from Keras by {error:.2g}; at most {MAX_SCORE_ERROR} may")
    return float(max(errors.values()))


def check_agreement(exact: Engine, rough: Engine, recordings: Iterable[Recording]) -> float:
    """The F1 of one engine's detections against another's, frame by frame."""
    both = either = 0
    thresholds = np.array([exact.spec.thresholds, rough.spec.thresholds], np.float32)
    for recording in recordings:
        blocks = tee(recording.blocks(exact.spec.sample_rate))
        for pair in zip(updates(exact, blocks[0]), updates(rough, blocks[1]), strict=True):
            a, b = (update.scores > own for update, own in zip(pair, thresholds, strict=True))
            both, either = both + 2 * (a & b).sum(), either + a.sum() + b.sum()
    if not either:
        raise InputError("the detector finds nothing in the audio to check on; give audio that holds its events")
    if (f1 := both / either) < MIN_AGREEMENT:
        raise ExportError(
            f"the quantised detector agrees with the float one at F1 {f1:.3f}, below {MIN_AGREEMENT}; "
            "export without --quantize"
        )
    return float(f1)


def _test_signal(spec: Spec) -> np.ndarray:
    """Noise of changing level and colour, with a gap of silence, that ends inside a frame."""
    random = np.random.default_rng(0)
    pieces = 24
    length = max(4 * spec.frame_samples, spec.chunk_samples // 10) + 1
    noise = random.standard_normal((pieces, length))
    noise += random.uniform(-0.9, 0.9, (pieces, 1)) * np.roll(noise, 1, 1)
    noise *= 10 ** random.uniform(-3, -0.7, (pieces, 1))
    noise[pieces // 2] = 0
    return noise.ravel().astype(np.float32)
