"""Time and peak memory of `train` and `adapt` as the audio grows.

    python benchmarks/size.py [--steps N]

Each case is a command of its own, start-up included. The audio is generated 16 kHz WAV in files of a minute,
and needs 1.2 GB of temporary space.
Steps are few, because their time and memory do not depend on the amount of audio.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sedadapt.audio import write_wav

RATE = 16000


def minute(classes):
    """Tones over noise, and their events."""
    audio, events = np.random.default_rng(0).normal(0, 0.01, 60 * RATE), []
    for second in range(0, 60, 2):
        label = second // 2 % classes
        audio[second * RATE :][:RATE] += 0.1 * np.sin(2 * np.pi * 300 * 1.1**label * np.arange(RATE) / RATE)
        events.append((second, second + 1, f"tone{label}"))
    return audio, events


def made_source(folder, hours, classes):
    """Each file has its own gain, or all would be known for copies of the one that is set aside."""
    folder.mkdir(parents=True)
    (audio, events), rows = minute(classes), ["filename\tonset\toffset\tevent_label"]
    for number, gain in enumerate(np.linspace(0.5, 2, round(hours * 60))):
        write_wav(folder / f"{number}.wav", gain * audio, RATE)
        rows += [f"{number}.wav\t{onset}\t{offset}\t{label}" for onset, offset, label in events]
    (folder / "labels.tsv").write_text("\n".join(rows))
    return folder


def made_target(folder, hours, file):
    folder.mkdir()
    for number in range(round(hours * 60)):
        (folder / f"{number}.wav").hardlink_to(file)
    return folder


def measure(name, *arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "sedadapt", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read())
    peak_gb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    print(f"| {name} | {cpu:.0f} | {wall:.0f} | {peak_gb:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=10)
    steps = parser.parse_args().steps
    print("| Case | CPU seconds | Wall seconds | Peak GB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for hours, classes, target_hours in ((0.5, 3, 0.5), (10, 30, 50)):
            root = Path(scratch, str(hours))
            source = made_source(root / "source", hours, classes)
            target = made_target(root / "target", target_hours, source / "0.wav")
            options = "--arch", "compact", "--steps", steps, "--out", root / "model"
            measure(f"`train`, {hours} h, {classes} classes", "train", source, *options)
            options = "--source", source, "--target", target, "--steps", steps, "--out", root / "adapted"
            measure(f"`adapt` that to {target_hours} h", "adapt", root / "model", *options)


if __name__ == "__main__":
    main()
