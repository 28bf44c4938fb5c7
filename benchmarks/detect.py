"""Time `sedadapt detect` beside the papers' pipeline: librosa features, the `acrnn` network and Keras's `predict`.

    python benchmarks/detect.py [HOURS] [--formats wav flac mp3 m4a] [--baseline-hours H]

The audio is 44.1 kHz mono, as one file and as files of 10 s; ten hours of WAV take 3.2 GB in the temporary folder.
Times are wall-clock, on all cores. `detect` is timed as a command, start-up included. The baseline is timed warm, with
its best batch size, without start-up, and with features computed on every core. It holds a whole recording in memory,
so it gets at most `--baseline-hours` of audio, and its time is scaled up. Needs the `test` extra.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import librosa
import numpy as np
import psutil
from device import CLASSES, exported

from sedadapt.audio import read_audio, to_pcm16
from sedadapt.models.architectures import ACRNN, COMPACT
from sedadapt.models.detector import Detector

RATE, CLIP_SECONDS, SEQUENCE = 44100, 10, 256
CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "m4a": "aac"}


def write(path, clips):
    """One clip, so many times over. Packets are repeated, as encoding ten hours would outlast the benchmark."""
    audio = np.random.default_rng(0).normal(0, 0.03, RATE * CLIP_SECONDS)
    with av.open(path, "w") as file:
        stream = file.add_stream(CODECS[path.suffix[1:]], RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(to_pcm16(audio)[None], "s16", "mono")
        frame.rate = RATE
        if path.suffix == ".flac":  # Its packets are numbered, and it encodes quickly.
            for clip in range(clips):
                frame.pts = clip * len(audio)
                file.mux(stream.encode(frame))
            return file.mux(stream.encode())
        packets = [(bytes(packet), packet.duration) for packet in stream.encode(frame) + stream.encode()]
        packets, samples = [each for each in packets if each[1] == packets[0][1]], 0
        while samples < clips * len(audio):
            for data, duration in packets:
                packet = av.Packet(data)
                packet.stream, packet.pts, packet.dts, packet.duration = stream, samples, samples, duration
                packet.time_base = stream.codec_context.time_base
                file.mux(packet)
                if (samples := samples + duration) >= clips * len(audio):
                    break


def made(folder, suffix, clips, one_file):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    write(first := folder / f"0.{suffix}", clips if one_file else 1)
    for index in range(1, 1 if one_file else clips):
        shutil.copy(first, folder / f"{index}.{suffix}")
    return folder


class Baseline:
    def __init__(self):
        import keras

        detector, features = Detector.build(ACRNN, CLASSES), keras.Input((SEQUENCE, 40))
        self.model = keras.Model(features, keras.ops.sigmoid(detector.classifier(detector.mapping(features))))
        self.batch_size = min((8, 32, 128), key=self._predicting_seconds)

    def _predicting_seconds(self, batch_size):
        for _ in range(2):
            start = time.monotonic()
            self.model.predict(np.zeros((128, SEQUENCE, 40), np.float32), batch_size, verbose=0)
        return time.monotonic() - start

    def seconds(self, paths):
        def features(path):
            # librosa cannot read M4A without an ffmpeg program, so it borrows our decoder.
            audio = read_audio(path, RATE) if path.suffix == ".m4a" else librosa.load(path, sr=RATE)[0]
            mel = librosa.feature.melspectrogram(y=audio, sr=RATE, hop_length=1024, window="hamming", n_mels=40)
            return np.log(mel.T + 1e-10)

        start = time.monotonic()
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            frames = np.concatenate(list(threads.map(features, paths)))
        sequences = np.pad(frames, [(0, -len(frames) % (2 * SEQUENCE)), (0, 0)]).reshape(-1, SEQUENCE, 40)
        self.model.predict(sequences, self.batch_size, verbose=0)
        return time.monotonic() - start


def detecting(tflite, audio, out):
    """Seconds, cores kept busy, and the peak memory of the command and its workers together."""
    out.unlink(missing_ok=True)
    start, before, memory = time.monotonic(), sum(os.times()[2:4]), 0
    command = [sys.executable, "-m", "sedadapt", "detect", tflite, audio, "--out", out]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                memory = max(memory, sum(each.memory_info().rss for each in (process, *process.children(True))))
                process.wait(0.25)
        if not out.exists():
            sys.exit(process.stderr.read().decode())
    seconds = time.monotonic() - start
    return seconds, (sum(os.times()[2:4]) - before) / seconds, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hours", type=float, nargs="?", default=10)
    parser.add_argument("--formats", nargs="+", choices=list(CODECS), default=list(CODECS))
    parser.add_argument("--baseline-hours", type=float, default=1)
    options = parser.parse_args()
    clips = max(1, round(options.hours * 3600 / CLIP_SECONDS))
    baseline_clips = min(clips, max(1, round(options.baseline_hours * 3600 / CLIP_SECONDS)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tflite, baseline, audio = exported(COMPACT, folder), Baseline(), folder / "audio"
        print(f"{options.hours:g} hours; the baseline's batch size is {baseline.batch_size}\n")
        print("| Format | Files | Baseline, s | `detect`, s | Ratio | Cores busy | MB |\n|---|---|---|---|---|---|---|")
        for suffix in options.formats:
            baseline.seconds(made(audio, suffix, 1, True).iterdir())
            for one_file in (True, False):
                theirs = baseline.seconds(made(audio, suffix, baseline_clips, one_file).iterdir())
                theirs *= clips / baseline_clips
                ours, cores, memory = detecting(tflite, made(audio, suffix, clips, one_file), folder / "events.tsv")
                figures = f"{theirs:.1f} | {ours:.1f} | {theirs / ours:.1f} | {cores:.1f} | {memory / 1e6:.0f}"
                print(f"| {suffix} | {1 if one_file else clips} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
