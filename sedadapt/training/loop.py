"""The one training loop: rounds of ``fit`` on seeded batches, with a checkpoint after each round."""

import json
import logging
import os
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Self

import keras
import numpy as np
import tensorflow as tf
from threadpoolctl import threadpool_limits

from sedadapt.errors import InputError
from sedadapt.outputs import new_file
from sedadapt.progress import Progress, no_progress
from sedadapt.training.callbacks import StepCounter, TensorBoardLog
from sedadapt.training.distribution import Strategy, fitting, from_chief, is_chief

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]
Batches = Callable[[np.random.Generator], Arrays]
"""Makes one batch of named arrays from a random generator."""

Curve = list[dict[str, float]]
"""The logs of each round, with its last ``step``."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """What a piece of training needs besides its data.

    Attributes:
        seed: Decides every random choice.
        task: Its name in progress reports. Tasks that share ``checkpoints`` need different names.
        checkpoints: A folder that keeps each task's last finished round, from which the same task goes on.
        progress: Told of each step.
        strategy: How the work is shared among devices and machines, if it is.
        callbacks: Keras callbacks. To them, each task is one training and each of its rounds an epoch.
        log_dir: A folder for TensorBoard's logs, with a run for each task.
    """

    seed: int = 0
    task: str = "Training"
    checkpoints: Path | None = None
    progress: Progress = no_progress
    strategy: Strategy | None = None
    callbacks: Sequence[keras.callbacks.Callback] = ()
    log_dir: str | Path | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise InputError(f"expected a seed from 0 to {2**32 - 1}, got {self.seed}")
        if self.strategy is None and tf.distribute.has_strategy():
            raise InputError("expected a strategy as the argument strategy=, not as a scope around the call")
        if not isinstance(self.callbacks, Sequence) or not all(
            isinstance(each, keras.callbacks.Callback) for each in self.callbacks
        ):
            raise InputError(f"expected a list of Keras callbacks, got {self.callbacks!r:.80}")

    def named(self, task: str) -> Self:
        return replace(self, task=task)

    @property
    def key(self) -> int:
        """A number that stands for the task's name."""
        return zlib.crc32(self.task.encode())


def require_steps(steps: int | None) -> None:
    if steps is not None and not 1 <= steps <= 10**8:
        raise InputError(f"expected from 1 to 100,000,000 training steps, got {steps}")


def one_blas_thread() -> AbstractContextManager:
    """For NumPy's products between TensorFlow's. Its other threads would spin after each, on TensorFlow's cores."""
    return threadpool_limits(1, "blas")


def fit_rounds(
    trainer: keras.Model,
    batches: Callable[[int], Batches],
    job: Job,
    *,
    steps: int,
    rounds: int,
    validate: Callable[[], float] | None = None,
) -> Curve:
    """Fit a compiled trainer. Each round is one ``fit``, as its batches may depend on what the last round learnt.

    Args:
        trainer: A model whose ``train_step`` takes a batch and returns running means, with its optimisers built.
        batches: Given a round's number, returns the maker of its batches. It may look at the model so far.
        job: The seed, the progress report, the callbacks and the checkpoints.
        steps: How many updates to make.
        rounds: How many rounds to divide them into.
        validate: Scores the model after each round. The trainer ends with the weights of the last round that came
            within 0.02 of the best: a smaller gap is the validation set's noise.
    """
    edges = np.linspace(0, steps, min(rounds, steps) + 1).astype(int).tolist()
    checkpoint = job.checkpoints and job.checkpoints / f"{job.key:08x}.npz"
    # Workers all go on from the chief's state, so they need no shared disk and cannot drift apart between tasks.
    stored = checkpoint.read_bytes() if checkpoint and checkpoint.exists() else _packed(trainer, [], [], False)
    curve, best, finished = _restore(trainer, from_chief(stored, job.strategy))
    if curve:
        log.info("%s: resuming after step %d", job.task, curve[-1]["step"])
    if finished:
        return curve
    added: list = [counter := StepCounter(edges, lambda step: job.progress(job.task, step, steps))]
    if job.log_dir is not None and is_chief(job.strategy):
        added.append(TensorBoardLog(Path(job.log_dir, "-".join(re.findall(r"\w+", job.task.lower()))), counter))
    sizes = {"epochs": len(edges) - 1, "steps": int(np.diff(edges).max())}
    callbacks = keras.callbacks.CallbackList([*added, *job.callbacks], model=trainer, verbose=0, **sizes)
    callbacks.on_train_begin()
    with fitting(trainer) as fit, one_blas_thread():
        while not finished:
            first, last = edges[(number := len(curve)) : number + 2]
            callbacks.on_epoch_begin(number)
            fit(batch_dataset(batches(number), tf.data.Dataset.range(first, last), job.seed, job.key), callbacks)
            logs = {name: float(counter.logs[name]) for name in sorted(counter.logs)}
            if validate:
                logs["validation_f1"] = validate()
                if all(logs["validation_f1"] >= entry["validation_f1"] - 0.02 for entry in curve):
                    best = trainer.get_weights()
            curve.append({"step": counter.step, **logs})
            callbacks.on_epoch_end(number, logs)
            if finished := last == steps or trainer.stop_training:
                if best:
                    trainer.set_weights(best)
                callbacks.on_train_end(logs)
            if checkpoint:
                with new_file(checkpoint, replace=True) as path, path.open("wb") as file:
                    file.write(_packed(trainer, curve, best, finished))
                    file.flush()
                    os.fsync(file.fileno())
    return curve


def _state(trainer: keras.Model) -> Sequence[keras.Variable]:
    optimizers = [value for value in vars(trainer).values() if isinstance(value, keras.Optimizer)]
    return [*trainer.variables, *(variable for optimizer in optimizers for variable in optimizer.variables)]


def _packed(trainer: keras.Model, curve: Curve, best: list[np.ndarray], finished: bool) -> bytes:
    np.savez(file := BytesIO(), json.dumps([curve, finished]), *(each.numpy() for each in _state(trainer)), *best)
    return file.getvalue()


def _restore(trainer: keras.Model, packed: bytes) -> tuple[Curve, list[np.ndarray], bool]:
    with np.load(BytesIO(packed)) as stored:
        record, *arrays = stored.values()
    for variable in _state(trainer):
        variable.assign(arrays.pop(0))
    curve, finished = json.loads(record.item())
    return curve, arrays, finished


def batch_dataset(batches: Batches, steps: tf.data.Dataset, *seeds: int) -> tf.data.Dataset:
    """A batch for each number in ``steps``, which depends only on that number and the seeds."""

    def make(step: int) -> list[np.ndarray]:
        batch = batches(np.random.default_rng([*seeds, step]))
        return [array.astype(np.float32, copy=False) for array in batch.values()]

    shapes = {name: array.shape for name, array in batches(np.random.default_rng(0)).items()}

    def load(step: tf.Tensor) -> dict[str, tf.Tensor]:
        arrays = tf.numpy_function(make, [step], [tf.float32] * len(shapes))
        return {name: tf.ensure_shape(array, shapes[name]) for name, array in zip(shapes, arrays, strict=True)}

    options = tf.data.Options()
    options.autotune.enabled = False  # Its thread sleeps for many seconds, and each round would wait for it to wake.
    return steps.map(load).prefetch(4).with_options(options)
