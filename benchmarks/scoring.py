"""Time event-based scoring beside sed_eval, and every metric on many clips. Figures are CPU seconds.

python benchmarks/scoring.py
"""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from sedadapt import metrics
from sedadapt.events import Event
from sedadapt.formats import FrameScores, read_labels, write_labels


def case(events, classes=5, seed=0):
    """A reference with about one event a second, and detections with timing errors and some wrong classes."""
    rng = np.random.default_rng(seed)
    onsets = np.sort(rng.uniform(1, 1 + events, events))
    times = np.stack([onsets, onsets + rng.uniform(0.3, 3, events)], 1)
    labels = rng.integers(classes, size=events)
    guesses = np.where(rng.random(events) < 0.15, rng.integers(classes, size=events), labels)
    jittered = np.sort(times + rng.normal(0, 0.12, times.shape), 1)
    return [
        sorted(Event(*span, f"class{label}") for span, label in zip(spans.tolist(), names, strict=True))
        for spans, names in ((times, labels), (jittered, guesses))
    ]


def timed(function, *args, **options):
    start = time.process_time()
    result = function(*args, **options)
    return time.process_time() - start, result


def sed_eval_scorer(reference, detections):
    with warnings.catch_warnings(action="ignore"):
        import sed_eval
    scorer = sed_eval.sound_event.EventBasedMetrics(sorted({e.label for e in reference}), percentage_of_length=0.2)
    rows = [
        [{"filename": "a", "onset": e.onset_seconds, "offset": e.offset_seconds, "event_label": e.label} for e in side]
        for side in (reference, detections)
    ]
    return lambda: scorer.evaluate(*rows).results_overall_metrics()


def main():
    reference, detections = case(2_000)
    ours, scores = timed(metrics.event_scores, {"a": reference}, {"a": detections})
    theirs, known = timed(sed_eval_scorer(reference, detections))
    print(f"2,000 events: {ours:.3f} s; sed_eval {theirs:.1f} s; {theirs / ours:.0f} times as fast")
    print(f"  F1 {scores.micro.f1:.6f} and {known['f_measure']['f_measure']:.6f}", end="; ")
    print(f"error rate {scores.micro.error_rate:.6f} and {known['error_rate']['error_rate']:.6f}")
    for events in (10_000, 100_000):
        reference, detections = case(events)
        print(f"{events:,} events: {timed(metrics.event_scores, {'a': reference}, {'a': detections})[0]:.3f} s")

    with tempfile.TemporaryDirectory() as folder:
        write_labels(path := Path(folder, "labels.tsv"), {"a.wav": reference})
        print(f"reading 100,000 events: {timed(read_labels, path)[0]:.2f} s")

    clips = {str(seed): case(5, classes=10, seed=seed) for seed in range(2_000)}
    truth, found = ({name: sides[side] for name, sides in clips.items()} for side in (0, 1))
    for metric in (metrics.segment_scores, metrics.event_scores, metrics.intersection_scores):
        print(f"2,000 clips, {metric.__name__} with intervals: {timed(metric, truth, found, bootstrap=True)[0]:.2f} s")

    rng, classes = np.random.default_rng(0), tuple(f"class{index}" for index in range(5))
    for recordings, seconds in (60, 60), (1, 3600), (1, 36000):
        truth = {str(seed): case(seconds - 5, seed=seed)[0] for seed in range(recordings)}
        times = np.arange(50 * seconds + 1) / 50
        frames = [(name, FrameScores(classes, times, rng.random((50 * seconds, 5)))) for name in truth]
        taken = timed(metrics.psds, truth, frames)[0]
        print(f"PSDS, both scenarios, 20 ms frames, 5 classes, {recordings} x {seconds} s: {taken:.2f} s")


if __name__ == "__main__":
    main()
