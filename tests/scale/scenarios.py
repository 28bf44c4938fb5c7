"""A tiny job, and runs of it that need processes of their own: ``python scenarios.py NAME FOLDER``.

TensorFlow is imported once, and each process is forked before it has started any device.
"""

import json
import multiprocessing
import os
import signal
import socket
import sys
from functools import cache
from pathlib import Path

import sedadapt
from sedadapt.errors import ClusterError
from sedadapt.mixing.synthetic import synthetic_domain
from sedadapt.workflows.run import run as run_job

# isort: split
import keras
import tensorflow as tf
from keras import layers

STEPS = 10


def tiny(dropout=0.0):
    def mapping(bands):
        inputs = keras.Input((None, bands))
        x = layers.BatchNormalization(momentum=0.5)(layers.Dense(6, use_bias=False)(inputs))
        return keras.Model(inputs, layers.Dropout(dropout)(layers.Activation("tanh")(x)))

    def classifier(features, classes):
        inputs = keras.Input((None, features))
        # Large weights make gradients that have to be clipped.
        return keras.Model(inputs, layers.Dense(classes, kernel_initializer=keras.initializers.Constant(3))(inputs))

    return sedadapt.Architecture(
        mapping=mapping, classifier=classifier, sequence_frames=16, look_ahead_frames=0, learning_rate=0.01
    )


def discriminator(features):
    inputs = keras.Input((None, features))
    return keras.Model(inputs, layers.Dense(1)(inputs))


@cache
def data():
    source, validation = (synthetic_domain("studio", split, minutes=0.25) for split in ("train", "validation"))
    return {"source": source, "validation": validation, "target": synthetic_domain("site", "train", minutes=0.25)}


def method():
    return sedadapt.Adversarial(
        steps=STEPS, learning_rate=0.01, discriminator_learning_rate=0.01, discriminator=discriminator
    )


def train(out, *, dropout=0.0, **options):
    options = {"validation": data()["validation"], "arch": tiny(dropout), "steps": STEPS} | options
    return sedadapt.train(data()["source"], out=out, **options)


def adapt(model, out, **options):
    return sedadapt.adapt(model, **data(), out=out, method=method(), **options)


def run(out, **options):
    return run_job(**data(), out=out, arch=tiny(0.3), method=method(), steps=STEPS, **options)


def at(task, step, action):
    """A progress report that acts at one step of the task whose name ends so."""
    return lambda name, done, total: name.endswith(task) and done == step and action()


def interrupt():
    raise KeyboardInterrupt


def kill(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def terminate():
    os.kill(os.getpid(), signal.SIGTERM)


def forked(*works):
    """Run each in a process, all at once, and return their exit codes."""
    processes = [multiprocessing.get_context("fork").Process(target=work) for work in works]
    for process in processes:
        process.start()
    for process in processes:
        process.join(150)
        process.kill()
    return [process.exitcode for process in processes]


def devices(count):
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * count)
    return tf.distribute.MirroredStrategy(tf.config.list_logical_devices("CPU"))


def several(folder):
    def mirrored():
        strategy = devices(2)
        trained = train(folder / "mirrored/trained", strategy=strategy)
        adapt(trained, folder / "mirrored/adapted", strategy=strategy)

    def worker(index):
        own = folder / f"worker{index}"  # As if they had no disk in common.
        task = {"type": "worker", "index": index}
        os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": addresses}, "task": task})
        strategy, steps = sedadapt.find_strategy(), []
        try:
            train(own / "trained", strategy=strategy, progress=at("Training", 5, interrupt))
        except KeyboardInterrupt:
            trained = train(own / "trained", strategy=strategy, progress=lambda *report: steps.append(report))
        assert [done for task, done, _ in steps if task == "Training"] == [5, 6, 7, 8, 9, 10]
        adapt(trained, own / "adapted", strategy=strategy)
        try:
            train(None, strategy=strategy, progress=at("Training", 1, terminate if index else lambda: None))
        except ClusterError:
            sys.exit(3)

    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]
    return forked(mirrored, lambda: train(folder / "uneven", strategy=devices(3)), lambda: worker(0), lambda: worker(1))


def kills(folder):
    """One ``run``, killed again and again, with the steps that each attempt made."""

    def attempt(progress=lambda *_: None, before=None):
        def report(task, done, total):
            if task.startswith(("Training", "Adapting")):
                print(done, end=" ", file=log, flush=True)
            progress(task, done, total)

        def work():
            if before:
                real = getattr(Path, before)
                setattr(Path, before, lambda path, to: kill() if to.name != "report.html" else real(path, to))
            run(folder / "out", progress=report)

        with (folder / "log").open("w") as log:
            (code,) = forked(work)
        return code, (folder / "out").exists(), [int(done) for done in (folder / "log").read_text().split()]

    return [
        attempt(at("Training", 5, kill)),
        attempt(before="replace"),  # With a checkpoint written, but not yet in place.
        attempt(at("adversarial", 7, kill)),
        attempt(before="rename"),  # With everything written.
        attempt(),
    ]


if __name__ == "__main__":
    data()
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
