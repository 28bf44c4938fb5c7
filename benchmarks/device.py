"""Time the default export beside `acrnn` and a YAMNet-shaped MobileNet, on one thread, from waveform to events.

    python benchmarks/device.py

Weights are random, which does not change the arithmetic. Needs the `test` extra.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

import sedadapt
from sedadapt.audio import to_pcm16, write_wav
from sedadapt.deploy.flatbuffer import finished, quantized
from sedadapt.models.architectures import ACRNN, COMPACT
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import FrontEnd, MelPower
from sedadapt.models.streaming import Past, remembering
from sedadapt.quiet import silenced
from sedadapt.runtime.lite import lite_engine
from sedadapt.runtime.loop import updates
from sedadapt.runtime.spec import Spec

CLASSES = ("a", "b", "c")
PROGRAM = [sys.executable, "-m", "sedadapt"]


def noise(seconds, sample_rate):
    return np.random.default_rng(0).normal(0, 0.03, seconds * sample_rate).astype(np.float32)


def exported(architecture, folder):
    """An untrained export that raises a few events, as a trained one would."""
    detector = Detector.build(architecture, CLASSES)
    audio = noise(20, detector.timing.sample_rate).reshape(2, -1)
    detector.log_mel.adapt(power := detector.mel_power(audio).numpy())
    detector.decision.thresholds.assign(np.quantile(detector.model(power)["scores"], 0.995, (0, 1)))
    return sedadapt.export(detector, out=folder / architecture.name).tflite


def yamnet_shaped(folder):
    """MobileNet v1 on a 96 x 64 patch every 0.48 s. It gets our front end, and computes no hop twice."""
    import keras
    import tensorflow as tf
    from keras import layers

    blocks = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)]
    x = layers.Conv2D(32, 3, 2, "same", activation="relu")(patch := keras.Input((96, 64, 1)))
    for filters, stride in blocks:
        x = layers.Conv2D(filters, 1, activation="relu")(
            layers.DepthwiseConv2D(3, stride, "same", activation="relu")(x)
        )
    network = keras.Model(patch, layers.Dense(len(CLASSES), "sigmoid")(layers.GlobalAveragePooling2D()(x)))
    mel_power = MelPower(
        FrontEnd(sample_rate=16000, window_samples=400, hop_samples=160, bands=64, mel_min_hz=125, mel_max_hz=7500)
    )
    timing = {"sample_rate": 16000, "frame_samples": 7680, "chunk_frames": 1, "delay_frames": 0}
    spec = Spec(classes=CLASSES, thresholds=(0.9,) * 3, state_size=240 + 48 * 64, **timing)

    @tf.function(input_signature=[tf.TensorSpec([n]) for n in (7680, spec.state_size, 3)], autograph=False)
    def stream(waveform, state, thresholds):
        with remembering(state[None]) as memory:
            features = tf.math.log(mel_power.of_chunk(Past(240)(waveform[None])) + 1e-3)
            scores = network(Past(48)(features)[..., None])
        return {"scores": scores, "active": tf.cast(scores > thresholds, "float32"), "next_state": memory.state()[0]}

    module = tf.Module()
    module.weights = [variable.value for variable in network.variables]
    with silenced():
        tf.saved_model.save(module, str(folder / "yamnet"), {"stream": stream})
        return finished(tf.lite.TFLiteConverter.from_saved_model(str(folder / "yamnet")).convert(), spec)


def milliseconds_per_second(contents, seconds=60, rounds=7):
    """The least CPU time of each file, over rounds in which they take turns, chunk by chunk as on a device."""
    engines = {name: replace(lite_engine(content), long_step=None) for name, content in contents.items()}
    best = dict.fromkeys(engines, np.inf)
    for _ in range(rounds):
        for name, engine in engines.items():
            blocks = np.array_split(noise(seconds, engine.spec.sample_rate), seconds // 3)
            start = time.process_time()
            list(updates(engine, blocks))
            best[name] = min(best[name], (time.process_time() - start) / seconds * 1000)
    return best


def listening(tflite, seconds=20):
    """The share of a core and the memory of `listen`, fed in real time in periods of 125 ms, as by `arecord`."""
    pipe = subprocess.PIPE
    with psutil.Popen([*PROGRAM, "listen", tflite, "-"], stdin=pipe, stdout=subprocess.DEVNULL, stderr=pipe) as process:
        for index, period in enumerate(to_pcm16(noise(seconds, 16000)).reshape(-1, 2000)):
            process.stdin.write(period.tobytes())
            process.stdin.flush()
            if not index:
                process.stderr.readline()
                start, before = time.monotonic(), sum(process.cpu_times()[:2])
            time.sleep(max(0, start + (index + 1) / 8 - time.monotonic()))
        return (sum(process.cpu_times()[:2]) - before) / seconds, process.memory_info().rss


def short_detect(tflite, folder):
    write_wav(folder / "short.wav", noise(10, 44100), 44100)
    times = []
    for run in range(5):
        start = time.monotonic()
        command = [*PROGRAM, "detect", tflite, folder / "short.wav", "--out", folder / f"{run}.tsv"]
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.monotonic() - start)
    return np.median(times)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compact = exported(COMPACT, folder)
        contents = {
            "compact": compact.read_bytes(),
            "compact, quantised": quantized(compact.read_bytes()),
            "acrnn": exported(ACRNN, folder).read_bytes(),
            "YAMNet-shaped": yamnet_shaped(folder),
        }
        times = milliseconds_per_second(contents)
        print("| File | KB | CPU ms per second of audio | Times `compact`'s |\n|---|---|---|---|")
        for name, each in times.items():
            print(f"| {name} | {len(contents[name]) / 1000:.0f} | {each:.2f} | {each / times['compact']:.1f} |")
        share, memory = listening(compact)
        print(f"\nlisten: {share:.2%} of a core, {memory / 1e6:.0f} MB")
        print(f"detect on a 10 s file, from start to exit: {short_detect(compact, folder):.2f} s")


if __name__ == "__main__":
    main()
