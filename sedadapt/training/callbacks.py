"""The callbacks that the training loop adds to a user's own."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import keras
import tensorflow as tf

from sedadapt.errors import OutputError

Callback: TypeAlias = keras.callbacks.Callback

_LOG_EVERY_STEPS = 10


class StepCounter(Callback):
    """Keeps the last ``step``, counted through rounds that start at ``edges``, with its ``logs``, and reports it."""

    def __init__(self, edges: Sequence[int], report: Callable[[int], None]) -> None:
        super().__init__()
        self._edges, self._report = edges, report

    def on_epoch_begin(self, epoch: int, logs: dict | None = None) -> None:
        self._first = self._edges[epoch]

    def on_train_batch_end(self, batch: int, logs: dict) -> None:
        self.step, self.logs = self._first + batch + 1, logs
        self._report(self.step)


class TensorBoardLog(Callback):
    """Writes the logs as a TensorBoard run. Keras's own callback would count a resumed task's steps from 0 again."""

    def __init__(self, folder: Path, counter: StepCounter) -> None:
        super().__init__()
        try:
            self._writer, self._counter = tf.summary.create_file_writer(str(folder)), counter
        except tf.errors.OpError as error:
            raise OutputError(f"{folder}: cannot hold logs: {error.message.splitlines()[0]}") from error

    def on_train_batch_end(self, batch: int, logs: dict) -> None:
        if self._counter.step % _LOG_EVERY_STEPS == 0:
            self._write("batch", logs)

    def on_epoch_end(self, epoch: int, logs: dict) -> None:
        self._write("epoch", logs)
        self._writer.flush()

    def _write(self, period: str, logs: dict) -> None:
        # As a protocol buffer, because tf.summary.scalar needs TensorBoard itself.
        values = [{"tag": f"{period}_{name}", "simple_value": value} for name, value in logs.items()]
        with self._writer.as_default(self._counter.step):
            tf.summary.experimental.write_raw_pb(tf.compat.v1.Summary(value=values).SerializeToString())
