"""Time decoding to 16 kHz mono.

python benchmarks/decoding.py           44.1 kHz stereo beside ``librosa.load``, in CPU seconds per hour
python benchmarks/decoding.py FOLDER    decode a folder on all cores and do nothing else, for detect.py to time
"""

import multiprocessing
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import av
import numpy as np

from sedadapt.audio import find_audio, probe, read_audio, stream_audio

SECONDS = 120


def per_hour(read):
    times = []
    for _ in range(3):
        start = time.process_time()
        read()
        times.append(time.process_time() - start)
    return f"{min(times) * 3600 / SECONDS:.1f}"


def decode(path, start_seconds=0, seconds=np.inf):
    np.empty(16 << 20, np.uint8)  # As detect does, so that glibc keeps freed buffers.
    for block in stream_audio(path, 16_000, start_seconds):
        if (seconds := seconds - len(block) / 16_000) <= 0:
            break


def decode_folder(folder):
    """A single file is cut into a part for each core."""
    paths, cores = find_audio(folder), os.cpu_count()
    jobs = [(path,) for path in paths]
    if len(paths) == 1:
        seconds = probe(paths[0]).duration_seconds / cores
        jobs = [(paths[0], part * seconds, seconds) for part in range(cores)]
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        pool.starmap(decode, jobs)


def main():
    import librosa

    noise = np.random.default_rng(0).normal(0, 1500, (2, SECONDS * 44_100)).astype(np.int16)
    with tempfile.TemporaryDirectory() as scratch:
        for suffix, codec in {"wav": "pcm_s16le", "flac": "flac", "mp3": "mp3", "m4a": "aac"}.items():
            path = Path(scratch, f"noise.{suffix}")
            with av.open(str(path), "w") as container:
                stream = container.add_stream(codec, rate=44_100, layout="stereo")
                frame = av.AudioFrame.from_ndarray(noise, format="s16p", layout="stereo")
                frame.rate, frame.pts = 44_100, 0
                container.mux(stream.encode(frame) + ([] if codec == "mp3" else stream.encode(None)))
            theirs = "-" if suffix == "m4a" else per_hour(partial(librosa.load, path, sr=16_000))
            print(f"{suffix}: sedadapt {per_hour(partial(read_audio, path, 16_000))}, librosa {theirs}")


if __name__ == "__main__":
    decode_folder(sys.argv[1]) if sys.argv[1:] else main()
