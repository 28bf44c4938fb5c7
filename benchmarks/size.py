"""Time and peak memory of `train` and `adapt` as the audio grows.

    python benchmarks/size.py [--steps N]

Each case is a command of its own, start-up included. The audio is 16 kHz WAV: short files are hard links to one minute
of generated sound, and long ones repeat it, so the temporary folder needs 3 GB. Steps are few, because their time and
memory do not depend on the amount of audio.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np

from sedadapt.audio import to_pcm16

RATE = 16000


def minute(classes):
    """Tones over noise, as 16-bit samples, and their events."""
    audio, events = np.random.default_rng(0).normal(0, 0.01, 60 * RATE), []
    for second in range(0, 60, 2):
        label = second // 2 % classes
        audio[second * RATE :][:RATE] += 0.1 * np.sin(2 * np.pi * 300 * 1.1**label * np.arange(RATE) / RATE)
        events.append((second, second + 1, f"tone{label}"))
    return to_pcm16(audio).tobytes(), events


def made(folder, hours, file_minutes, classes):
    folder.mkdir()
    (samples, events), rows = minute(classes), ["filename\tonset\toffset\tevent_label"]
    with wave.open(str(folder / "0.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for _ in range(file_minutes):
            file.writeframes(samples)
    for number in range(round(hours * 60 / file_minutes)):
        if number:
            (folder / f"{number}.wav").hardlink_to(folder / "0.wav")
        for start in range(0, 60 * file_minutes, 60):
            rows += [f"{number}.wav\t{start + onset}\t{start + offset}\t{label}" for onset, offset, label in events]
    (folder / "labels.tsv").write_text("\n".join(rows))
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
        root, models = Path(scratch), {}
        for hours, file_minutes, classes in ((0.5, 1, 3), (5, 1, 3), (20, 1, 30)):
            source, model = made(root / f"source{hours}", hours, file_minutes, classes), root / f"model{hours}"
            measure(f"`train`, {hours} h, {classes} classes", "train", source, "--out", model, "--steps", steps)
            models[hours] = model, "--source", source
        for source_hours, hours, file_minutes in ((0.5, 0.5, 1), (0.5, 5, 1), (0.5, 50, 1), (20, 50, 25 * 60)):
            target = made(root / "target", hours, file_minutes, 3)
            name = f"`adapt`, {hours} h in {round(hours * 60 / file_minutes)} files, {source_hours} h of source"
            measure(name, "adapt", *models[source_hours], "--target", target, "--out", root / "out", "--steps", steps)
            shutil.rmtree(target)
            shutil.rmtree(root / "out")


if __name__ == "__main__":
    main()
