"""A detector as TensorFlow functions with named inputs and outputs. docs/deploying.md gives the contract."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import tensorflow as tf

from sedadapt.models.detector import Detector
from sedadapt.runtime.engine import STEP_INPUTS, STEP_OUTPUTS, Engine
from sedadapt.runtime.spec import Spec


def spec_of(detector: Detector) -> Spec:
    return Spec(
        classes=detector.classes,
        thresholds=tuple(float(str(threshold)) for threshold in detector.thresholds),  # 0.3, not 0.30000001192.
        sample_rate=detector.timing.sample_rate,
        frame_samples=detector.timing.frame_samples,
        chunk_frames=detector.chunk_frames,
        delay_frames=detector.delay_frames,
        state_size=detector.state_size,
    )


def stream_function(detector: Detector) -> tf.types.experimental.PolymorphicFunction:
    spec = spec_of(detector)
    sizes = spec.chunk_samples, spec.state_size, len(spec.classes)

    def stream(waveform: tf.Tensor, state: tf.Tensor, thresholds: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = detector.step(waveform[None], state[None], thresholds)
        outputs["next_state"] = outputs["state"]
        return {name: tf.squeeze(outputs[name], 0) for name in STEP_OUTPUTS}

    inputs = [tf.TensorSpec([size], name=name) for name, size in zip(STEP_INPUTS, sizes, strict=True)]
    return tf.function(stream, input_signature=inputs, autograph=False)


def whole_clip_function(detector: Detector) -> tf.types.experimental.PolymorphicFunction:
    def whole_clip(waveform: tf.Tensor) -> dict[str, tf.Tensor]:
        return {name: tf.squeeze(output, 0) for name, output in detector.whole_clip(waveform[None]).items()}

    return tf.function(whole_clip, input_signature=[tf.TensorSpec([None], name="waveform")], autograph=False)


def function_engine(spec: Spec, stream: Callable[..., dict[str, tf.Tensor]]) -> Engine:
    """The engine of a ``stream`` function, or of that signature of a SavedModel."""

    def step(*inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        outputs = stream(**{name: tf.constant(value) for name, value in zip(STEP_INPUTS, inputs, strict=True)})
        scores, active, state = (outputs[name].numpy() for name in STEP_OUTPUTS)
        return scores, active, state

    return Engine(spec, step)


def keras_engine(detector: Detector) -> Engine:
    """The engine of a detector that has not been exported."""
    engine = function_engine(spec_of(detector), stream_function(detector).get_concrete_function())
    digest = hashlib.sha256(b"".join(weights.tobytes() for weights in detector.model.get_weights()))
    return replace(engine, digest=digest.hexdigest())
