"""F1 before and after the default adaptation, and every stage's label-free signals beside its true F1.

    python benchmarks/accuracy.py --out DIR [--middles] [--seed N] SOURCE TARGET ...

Each domain is a folder that holds train/, validation/ and test/. A target is adapted to on its unlabelled/ folder, or
else on train/, whose labels are not read. Each stage is scored on the target's validation audio, and adds a row to
DIR/stages.tsv. The result is exported, and its .tflite is scored on the test audio, at -20, 0 and +20 dB.

F1 is the class mean on 100 ms segments, or with --middles, on events whose middles are within 60 ms.
"""

import argparse
import csv
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

import sedadapt
from sedadapt.adaptation.methods import auto
from sedadapt.events import runs
from sedadapt.metrics import event_scores
from sedadapt.toolkit import Domain, labelled, memory_recording, scores_of, segment_scores
from sedadapt.training.features import labelled_features


@dataclass(frozen=True)
class Watched:
    """A stage that keeps its result, whatever the guard makes of it."""

    stage: sedadapt.Method
    results: list

    @property
    def name(self):
        return self.stage.name

    def __call__(self, *arguments):
        self.results.append(self.stage(*arguments))
        return self.results[-1]


def middles(labels):
    def point(event):
        return sedadapt.Event(*[(event.onset_seconds + event.offset_seconds) / 2] * 2, event.label)

    return {name: [point(event) for event in events] for name, events in labels.items()}


def heard(detector, features, domain):
    """What a detector that has not been exported finds in a domain's features."""
    on, seconds, found = scores_of(detector, features) > detector.thresholds, detector.timing.seconds, {}
    for recording, (first, end) in zip(domain.recordings, pairwise(features.edges), strict=True):
        columns = zip(detector.classes, on[first:end].T, strict=True)
        found[recording.name] = [
            sedadapt.Event(*map(seconds, run), label) for label, column in columns for run in runs(column)
        ]
    return found


def detected(tflite, domain, gain_db):
    gain = np.float32(10 ** (gain_db / 20))
    louder = (memory_recording(r.name, gain * r.read(r.sample_rate), r.sample_rate) for r in domain.recordings)
    return sedadapt.detect(tflite, Domain(domain.name, tuple(louder))).labels


def f1(domain, found, by_middles):
    if by_middles:
        return event_scores(*map(middles, (domain.labels, found)), collar_seconds=0.06).class_mean_f1
    return segment_scores(domain.labels, found, segment_seconds=0.1).class_mean_f1


def add_rows(path, rows):
    with path.open("a", newline="") as file:
        table = csv.DictWriter(file, rows[0], delimiter="\t", lineterminator="\n")
        if not file.tell():
            table.writeheader()
        table.writerows({k: f"{v:.3f}" if isinstance(v, float) else v for k, v in row.items()} for row in rows)


def main(source, targets, out, by_middles, seed):
    data, model = {"validation": source / "validation", "seed": seed}, out / f"{source.name}-{seed}"
    if not model.exists():
        sedadapt.train(source / "train", out=model, **data)
    unadapted = sedadapt.load_detector(model)
    for target in targets:
        pair, results = {"source": source.name, "target": target.name, "seed": seed}, [unadapted]
        audio = next(folder for folder in (target / "unlabelled", target / "train") if folder.exists())
        method = replace(auto(), stages=[Watched(stage, results) for stage in auto().stages])
        adapted = sedadapt.adapt(unadapted, source=source / "train", target=audio, method=method, **data)
        validation, test, rows = labelled(target / "validation"), labelled(target / "test"), []
        features = labelled_features(validation, unadapted)
        for stage, detector in zip(adapted.history["adaptation"]["stages"], results, strict=True):
            signals = {name: float(np.mean(stage[name])) for name in ("score", "fired", "source_f1", "probe_f1")}
            row = {"stage": stage["name"], "passed": not stage["dropped"], **signals}
            rows.append(pair | row | {"true_f1": f1(validation, heard(detector, features, validation), by_middles)})
        add_rows(out / "stages.tsv", rows)
        tflite = sedadapt.export(adapted, out=f"{model}-{target.name}").tflite
        figures = {"unadapted": f1(test, heard(unadapted, labelled_features(test, unadapted), test), by_middles)}
        figures |= {f"{gain:+} dB": f1(test, detected(tflite, test, gain), by_middles) for gain in (0, -20, 20)}
        add_rows(out / "test.tsv", [pair | {"kept": adapted.history["adaptation"]["kept"]} | figures])
        print(*pair.values(), *(f"{name} {value:.3f}" for name, value in figures.items()), sep="\t", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("targets", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--middles", action="store_true", dest="by_middles")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
