import numpy as np
import pytest

from sedadapt.errors import InputError
from sedadapt.training.loop import Job, fit_rounds, keras, tf


class Counter(keras.Model):
    """Adds up its batches."""

    def __init__(self):
        super().__init__()
        self.total = self.add_weight((), "zeros")
        self.built = True
        self.compile("sgd")

    def train_step(self, batch):
        self.total.assign_add(batch["x"][0])
        return {"loss": tf.convert_to_tensor(self.total)}


def fit(**options):
    def batches(number):
        return lambda rng: {"x": np.array([10.0**number])}

    return fit_rounds(Counter(), batches, Job(**options), steps=7, rounds=3, validate=lambda: 0.5)


def test_callbacks_see_one_training_with_an_epoch_for_each_round(tmp_path):
    heard = []
    listener = keras.callbacks.LambdaCallback(
        on_train_begin=lambda logs: heard.append("begin"),
        on_train_batch_end=lambda batch, logs: heard.append(batch),
        on_epoch_end=lambda epoch, logs: heard.append((epoch, logs["loss"], logs["validation_f1"])),
        on_train_end=lambda logs: heard.append("end"),
    )
    curve = fit(callbacks=[listener, keras.callbacks.CSVLogger(tmp_path / "log.csv")])
    assert heard == ["begin", 0, 1, (0, 2, 0.5), 0, 1, (1, 22, 0.5), 0, 1, 2, (2, 322, 0.5), "end"]
    assert [entry["step"] for entry in curve] == [2, 4, 7]
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 4


def test_a_task_that_a_callback_stopped_stays_stopped(tmp_path):
    stopped = fit(callbacks=[keras.callbacks.EarlyStopping("validation_f1", mode="max")], checkpoints=tmp_path)
    assert [entry["step"] for entry in stopped] == [2, 4]
    assert fit(checkpoints=tmp_path) == stopped


def test_each_task_is_a_run_in_tensorboard(tmp_path):
    fit(task="Adapting: remix", log_dir=tmp_path)
    (file,) = (tmp_path / "adapting-remix").iterdir()
    events = tf.compat.v1.train.summary_iterator(str(file))
    losses = [(e.step, value.simple_value) for e in events for value in e.summary.value if value.tag == "epoch_loss"]
    assert losses == [(2, 2), (4, 22), (7, 322)]


def test_only_callbacks_are_taken():
    with pytest.raises(InputError, match="list of Keras callbacks"):
        Job(callbacks=[print])
