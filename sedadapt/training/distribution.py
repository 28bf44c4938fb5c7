"""Training on several devices or machines, with ``tf.distribute``.

Every worker makes the same batches from the same seed, and each replica learns from its share of their examples. So the
number of replicas changes the speed, and not the result.
"""

import json
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf

from sedadapt.errors import ClusterError, InputError
from sedadapt.models.detector import Detector
from sedadapt.quiet import silenced

Strategy: TypeAlias = tf.distribute.Strategy


def find_strategy() -> Strategy | None:
    """Multi-worker if ``TF_CONFIG`` is set, mirrored if there are several GPUs, and otherwise None.

    Call it once, in the main thread, before anything else uses TensorFlow. It waits until every worker has started.
    """
    if config := os.environ.get("TF_CONFIG"):
        try:
            cluster, task = (json.loads(config)[key] for key in ("cluster", "task"))
            cluster[task["type"]][task["index"]]
            with silenced():
                strategy = tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, TypeError, LookupError, tf.errors.OpError) as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise InputError(f"TF_CONFIG: expected a cluster, and a free address for this task ({cause})") from error
        signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))  # TensorFlow has taken it, and ignores it.
        return strategy
    return tf.distribute.MirroredStrategy() if len(tf.config.list_logical_devices("GPU")) > 1 else None


def is_chief(strategy: Strategy | None) -> bool:
    """Whether this is the one process that writes."""
    return strategy is None or strategy.extended.should_checkpoint


def distributed(work: Callable[..., Detector], strategy: Strategy | None) -> Callable[..., Detector]:
    """``work``, whose first argument and result are detectors, under a strategy of which its result keeps no trace."""
    if strategy is None:
        return work

    def scoped(detector: Detector, *args: Any, **options: Any) -> Detector:
        with _together(), strategy.scope():
            result = work(detector.copy(), *args, **options)
        return result.copy()

    return scoped


def from_chief(content: bytes, strategy: Strategy | None) -> bytes:
    """What the chief passes. Every worker has to call this, and waits for the others."""
    if not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
        return content

    def part(context: tf.distribute.experimental.ValueContext) -> tf.Tensor:
        own = content if context.replica_id_in_sync_group == 0 else b""
        return tf.constant(np.frombuffer(own + b"\0", np.uint8), tf.float32)  # Collectives take no bytes, nor nothing.

    with _together():
        parts = strategy.gather(strategy.experimental_distribute_values_from_function(part), 0)
        return parts.numpy()[: -strategy.num_replicas_in_sync].astype(np.uint8).tobytes()


def replicas() -> int:
    """How many devices share each batch."""
    return tf.distribute.get_strategy().num_replicas_in_sync


def pooled(gradients: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
    """The replicas' mean gradients. Keras clips before it sums, so it needs these, and its limit divided likewise."""
    return gradients if replicas() == 1 else tf.distribute.get_replica_context().all_reduce("MEAN", gradients)


@contextmanager
def fitting(trainer: keras.Model) -> Iterator[Callable[[tf.data.Dataset, keras.callbacks.Callback], None]]:
    """Yield a function that makes an update from each batch of a data set, and tells a callback of those alone.

    On one device it is ``fit``. That fails on several workers, so under a strategy a loop stands in for it, in which
    batch normalisation sees the whole batch and the logs are summed over the replicas.
    """
    strategy = tf.distribute.get_strategy()

    def alone(batches: tf.data.Dataset, callback: keras.callbacks.Callback) -> None:
        relay = keras.callbacks.LambdaCallback(
            on_train_batch_begin=callback.on_train_batch_begin, on_train_batch_end=callback.on_train_batch_end
        )
        trainer.fit(batches, shuffle=False, verbose=0, callbacks=[relay])

    @tf.function(autograph=False)
    def step(batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        logs = strategy.run(lambda: trainer.train_step(tf.nest.map_structure(_share, batch)))
        return {name: strategy.reduce("SUM", value, axis=None) for name, value in logs.items()}

    def together(batches: tf.data.Dataset, callback: keras.callbacks.Callback) -> None:
        trainer.reset_metrics()
        trainer.stop_training = False
        for number, batch in enumerate(batches):
            callback.on_train_batch_begin(number)
            callback.on_train_batch_end(number, step(batch))
            if trainer.stop_training:
                break

    norms = [layer for layer in trainer._flatten_layers() if isinstance(layer, keras.layers.BatchNormalization)]
    local = [layer for layer in norms if not layer.synchronized and replicas() > 1]
    for layer in local:
        layer.synchronized = True
    try:
        yield together if tf.distribute.has_strategy() else alone
    finally:
        for layer in local:
            layer.synchronized = False


def _share(examples: tf.Tensor) -> tf.Tensor:
    """This replica's examples. If they do not divide evenly, the first few count twice."""
    if replicas() == 1:
        return examples
    size, replica = -(-examples.shape[0] // replicas()), tf.distribute.get_replica_context().replica_id_in_sync_group
    return tf.gather(examples, (replica * size + tf.range(size)) % examples.shape[0])


@contextmanager
def _together() -> Iterator[None]:
    try:
        yield
    except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
        raise ClusterError("another worker has stopped; start them all again, and they will resume") from error
