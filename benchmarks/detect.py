"""Time `sedadapt detect` with `compact`: on WAV beside the papers' pipeline, and otherwise beside decoding alone.

    python benchmarks/detect.py [HOURS] [--formats wav flac mp3 m4a] [--audio DIR [--prepare]]
                                [--baseline-hours H] [--compressed-hours H]

The audio is 44.1 kHz mono, as one file and as files of 10 s; by default it takes 8 GB. `--audio` keeps it for later
runs, and `--prepare` only makes it. Each file is read once before it is timed. The detector is untrained, with
thresholds near the top of its scores; the table says how many events it found.

Times are wall-clock, on all cores. `detect` and decoding alone (`decoding.py FOLDER`) are each timed once, as commands,
start-up included. The papers' pipeline is librosa features, `acrnn` in stock layers and Keras's `predict`. It gets the
better of two runs, its best batch size, no start-up, and a thread for each core to compute files' features in. It holds
a whole recording in memory, so it gets `--baseline-hours` of audio, and its time is scaled up. Needs the `test` extra.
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
from functools import partial
from itertools import product
from pathlib import Path

import av
import librosa
import numpy as np
import psutil

import sedadapt
from sedadapt.audio import to_pcm16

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


def made(cache, suffix, clips, one_file):
    """A folder with so many clips of audio, made unless an earlier run has."""
    folder = cache / f"{suffix}_{clips}_{'joined' if one_file else 'apart'}"
    if not folder.exists():
        (draft := folder.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        write(first := draft / f"0.{suffix}", clips if one_file else 1)
        for index in range(1, 1 if one_file else clips):
            shutil.copy(first, draft / f"{index}.{suffix}")
        draft.rename(folder)
    return folder


def read_once(folder):
    for path in folder.iterdir():
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def timed(work):
    """Seconds, and the cores that this process and its children kept busy."""
    start, before = time.monotonic(), sum(os.times()[:4])
    work()
    seconds = time.monotonic() - start
    return seconds, (sum(os.times()[:4]) - before) / seconds


class Baseline:
    def __init__(self):
        import keras
        from steps import stock

        from sedadapt.models.architectures import ACRNN
        from sedadapt.models.detector import Detector

        detector, features = Detector.build(ACRNN, ("a", "b", "c")), keras.Input((SEQUENCE, 40))
        logits = stock(detector.classifier)(stock(detector.mapping)(features))
        self.model = keras.Model(features, keras.ops.sigmoid(logits))
        self.batch_size = min((8, 32, 128), key=self._predicting_seconds)

    def _predicting_seconds(self, batch_size):
        sequences = np.zeros((128, SEQUENCE, 40), np.float32)
        self.model.predict(sequences[:batch_size], batch_size, verbose=0)
        return timed(lambda: self.model.predict(sequences, batch_size, verbose=0))[0]

    def run(self, folder):
        def features(path):
            audio = librosa.load(path, sr=RATE)[0]
            mel = librosa.feature.melspectrogram(y=audio, sr=RATE, hop_length=1024, window="hamming", n_mels=40)
            return np.log(mel.T + 1e-10)

        with ThreadPoolExecutor(os.cpu_count()) as threads:
            frames = np.concatenate(list(threads.map(features, folder.iterdir())))
        sequences = np.pad(frames, [(0, -len(frames) % (2 * SEQUENCE)), (0, 0)]).reshape(-1, SEQUENCE, 40)
        self.model.predict(sequences, self.batch_size, verbose=0)


def dense_thresholds(tflite, clip):
    (frames,) = sedadapt.frame_scores(tflite, clip).values()
    highest = np.quantile(frames.scores[len(frames.scores) // 4 :], 0.99, 0)  # Past the start, where state is empty.
    return [f"--threshold={name}={score}" for name, score in zip(frames.classes, highest, strict=True)]


def detecting(tflite, audio, out, options):
    """Seconds, cores kept busy, and the peak memory of the command and its workers together."""
    command, memory = [sys.executable, "-m", "sedadapt", "detect", tflite, audio, "--out", out, *options], [0]

    def run():
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            while process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    memory.append(sum(each.memory_info().rss for each in (process, *process.children(True))))
                    process.wait(0.5)
            if not out.exists():
                sys.exit(process.stderr.read().decode())

    out.unlink(missing_ok=True)
    read_once(audio)
    return *timed(run), max(memory)


def decoding(audio):
    read_once(audio)
    return timed(partial(subprocess.check_call, [sys.executable, Path(__file__).with_name("decoding.py"), audio]))


def compare(cache, scratch, clips, baseline_clips):
    from device import exported

    from sedadapt.models.architectures import COMPACT

    tflite, baseline = exported(COMPACT, scratch), Baseline() if "wav" in clips else None
    print("| Format | Hours | Files | Beside | Its s | Cores busy | `detect`, s | Cores busy | MB | Events | Result |")
    print("|---" * 11 + "|")
    for (suffix, count), one_file in product(clips.items(), (True, False)):
        audio, out = made(cache, suffix, count, one_file), scratch / "events.tsv"
        ours, cores, memory = detecting(tflite, audio, out, dense_thresholds(tflite, made(cache, suffix, 1, True)))
        if suffix == "wav":
            sample = made(cache, suffix, baseline_clips, one_file)
            theirs, their_cores = min(timed(partial(baseline.run, sample)) for _ in range(2))
            theirs *= count / baseline_clips
            beside, result = "the papers' pipeline", f"{theirs / ours:.1f} times as fast"
        else:
            theirs, their_cores = decoding(audio)
            beside, result = "decoding alone", f"{ours / theirs:.2f} times as long"
        case = f"{suffix} | {count * CLIP_SECONDS / 3600:g} | {1 if one_file else count} | {beside}"
        events = sum(map(len, sedadapt.read_labels(out).values()))
        figures = f"{theirs:.1f} | {their_cores:.1f} | {ours:.1f} | {cores:.1f} | {memory / 1e6:.0f} | {events}"
        print(f"| {case} | {figures} | {result} |", flush=True)


def clips_in(hours):
    return max(1, round(hours * 3600 / CLIP_SECONDS))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hours", type=float, nargs="?", default=10)
    parser.add_argument("--formats", nargs="+", choices=list(CODECS), default=list(CODECS))
    parser.add_argument("--audio", type=Path)
    parser.add_argument("--prepare", action="store_true")
    parser.add_argument("--baseline-hours", type=float, default=0.25)
    parser.add_argument("--compressed-hours", type=float, default=2)
    options = parser.parse_args()
    if options.prepare and not options.audio:
        parser.error("--prepare needs --audio")
    clips = {each: clips_in(options.hours if each == "wav" else options.compressed_hours) for each in options.formats}
    baseline_clips = clips_in(min(options.hours, options.baseline_hours))
    with tempfile.TemporaryDirectory() as name:
        cache = options.audio or Path(name)
        for (suffix, count), one_file in product(clips.items(), (True, False)):
            made(cache, suffix, count, one_file)
        if not options.prepare:
            compare(cache, Path(name), clips, baseline_clips)


if __name__ == "__main__":
    main()
