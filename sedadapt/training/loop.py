"""The one training loop: rounds of ``fit`` on seeded batches, with a checkpoint after each round."""

import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from sedadapt.errors import InputError
from sedadapt.outputs import new_file
from sedadapt.progress import Progress, no_progress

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
    """

    seed: int = 0
    task: str = "Training"
    checkpoints: Path | None = None
    progress: Progress = no_progress

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise InputError(f"expected a seed from 0 to {2**32 - 1}, got {self.seed}")

    def named(self, task: str) -> Self:
        return replace(self, task=task)

    @property
    def key(self) -> int:
        """A number that stands for the task's name."""
        return zlib.crc32(self.task.encode())


def require_steps(steps: int | None) -> None:
    if steps is not None and not 1 <= steps <= 10**8:
        raise InputError(f"expected from 1 to 100,000,000 training steps, got {steps}")


def fit_rounds(
    trainer: keras.Model,
    batches: Callable[[int], Batches],
    job: Job,
    *,
    steps: int,
    rounds: int,
    validate: Callable[[], float] | None = None,
) -> Curve:
    """Fit a compiled trainer.

    Args:
        trainer: A model whose ``train_step`` takes a batch, and whose ``variables`` include its optimisers'.
        batches: Given a round's number, returns the maker of its batches. It may look at the model so far.
        job: The seed, the progress report and the checkpoints.
        steps: How many updates to make.
        rounds: How many rounds to divide them into.
        validate: Scores the model after each round. The trainer ends with the weights of the last round that came
            within 0.02 of the best: a smaller gap is the validation set's noise.
    """
    edges = np.linspace(0, steps, min(rounds, steps) + 1).astype(int).tolist()
    checkpoint = job.checkpoints and job.checkpoints / f"{job.key:08x}.npz"
    curve, best = _restore(trainer, checkpoint) if checkpoint and checkpoint.exists() else ([], [])
    for number in range(len(curve), len(edges) - 1):
        first, last = edges[number : number + 2]
        report = keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda step, logs, first=first: job.progress(job.task, first + step + 1, steps)
        )
        logs = trainer.fit(_dataset(batches(number), job, first, last), shuffle=False, verbose=0, callbacks=[report])
        curve.append({"step": last, **{name: float(values[-1]) for name, values in logs.history.items()}})
        if validate:
            curve[-1]["validation_f1"] = validate()
            if curve[-1]["validation_f1"] >= max(entry["validation_f1"] for entry in curve) - 0.02:
                best = trainer.get_weights()
        if checkpoint:
            _save(trainer, checkpoint, curve, best)
    if best:
        trainer.set_weights(best)
    return curve


def _state(trainer: keras.Model) -> Sequence[keras.Variable]:
    optimizers = [value for value in vars(trainer).values() if isinstance(value, keras.Optimizer)]
    return [*trainer.variables, *(variable for optimizer in optimizers for variable in optimizer.variables)]


def _save(trainer: keras.Model, checkpoint: Path, curve: Curve, best: list[np.ndarray]) -> None:
    with new_file(checkpoint, replace=True) as path:
        np.savez(path, json.dumps(curve), *(variable.numpy() for variable in _state(trainer)), *best)


def _restore(trainer: keras.Model, checkpoint: Path) -> tuple[Curve, list[np.ndarray]]:
    with np.load(checkpoint) as stored:
        curve, *arrays = stored.values()
    for variable in _state(trainer):
        variable.assign(arrays.pop(0))
    return json.loads(curve.item()), arrays


def _dataset(batches: Batches, job: Job, first: int, last: int) -> tf.data.Dataset:
    """Each step's batch depends only on the job and the step's number."""

    def make(step: int) -> list[np.ndarray]:
        batch = batches(np.random.default_rng([job.seed, job.key, step]))
        return [array.astype(np.float32, copy=False) for array in batch.values()]

    shapes = {name: array.shape for name, array in batches(np.random.default_rng(0)).items()}

    def load(step: tf.Tensor) -> dict[str, tf.Tensor]:
        arrays = tf.numpy_function(make, [step], [tf.float32] * len(shapes))
        return {name: tf.ensure_shape(array, shapes[name]) for name, array in zip(shapes, arrays, strict=True)}

    options = tf.data.Options()
    options.autotune.enabled = False  # Its thread sleeps for many seconds, and each `fit` would wait for it to wake.
    return tf.data.Dataset.range(first, last).map(load).prefetch(4).with_options(options)
