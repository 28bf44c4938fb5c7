"""Time decoding from 44.1 kHz stereo to 16 kHz mono beside ``librosa.load``. Figures are CPU seconds per hour.

python benchmarks/decoding.py
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import av
import librosa
import numpy as np

from sedadapt.audio import read_audio

SECONDS = 120


def per_hour(read):
    times = []
    for _ in range(3):
        start = time.process_time()
        read()
        times.append(time.process_time() - start)
    return f"{min(times) * 3600 / SECONDS:.1f}"


def main():
    noise = np.random.default_rng(0).normal(0, 1500, (2, SECONDS * 44_100)).astype(np.int16)
    with tempfile.TemporaryDirectory() as scratch:
        for suffix, codec in {"wav": "pcm_s16le", "flac": "flac", "mp3": "mp3", "m4a": "aac"}.items():
            path = Path(scratch, f"noise.{suffix}")
            with av.open(str(path), "w") as container:
                stream = container.add_stream(codec, rate=44_100, layout="stereo")
                frame = av.AudioFrame.from_ndarray(noise, format="s16p", layout="stereo")
                frame.rate, frame.pts = 44_100, 0
                container.mux(stream.encode(frame) + stream.encode(None))
            theirs = "-" if suffix == "m4a" else per_hour(partial(librosa.load, path, sr=16_000))
            print(f"{suffix}: sedadapt {per_hour(partial(read_audio, path, 16_000))}, librosa {theirs}")


if __name__ == "__main__":
    main()
