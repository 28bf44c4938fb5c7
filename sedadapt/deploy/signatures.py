"""A detector as TensorFlow functions with named inputs and outputs. docs/deploying.md gives the contract."""

import hashlib
from collections.abc import Callable
from typing import TypeAlias

import keras
import numpy as np
import tensorflow as tf

from sedadapt.models.detector import Detector
from sedadapt.runtime.engine import STEP_INPUTS, STEP_OUTPUTS, Engine, Step
from sedadapt.runtime.spec import Spec

Function: TypeAlias = tf.types.experimental.PolymorphicFunction

_CLIP = [tf.TensorSpec([None], name="waveform")]


def spec_of(detector: Detector) -> Spec:
    return Spec(
        classes=detector.classes,
        thresholds=tuple(float(str(threshold)) for threshold in detector.thresholds),  # 0.3, not 0.30000001192.
        sample_rate=detector.timing.sample_rate,
        frame_samples=detector.timing.frame_samples,
        chunk_frames=detector.chunk_frames,
        delay_frames=detector.delay_frames,
        state_size=detector.state_size,
        event_scores=detector.history.get("event_scores", {}),
        adapted_hz=detector.history.get("adapted_hz"),
    )


def _frozen(detector: Detector) -> keras.StatelessScope:
    """Trace weights as constants. On a batch of one, oneDNN convolves with variables a hundred times as slowly."""
    with tf.init_scope():
        weights = [(variable, variable.numpy()) for variable in detector.model.variables]
    return keras.StatelessScope(weights)


def stream_function(detector: Detector, chunks: int = 1) -> Function:
    spec = spec_of(detector)
    sizes = chunks * spec.chunk_samples, spec.state_size, len(spec.classes)

    def stream(waveform: tf.Tensor, state: tf.Tensor, thresholds: tf.Tensor) -> dict[str, tf.Tensor]:
        with _frozen(detector):
            outputs = detector.step(waveform[None], state[None], thresholds)
        outputs["next_state"] = outputs["state"]
        return {name: tf.squeeze(outputs[name], 0) for name in STEP_OUTPUTS}

    inputs = [tf.TensorSpec([size], name=name) for name, size in zip(STEP_INPUTS, sizes, strict=True)]
    return tf.function(stream, input_signature=inputs, autograph=False)


def whole_clip_function(detector: Detector) -> Function:
    def whole_clip(waveform: tf.Tensor) -> dict[str, tf.Tensor]:
        with _frozen(detector):
            return {name: tf.squeeze(output, 0) for name, output in detector.whole_clip(waveform[None]).items()}

    return tf.function(whole_clip, input_signature=_CLIP, autograph=False)


def looped_function(spec: Spec, stream: Function) -> Function:
    """A whole clip as a loop over ``stream``.

    The converter folds batch normalisation into weights only where shapes are fixed, so a graph for any length would
    store them a second time.
    """

    def whole_clip(waveform: tf.Tensor) -> dict[str, tf.Tensor]:
        samples, thresholds = tf.size(waveform), tf.constant(spec.thresholds)
        end = (samples + spec.frame_samples - 1) // spec.frame_samples + spec.delay_frames
        count = (end + spec.chunk_frames - 1) // spec.chunk_frames
        chunks = tf.reshape(tf.pad(waveform, [(0, count * spec.chunk_samples - samples)]), (-1, spec.chunk_samples))

        def step(index: tf.Tensor, state: tf.Tensor, scores: tf.TensorArray) -> tuple:
            outputs = stream(tf.gather(chunks, index), state, thresholds)
            return index + 1, outputs["next_state"], scores.write(index, outputs["scores"])

        rows = tf.TensorArray(tf.float32, count, element_shape=(spec.chunk_frames, len(spec.classes)))
        zeros = tf.zeros(tf.minimum(count, 1) * spec.state_size)  # With a constant size, the file would store them.
        *_, rows = tf.while_loop(lambda index, *_: index < count, step, (0, tf.reshape(zeros, [spec.state_size]), rows))
        scores = tf.reshape(rows.stack(), (-1, len(spec.classes)))[spec.delay_frames : end]
        return {"scores": scores, "active": tf.cast(scores > thresholds, tf.float32)}

    return tf.function(whole_clip, input_signature=_CLIP, autograph=False)


def batched_function(spec: Spec, whole_clip: Function) -> Function:
    """``whole_clip`` for ``[..., samples]``, one waveform after another."""

    def call(waveform: tf.Tensor) -> dict[str, tf.Tensor]:
        batch, samples = tf.shape(waveform)[:-1], tf.shape(waveform)[-1]
        rows = tf.reshape(waveform, (tf.reduce_prod(batch), samples))
        outputs = tf.map_fn(whole_clip, rows, fn_output_signature={"scores": tf.float32, "active": tf.float32})
        shape = tf.concat([batch, [-1, len(spec.classes)]], 0)
        return {name: tf.reshape(output, shape) for name, output in outputs.items()}

    return tf.function(call, input_signature=[tf.TensorSpec(None, name="waveform")], autograph=False)


def function_step(stream: Callable[..., dict[str, tf.Tensor]]) -> Step:
    """The step of a ``stream`` function, or of that signature of a SavedModel."""

    def step(*inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        outputs = stream(**{name: tf.constant(value) for name, value in zip(STEP_INPUTS, inputs, strict=True)})
        scores, active, state = (outputs[name].numpy() for name in STEP_OUTPUTS)
        return scores, active, state

    return step


def keras_engine(detector: Detector) -> Engine:
    """The engine of a detector that has not been exported."""
    step = function_step(stream_function(detector).get_concrete_function())
    digest = hashlib.sha256(b"".join(weights.tobytes() for weights in detector.model.get_weights()))
    return Engine(spec_of(detector), step, digest.hexdigest())
