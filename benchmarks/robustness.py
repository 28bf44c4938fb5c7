"""F1 before and after adaptation when the data is awkward, and detections per hour where there are no events.

    python benchmarks/robustness.py MODEL SOURCE TARGET BACKGROUND [CASE ...] [--seed N]

SOURCE and TARGET hold train/, validation/, test/ and unlabelled/. BACKGROUND is TARGET again, with no events. MODEL
was trained on SOURCE.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import sedadapt
from sedadapt.toolkit import LabelledDomain, labelled, memory_recording, segment_scores, unlabelled

RATE = 16000


def first(domain, files):
    part = replace(domain, recordings=domain.recordings[:files])
    if isinstance(part, LabelledDomain):
        return replace(part, labels={recording.name: part.labels[recording.name] for recording in part.recordings})
    return part


def blips_and_drones(split, seed, files, backgrounds=None):
    """Chirps of 50 ms and hums of 10 s, in near silence or at about 0 dB in recordings of background."""
    rng, recordings, labels = np.random.default_rng(seed), [], {}
    for index in range(files):
        audio = backgrounds.recordings[index].read(RATE) if backgrounds else rng.normal(0, 3e-5, 30 * RATE)
        level, events = audio.std() if backgrounds else 0.02, []
        onsets = {"drone": [rng.uniform(0, 19)] * (index % 2), "blip": np.arange(0, 28, 3.5) + rng.uniform(0, 3, 8)}
        for label, seconds in (("blip", 0.05), ("drone", 10.0)):
            for onset in onsets[label]:
                t = np.arange(round(seconds * RATE)) / RATE
                hz = rng.uniform(1500, 3000) * (1 + 8 * t) if label == "blip" else rng.uniform(200, 400)
                sound = sum(np.sin(2 * np.pi * n * hz * t) / n for n in range(1, 2 if label == "blip" else 9))
                audio[round(onset * RATE) :][: len(t)] += sound / sound.std() * level * rng.uniform(0.7, 1.4)
                events.append(sedadapt.Event(onset, onset + seconds, label))
        recordings.append(memory_recording(f"{index}.wav", audio, RATE))
        labels[f"{index}.wav"] = sorted(events)
    return LabelledDomain(split, tuple(recordings), labels)


def show(case, test, *detectors):
    for stage, detector in zip(("before", "after"), detectors, strict=True):
        found = sedadapt.detect(detector, test.unlabelled())
        if test.classes:
            scores = segment_scores(test.labels, found.labels, segment_seconds=0.1)
            figures = {"F1": scores.class_mean_f1} | {name: score.f1 for name, score in scores.per_class.items()}
        else:
            counts = Counter(event.label for events in found.labels.values() for event in events)
            figures = {name: counts[name] * 3600 / test.unlabelled().duration_seconds for name in found.classes}
        print(case, stage, *(f"{name} {value:.3f}" for name, value in figures.items()), sep="\t", flush=True)


def main(model, source, target, background, cases, seed):
    source, target, background = Path(source), Path(target), Path(background)
    trained, audio, test = sedadapt.load_detector(model), unlabelled(target / "unlabelled"), labelled(target / "test")
    given = {"source": labelled(source / "train"), "validation": labelled(source / "validation"), "target": audio}
    for case in cases or ("no-events", "one-minute", "small-source", "blips-and-drones", "false-alarms"):
        data, detector, scored = dict(given), trained, test
        if case == "no-events":
            data["target"] = unlabelled(background / "unlabelled")
        elif case == "one-minute":
            data["target"] = first(audio, 2)
        elif case == "small-source":
            data |= {"source": first(given["source"], 5), "validation": first(given["validation"], 1)}
        elif case == "blips-and-drones":
            data = {
                "source": blips_and_drones("train", 0, 20),
                "validation": blips_and_drones("validation", 1, 6),
                "target": blips_and_drones("target", 2, 30, unlabelled(background / "unlabelled")).unlabelled(),
            }
            scored = blips_and_drones("test", 3, 20, unlabelled(background / "test"))
        elif case == "false-alarms":
            scored = labelled(background / "test")
        else:
            sys.exit(f"no such case: {case}")
        if data["source"] is not given["source"]:
            detector = sedadapt.train(
                data["source"], validation=data["validation"], arch=trained.architecture, seed=seed
            )
        show(case, scored, detector, sedadapt.adapt(detector, **data, seed=seed))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("model", "source", "target", "background"):
        parser.add_argument(name)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
