"""Time ``mix`` for one hour of soundscapes, half clean and half over a background. Figures are CPU seconds.

python benchmarks/mixing.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import sedadapt
from sedadapt.audio import write_wav

RATE = 44_100


def main():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def noise(name, seconds, decay=0.0):
            time_seconds = np.arange(round(seconds * RATE)) / RATE
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_wav(folder / name, rng.normal(0, 0.1, len(time_seconds)) * np.exp(-decay * time_seconds), RATE)
            return folder / name

        for index in range(450):
            noise(f"clips/class{index % 3}/{index}.wav", rng.uniform(0.5, 2.5), decay=1)
        for index in range(6):
            noise(f"noise/{index}.wav", 300)
        responses = {"room": noise("room.wav", 1, decay=8), "device": noise("device.wav", 0.05, decay=200)}
        for name, options in {"plain": {}, "with a room and a device": responses}.items():
            start = time.process_time()
            sedadapt.mix(folder / "clips", backgrounds=folder / "noise", out=folder / name, minutes=30, **options)
            print(f"{name}: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
