"""Time the commands that do not train, and their Python functions, on a small and a large input.

    python benchmarks/commands.py RESULT [COMMAND ...]

RESULT is a folder that `sedadapt run` or `sedadapt demo` wrote. Figures are CPU seconds: a command's include start-up,
and a function's leave out the import of its module. The audio is generated 44.1 kHz WAV, and needs 2 GB of temporary
space.
"""

import argparse
import logging
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np
from scoring import case

import sedadapt
from sedadapt.audio import to_pcm16, write_wav
from sedadapt.data.folders import unlabelled_folder
from sedadapt.mixing.synthetic import synthetic_domain

RATE = 44_100


def write_inputs():
    """Fill the current folder."""
    minute = np.concatenate([each.read(RATE) for each in synthetic_domain("site", "test", minutes=1).recordings])
    for name, minutes in {"minute.wav": 1, "hour.wav": 60}.items():
        with wave.open(name, "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            for _ in range(minutes):
                file.writeframesraw(to_pcm16(minute).tobytes())
    for folder, file, count in (("minutes", "minute.wav", 4320), ("hours", "hour.wav", 2), ("days", "hour.wav", 72)):
        Path(folder).mkdir()
        for number in range(count):
            os.link(file, f"{folder}/{number}.wav")
    for size, recordings in {"small": 10, "large": 10_000}.items():
        cases = {f"{seed}.wav": case(10, classes=10, seed=seed) for seed in range(recordings)}
        for side, name in enumerate(("truth", "found")):
            sedadapt.write_labels(f"{name}_{size}.tsv", {file: sides[side] for file, sides in cases.items()})
    rng = np.random.default_rng(0)
    for size, clips in {"small": 30, "large": 3000}.items():
        for number in range(clips):
            (folder := Path(f"clips_{size}/class{number % 3}")).mkdir(parents=True, exist_ok=True)
            write_wav(folder / f"{number}.wav", rng.normal(0, 0.1, rng.integers(RATE // 2, 2 * RATE)), RATE)


def cases(result):
    """A command, a description, its arguments and its options."""
    tflite, out = result / "detector.tflite", {"out": "out/result.jsonl"}
    for size, events in {"small": "100 events in 10 files", "large": "100,000 events in 10,000 files"}.items():
        yield "evaluate", events, [f"truth_{size}.tsv", f"found_{size}.tsv"], {}
        yield "convert", events, [f"truth_{size}.tsv"], out
    out = {"out": "out/result"}
    yield "diagnose", "1 min on each side", ["minute.wav"] * 2, {}
    yield "diagnose", "72 h in 4,320 files, and in 72", ["minutes", "days"], {}
    yield "mix", "30 clips to 2 min", ["clips_small"], {"backgrounds": "minute.wav", "minutes": 1, **out}
    yield "mix", "3,000 clips to 2 h", ["clips_large"], {"backgrounds": "hours", "minutes": 60, **out}
    for length, audio in {"1 min": "minute.wav", "2 h": "hours"}.items():
        yield "review", length, [tflite, audio], out
        yield "calibrate", length, [tflite, audio], {"false_alarms_per_hour": 600}
    yield "detect", "1 h, with `--plot`", [tflite, "hour.wav"], {"out": "out/events.tsv", "plot": "out/events.png"}
    yield "export", "float", [result / "model"], out
    yield "export", "quantised, checked on 1 min", [result / "model"], {"quantize": True, "check": "minute.wav", **out}


def command_seconds(*arguments, **options):
    words = [f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in options.items()]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, "-m", "sedadapt", *arguments, *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    shutil.rmtree("out", ignore_errors=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def function_seconds(function, *arguments, **options):
    start = time.process_time()
    function(*arguments, **options)
    seconds = time.process_time() - start
    shutil.rmtree("out", ignore_errors=True)
    return seconds


def report_seconds(result, target):
    from sedadapt.report.page import Report

    detector = sedadapt.load_detector(result / "model")
    domains = unlabelled_folder("minute.wav"), unlabelled_folder(target)
    return function_seconds(lambda: Report.of(detector, detector, *domains).html())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("result", type=lambda text: Path(text).resolve())
    parser.add_argument("commands", nargs="*", help="only these; report counts as one")
    given = parser.parse_args()
    logging.disable(logging.WARNING)

    def wanted(name):
        return name in given.commands or not given.commands

    def row(name, description, *seconds):
        figures = ("" if each is None else f"{each:.2f}" for each in seconds)
        print("|", " | ".join([name, description, *figures]), "|", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_inputs()
        print("| | Input | Command | Function |\n|---|---|---|---|")
        row("`--help`", "", command_seconds("--help"), None)
        for name, description, arguments, options in sorted(cases(given.result), key=lambda each: each[0]):
            if wanted(name):
                command = command_seconds(name, *arguments, **options)
                row(f"`{name}`", description, command, function_seconds(getattr(sedadapt, name), *arguments, **options))
        for length, target in {"1 min": "minute.wav", "72 h": "days"}.items() if wanted("report") else ():
            row("The report", f"{length} of target", None, report_seconds(given.result, target))


if __name__ == "__main__":
    main()
