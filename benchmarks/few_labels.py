"""What two labelled minutes give: clips from `review` against random ones, and `auto` against plain fine-tuning.

    python benchmarks/few_labels.py MODEL ADAPTED SOURCE TARGET [SEED]

MODEL was trained on SOURCE, and ADAPTED is MODEL adapted to TARGET without labels. Both domains hold train/,
validation/, test/ and unlabelled/. The labels of TARGET's train/ stand in for a person's corrections.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import sedadapt
from sedadapt.data.domain import LabelledDomain
from sedadapt.data.memory import excerpt
from sedadapt.data.splitting import events_between
from sedadapt.metrics import segment_scores
from sedadapt.workflows.inputs import labelled


def corrected(pool, spans):
    recordings, clips, labels = {recording.name: recording for recording in pool.recordings}, [], {}
    for name, start, end in spans:
        clips.append(excerpt(recordings[name], start, end))
        labels[clips[-1].name] = events_between(pool.labels[name], start, end)
    return LabelledDomain("clips", tuple(clips), labels)


def main(model, adapted, source, target, seed="0"):
    pool, test = labelled(Path(target, "train")), labelled(Path(target, "test"))
    data = {"source": Path(source, "train"), "validation": Path(source, "validation"), "seed": int(seed)}

    def show(name, detector):
        found = sedadapt.detect(detector, test.unlabelled()).labels
        print(f"{name}\t{segment_scores(test.labels, found, segment_seconds=0.1).class_mean_f1:.3f}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        picked = sedadapt.review(adapted, pool.unlabelled(), out=Path(folder, "clips"))
    every = [(r.name, at, at + 4) for r in pool.recordings for at in range(0, int(r.duration_seconds) - 3, 4)]
    choices = {
        "review": [(clip.recording, clip.start_seconds, clip.end_seconds) for clip in picked],
        "random": [every[index] for index in np.random.default_rng(int(seed)).permutation(len(every))[: len(picked)]],
    }
    show("no labels", adapted)
    for choice, spans in choices.items():
        data |= {"target": Path(target, "unlabelled"), "target_labels": corrected(pool, spans)}
        for method in ("auto", "fine-tuning"):
            show(f"{choice}, {method}", sedadapt.adapt(model, method=method, **data))


if __name__ == "__main__":
    main(*sys.argv[1:])
