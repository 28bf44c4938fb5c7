"""What timed labels are worth: `compact` trained on them, and on the same audio cut into clips that have only tags.

    python benchmarks/tags.py DOMAIN [--seconds 5] [--seed 0]

DOMAIN holds train/, validation/ and test/, with timed labels. Both train/ and validation/ become tags. F1 is the class
mean on 100 ms segments of test/.
"""

import argparse
from pathlib import Path

import numpy as np

import sedadapt
from sedadapt.data.spans import excerpt
from sedadapt.data.splitting import events_between
from sedadapt.events import Mark
from sedadapt.toolkit import LabelledDomain, labelled, segment_scores


def tagged(domain, seconds):
    clips, marks = [], {}
    for recording, events in domain:
        for start in np.arange(recording.duration_seconds // seconds) * seconds:
            clips.append(excerpt(recording, start, start + seconds))
            heard = {event.label for event in events_between(events, start, start + seconds)}
            marks[clips[-1].name] = [Mark(label=label, tag=True) for label in sorted(heard)]
    return LabelledDomain(domain.name, tuple(clips), {name: [] for name in marks}, marks)


def main(domain, seconds, seed):
    *timed, test = (labelled(domain / split) for split in ("train", "validation", "test"))
    for name, (train, validation) in {"tags": [tagged(each, seconds) for each in timed], "timed": timed}.items():
        detector = sedadapt.train(train, validation=validation, arch="compact", seed=seed)
        found = sedadapt.detect(detector, test.unlabelled()).labels
        print(f"{name}\t{segment_scores(test.labels, found, segment_seconds=0.1).class_mean_f1:.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("domain", type=Path)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
