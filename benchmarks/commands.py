"""Time each command, and its Python function, on an input of the usual size and on one of ten times that.

    python benchmarks/commands.py [COMMAND ...]

Figures are CPU seconds: a command's include start-up, and a function's leave out the import of its module. The audio is
synthetic 16 kHz WAV, and needs 2 GB of temporary space. Training gets few steps, as their cost does not depend on the
amount of audio.
"""

import argparse
import logging
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
from scoring import case
from truth import answer

import sedadapt
from sedadapt.formats.writing import table_rows
from sedadapt.toolkit import synthetic_domain, write_wav

RATE = 16_000
SIZES = 1, 10
TFLITE = "../run/detector.tflite"
OUT, EVENTS = {"out": "out/result"}, {"out": "out/events.csv"}
FEW_STEPS = {"target": "site", "steps": 10, "adapt_steps": 32, **OUT}
SEASON = {"counts": "out/counts.csv", "activity": "out/activity.png", "clips": "out/clips"}
CASES = [
    ("run", "`compact`, from 20 min to 30 min", [], {"source": "studio", **FEW_STEPS}),
    ("run", "`yamnet`, from 30 clips to 30 min", [], {"source": "clips", **FEW_STEPS}),
    ("run", "`--audioset`, to 30 min", [], {"audioset": "Dog", **FEW_STEPS}),
    ("detect", "30 min, with counts, activity and clips", [TFLITE, "site"], EVENTS | SEASON),
    ("calibrate", "30 min", [TFLITE, "site"], {"false_alarms_per_hour": 600}),
    ("review", "30 min, with `--out`", [TFLITE, "site"], OUT),
    ("learn", "100 answers, with `compact`", ["answered"], {}),
    ("evaluate", "10,000 events", ["truth.tsv", "found.tsv"], {}),
    ("evaluate", "30 min, with `--scores`", ["site", "events.tsv"], {"scores": "scores"}),
    ("convert", "10,000 events", ["truth.tsv"], EVENTS),
    ("convert", "The same in `.xlsx`", ["truth.xlsx"], EVENTS),
    ("diagnose", "20 min and 30 min", ["studio", "site"], {}),
    ("mix", "30 clips to 30 min", ["clips"], {"backgrounds": "site", "minutes": 15, **OUT}),
    ("export", "`compact`", ["../run/model"], OUT),
]


def write_domain(folder, name, minutes):
    """Dated files. Ten minutes are repeated at other gains, so that no file is a copy."""
    folder.mkdir(parents=True)
    sounds, labels = [(each.read(RATE), events) for each, events in synthetic_domain(name, "train", minutes=10)], {}
    for number, gain in enumerate(np.linspace(0.5, 1, 4 * minutes)):
        file = f"{datetime(2026, 4, 1) + number * timedelta(minutes=20):%Y%m%d_%H%M%S}.wav"
        samples, labels[file] = sounds[number % len(sounds)]
        write_wav(folder / file, gain * samples, RATE)
    sedadapt.write_labels(folder / "labels.tsv", labels)
    return labels


def write_inputs(folder, size):
    write_domain(folder / "studio", "studio", 20 * size)
    truth = write_domain(folder / "site", "site", 30 * size)
    recordings = synthetic_domain("studio", "clips", minutes=5 * size)
    events = [(recording, event) for recording, own in recordings for event in own]
    for number, (recording, event) in enumerate(events[: 30 * size]):
        (own := folder / "clips" / event.label).mkdir(parents=True, exist_ok=True)
        samples = recording.read(RATE)[round(event.onset_seconds * RATE) : round(event.offset_seconds * RATE)]
        write_wav(own / f"{number}.wav", samples, RATE)
    cases = {f"{seed}.wav": case(10, classes=10, seed=seed) for seed in range(1000 * size)}
    for side, name in enumerate(("truth", "found")):
        sedadapt.write_labels(folder / f"{name}.tsv", {file: sides[side] for file, sides in cases.items()})
    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in table_rows({file: sides[0] for file, sides in cases.items()}):
        sheet.append(row)
    book.save(folder / "truth.xlsx")
    if not (run := folder.with_name("run")).exists():
        sedadapt.run(source=folder / "studio", target=folder / "site", out=run, steps=200, method="remix(steps=100)")
    sedadapt.detect(run, folder / "site", out=folder / "events.tsv", scores=folder / "scores")
    return truth


def answered(folder, truth, count):
    with sedadapt.review_round(shutil.copytree(folder / "../run", folder / "answered"), folder / "site") as review:
        answer(review, truth, count)


def seconds(work, *arguments, **options):
    def used():
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before = used()
    work(*arguments, **options)
    after = used()
    shutil.rmtree("out", ignore_errors=True)
    return after - before


def command(*arguments, **options):
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    done = subprocess.run([sys.executable, "-m", "sedadapt", *arguments, *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def row(name, description, figures):
    cells = ("" if each is None else f"{each:.1f}" for each in figures)
    print("|", " | ".join([name, description, *cells]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", help="only these")
    wanted = parser.parse_args().commands
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {Path(scratch, str(size)): size for size in SIZES}
        truths = {folder: write_inputs(folder, size) for folder, size in folders.items()}
        print("| | Usual input | Command | Ten times | Function | Ten times |\n" + "|---" * 6 + "|")
        if not wanted or {"review", "learn"} & set(wanted):
            answering = [seconds(answered, folder, truths[folder], 100 * size) for folder, size in folders.items()]
            row("`review_round`", "30 min and 100 answers", [None, None, *answering])
        for name, description, arguments, options in CASES:
            if name in wanted or not wanted:
                figures = []
                for work, *first in ((command, name), (getattr(sedadapt, name),)):
                    for folder in folders:
                        os.chdir(folder)
                        figures.append(seconds(work, *first, *arguments, **options))
                row(f"`{name}`", description, figures)


if __name__ == "__main__":
    main()
