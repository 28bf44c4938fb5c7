"""How soon `sedadapt.train` reaches the F1 of the papers' pipeline: librosa features, `acrnn` and Keras's `fit`.

    python benchmarks/training.py TRAIN VALIDATION TEST [--baseline-seconds 600] [--steps 50 100 200 400 800 1600]

F1 is the class mean on 100 ms segments of TEST, on which nothing is chosen. Times are wall-clock, on all cores, and
include reading the audio but not importing the libraries. Needs the `test` extra.

The baseline gets its fastest settings (batch size and XLA), found in trials that are not charged to it. Nor are its
validation passes: it keeps the weights that score best on VALIDATION, and gets a median filter and a threshold for each
class from there too. `sedadapt.train` is run afresh with more and more steps, and is charged for everything.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import librosa
import numpy as np
from scipy.ndimage import median_filter
from steps import stock

import sedadapt
from sedadapt.events import Event, Timing
from sedadapt.metrics import segment_scores
from sedadapt.models.architectures import ACRNN
from sedadapt.training.scoring import frame_f1
from sedadapt.workflows.inputs import labelled
from sedadapt.workflows.train import train

# isort: split
import keras

TIMING, SEQUENCE, BANDS = Timing(44100, 1024), 256, 40
THRESHOLDS = np.linspace(0.05, 0.95, 19)


def features(path):
    audio, rate = librosa.load(path, sr=TIMING.sample_rate)
    power = librosa.feature.melspectrogram(
        y=audio, sr=rate, n_fft=2048, hop_length=1024, n_mels=BANDS, window="hamming"
    )
    return np.log(power.T + 1e-10)


def read(folder, classes):
    """Each recording's features and labels."""
    domain = labelled(folder)
    with ThreadPoolExecutor() as pool:
        logs = list(pool.map(features, [folder / recording.name for recording in domain.recordings]))
    return logs, [TIMING.roll(events, classes, len(x)) for x, (_, events) in zip(logs, domain, strict=True)]


def sequences(frames):
    padded = np.pad(frames, [(0, -len(frames) % SEQUENCE), (0, 0)], "wrap")
    return padded.reshape(-1, SEQUENCE, frames.shape[1]).astype(np.float32)


def network(classes, *, jit_compile, learning_rate, mean=0.0, variance=1.0):
    inputs, mapping = keras.Input((SEQUENCE, BANDS)), stock(ACRNN.mapping(BANDS))
    x = mapping(keras.layers.Normalization(mean=mean, variance=variance)(inputs))
    model = keras.Model(inputs, stock(ACRNN.classifier(mapping.output_shape[-1], classes))(x))
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(learning_rate), loss, jit_compile=jit_compile)
    return model


def fastest(classes, batch_sizes):
    """The batch size and XLA setting with the least time for each example."""

    def seconds(setting):
        size, jit_compile = setting
        model = network(classes, jit_compile=jit_compile, learning_rate=1e-3)
        batch = np.zeros((size, SEQUENCE, BANDS), "f"), np.zeros((size, SEQUENCE, classes), "f")
        model.train_on_batch(*batch)
        start = time.perf_counter()
        for _ in range(2):
            model.train_on_batch(*batch)
        return (time.perf_counter() - start) / size

    return min(product(batch_sizes, (False, True)), key=seconds)


def scores(model, logs):
    """Each recording's probabilities."""
    parts = [sequences(x) for x in logs]
    found = keras.ops.sigmoid(model.predict(np.concatenate(parts), batch_size=16, verbose=0)).numpy()
    split = np.split(found, np.cumsum([len(part) for part in parts])[:-1])
    return [each.reshape(-1, found.shape[-1])[: len(x)] for each, x in zip(split, logs, strict=True)]


def decision(found, rolls):
    """The best frame F1, and the median filter and the thresholds that give it."""
    active, choices = np.concatenate(rolls), []
    for length in (1, 5, 11, 21):
        f1 = frame_f1(np.concatenate([median_filter(x, (length, 1)) for x in found]), active, THRESHOLDS)
        choices.append((f1.max(0).mean(), length, THRESHOLDS[f1.argmax(0)]))
    return max(choices, key=lambda choice: choice[0])


