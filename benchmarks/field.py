"""Alerts at field sites: the default detector beside stock YAMNet, as the mean over the sites given.

    python benchmarks/field.py sites/street sites1/street --out field
    python benchmarks/field.py sites/home --out field --rows adapted compact

A site holds source/, a folder of clips for each class, unlabelled/, and validation/ and test/ with a labels.tsv each.
An event is found if a detection of its class touches it. Detected time over 1 s from such an event is a false alarm,
counted once in each 5 s. The same command goes on after an interruption. To tune, add `--scored validation`.
"""

import argparse
import time
import zipfile
import zlib
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from truth import alerts

import sedadapt
from sedadapt.data.domain import Domain
from sedadapt.data.memory import memory_recording
from sedadapt.events import Event
from sedadapt.models.yamnet import yamnet_file
from sedadapt.toolkit import labelled

AUDIOSET = {
    "cat": ["Cat", "Meow"],
    "clock_alarm": ["Alarm clock", "Alarm"],
    "coughing": ["Cough"],
    "crying_baby": ["Baby cry, infant cry", "Crying, sobbing"],
    "dog": ["Dog", "Bark"],
    "door_wood_knock": ["Knock"],
    "glass_breaking": ["Shatter", "Glass"],
    "horn": ["Vehicle horn, car horn, honking", "Toot"],
    "siren": ["Siren"],
}
"""Stock YAMNet reports a class for any of its names. A detector with no clips is given the first."""
ROWS = ["stock", "named", "unadapted", "adapted", "quieter", "louder", "compact"]
RATE = 16000


def stock(truth):
    """The published file every 0.48 s, at a threshold of 0.2, on each recording brought to an RMS of 0.1."""
    known = zipfile.ZipFile(path := yamnet_file()).read("yamnet_label_list.txt").decode().splitlines()
    model, found = Interpreter(str(path)), {}
    model.allocate_tensors()
    for recording in truth.recordings:
        audio, found[recording.name] = recording.read(RATE), []
        audio = audio * 0.1 / audio.std()
        for start in range(0, len(audio) - 15600, 7680):
            model.set_tensor(model.get_input_details()[0]["index"], audio[start : start + 15600])
            model.invoke()
            scores = model.get_tensor(model.get_output_details()[0]["index"])[0]
            on = [name for name in truth.classes if max(scores[known.index(each)] for each in AUDIOSET[name]) > 0.2]
            found[recording.name] += [Event(start / RATE + 0.24, start / RATE + 0.72, name) for name in on]
    return found


def at_gain(domain, gain):
    """As a 16-bit recorder would store it."""
    rounded = (np.rint(np.clip(gain * each.read(RATE), -1, 1) * 2**15) / 2**15 for each in domain.recordings)
    pairs = zip(domain.recordings, rounded, strict=True)
    return Domain(domain.name, tuple(memory_recording(each.name, audio, RATE) for each, audio in pairs))


def made(folder, make):
    """A folder with a detector.tflite, which is made first if it is not there."""
    if not folder.exists():
        make(folder)
    return folder / "detector.tflite"


def detections(row, site, truth, out):
    source, target = site / "source", site / "unlabelled"

    def run(folder):
        start = time.process_time()
        result = sedadapt.run(source=source, target=target, out=folder)
        print(f"{site}: run took {time.process_time() - start:.0f} CPU s", flush=True)
        sedadapt.save_detector(result.unadapted, out / "source")

    def named(folder):
        model = sedadapt.train(audioset=[AUDIOSET[name][0] for name in truth.classes])
        model = sedadapt.adapt(model, target=target, rename={AUDIOSET[name][0]: name for name in truth.classes})
        sedadapt.export(model, out=folder)

    def compact(folder):
        sedadapt.run(source=source, target=target, arch="compact", out=folder)

    if row == "stock":
        return stock(truth)
    make = {"named": named, "compact": compact}.get(row, run)
    model = made(out / make.__name__, make)
    if row == "unadapted":
        model = made(out / row, lambda folder: sedadapt.export(out / "source", out=folder))
    gain = {"quieter": 0.1, "louder": 10}.get(row)
    audio, start = at_gain(truth, gain) if gain else truth.unlabelled(), time.process_time()
    found = sedadapt.detect(model, audio, workers=1).labels
    speed = audio.duration_seconds / (time.process_time() - start)
    print(f"{site}: {row} is {model.stat().st_size / 1e6:.2f} MB, at {speed:.0f} times real time", flush=True)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sites", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the detectors")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS[:-1])
    parser.add_argument("--scored", default="test", help="the split to score")
    args = parser.parse_args()
    for row in args.rows:
        figures = []
        for site in args.sites:
            truth, out = labelled(site / args.scored), args.out / f"{site.name}-{zlib.crc32(bytes(site.resolve())):08x}"
            hours = truth.unlabelled().duration_seconds / 3600
            figures.append(alerts(truth.labels, detections(row, site, truth, out), truth.classes, hours))
        f1, recall, per_hour = np.mean(figures, 0)
        each = ", ".join(f"{own[0]:.3f}" for own in figures)
        print(
            f"| {row} | F1 {f1:.3f} ({each}) | recall {recall:.2f} | {per_hour:.1f} false alarms an hour |", flush=True
        )