class Budget(keras.callbacks.Callback):
    """Stops after so many seconds of training, and keeps the best of the weights at each tenth of them."""

    def __init__(self, seconds, spent, validation):
        self.seconds, self.spent, self.validation = seconds, spent, validation
        self.due, self.best, self.steps, self.since = 0.1 * seconds, (-1,), 0, time.perf_counter()

    def on_train_batch_end(self, batch, logs=None):
        self.spent, self.steps = self.spent + time.perf_counter() - self.since, self.steps + 1
        if self.spent >= min(self.due, self.seconds):
            judged = decision(scores(self.model, self.validation[0]), self.validation[1])
            self.best = max(self.best, (*judged, self.model.get_weights()), key=lambda each: each[0])
            self.due, self.model.stop_training = self.spent + 0.1 * self.seconds, self.spent >= self.seconds
        self.since = time.perf_counter()


def baseline(arguments, test):
    classes = labelled(arguments.train).classes
    size, jit_compile = fastest(len(classes), arguments.batch_sizes)
    validation, (test_logs, _) = read(arguments.validation, classes), read(arguments.test, classes)
    start = time.perf_counter()
    x, y = (sequences(np.concatenate(part)) for part in read(arguments.train, classes))
    keras.utils.set_random_seed(arguments.seed)
    statistics = {"mean": x.mean((0, 1)), "variance": x.var((0, 1))}
    model = network(len(classes), jit_compile=jit_compile, learning_rate=arguments.learning_rate, **statistics)
    budget = Budget(arguments.baseline_seconds, time.perf_counter() - start, validation)
    model.fit(x, y, batch_size=size, epochs=10**6, verbose=0, callbacks=[budget])
    _, length, thresholds, weights = budget.best
    model.set_weights(weights)
    found = {}
    for recording, each in zip(test.recordings, scores(model, test_logs), strict=True):
        edges = np.diff(median_filter(each, (length, 1)) > thresholds, axis=0, prepend=False, append=False)
        found[recording.name] = [
            Event(TIMING.seconds(first), TIMING.seconds(last), label)
            for label, column in zip(classes, edges.T, strict=True)
            for first, last in np.flatnonzero(column).reshape(-1, 2).tolist()
        ]
    return f1_of(test, found), budget.spent, f"{budget.steps} steps of {size}, XLA {'on' if jit_compile else 'off'}"


def f1_of(test, found):
    durations = {recording.name: recording.duration_seconds for recording in test.recordings}
    return segment_scores(test.labels, found, segment_seconds=0.1, durations=durations).class_mean_f1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("train", "validation", "test"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--baseline-seconds", type=float, default=600)
    parser.add_argument("--goal", type=float, help="the baseline's F1 from an earlier run here, to skip it")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[4, 8, 16], help="the baseline's")
    parser.add_argument("--learning-rate", type=float, default=1e-3, help="the baseline's")
    parser.add_argument("--steps", type=int, nargs="+", default=[50, 100, 200, 400, 800, 1600])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    test = labelled(arguments.test)
    goal, allowed = arguments.goal, arguments.baseline_seconds
    if goal is None:
        goal, allowed, settings = baseline(arguments, test)
        print(f"baseline: F1 {goal:.3f} after {allowed:.0f} s ({settings})", flush=True)
    for steps in arguments.steps:
        start = time.perf_counter()
        detector = train(
            arguments.train, validation=arguments.validation, arch="compact", steps=steps, seed=arguments.seed
        )
        seconds = time.perf_counter() - start
        f1 = f1_of(test, sedadapt.detect(detector, test.unlabelled()).labels)
        print(f"sedadapt: F1 {f1:.3f} after {seconds:.1f} s ({steps} steps)", flush=True)
        if f1 >= goal:
            return print(f"reached the baseline's F1 {allowed / seconds:.1f} times as soon")
    print("did not reach the baseline's F1")


if __name__ == "__main__":
    main()
