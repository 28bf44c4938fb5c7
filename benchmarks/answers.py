"""What answers gain: rounds of review's own questions, and one round of random ones, each followed by learning.

    python benchmarks/answers.py RUN TRUTH TEST [--alerts] [--seeds 3] [--rounds 3] [--answers 100]

RUN is a folder that `run` wrote; it is not changed. TRUTH is a table of the events in its target, which stands in for
the person: yes if an event of the class overlaps the stretch, else the first other class that does, else no. TEST is
labelled audio from the same site. A seed decides the random questions and the learning.

F1 is the class mean on 100 ms segments. With --alerts it is by events: one is found if a detection of its class touches
it, and detected time over 1 s from any such event is a false alarm, counted once in each 5 s. Recall and false alarms
are always counted that way. "At old recall" moves all thresholds together, in logits, to the recall that RUN had.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from truth import alerts, answer

import sedadapt
from sedadapt.deploy.signatures import spec_of
from sedadapt.events import Event, runs
from sedadapt.learning.answers import margins_of
from sedadapt.learning.correction import classified, embedded
from sedadapt.metrics import segment_scores
from sedadapt.reviewing.choosing import PICKS
from sedadapt.reviewing.feedback import load_feedback
from sedadapt.reviewing.round import Round
from sedadapt.runtime.engine import Engine
from sedadapt.training.features import unlabelled_features
from sedadapt.training.scoring import decided, logits_of
from sedadapt.workflows.inputs import labelled, named_sources, unlabelled
from sedadapt.workflows.learn import rehearsal, trained_on, with_feedback
from sedadapt.workflows.run_folder import RunRecord, original_model

CHUNK_FRAMES = 25


class Audio:
    """Recordings whose features are computed once. So are a pretrained network's, which learning leaves as they are."""

    def __init__(self, domain, detector):
        self.recordings = domain.recordings
        self.features = unlabelled_features(domain, detector, most_seconds=np.inf)
        self.embedded = embedded(detector, self.features) if detector.pretrained else None

    def logits(self, detector):
        whole = classified(detector, self.embedded) if detector.pretrained else logits_of(detector, self.features)
        return zip(self.recordings, np.split(whole, self.features.edges[1:-1]), strict=True)

    def engine(self, detector):
        """Knows each chunk of this audio by its samples, and gives the scores that the detector has for it."""
        spec, known = replace(spec_of(detector), chunk_frames=CHUNK_FRAMES, delay_frames=0, state_size=1), {}
        for recording, logits in self.logits(detector):
            scores = np.pad(decided(detector.decision, logits), [(0, -len(logits) % CHUNK_FRAMES), (0, 0)])
            samples = recording.read(spec.sample_rate)
            samples = np.pad(samples, (0, len(scores) * spec.frame_samples - len(samples)))
            chunks = (np.split(each, len(scores) // CHUNK_FRAMES) for each in (samples, scores))
            known |= {hash(chunk.tobytes()): rows for chunk, rows in zip(*chunks, strict=True)}

        def step(chunk, state, thresholds):
            return (scores := known[hash(chunk.tobytes())]), scores > thresholds, state

        return Engine(spec, step, str(detector.history.get("answers")))


def remember_patches(backbone):
    """Rounds and seeds ask about much the same audio, which a pretrained network then hears only once."""
    known, embed = {}, backbone.embedded

    def remembering(patches):
        keys = [hash(patch.tobytes()) for patch in patches]
        if new := [index for index, key in enumerate(keys) if key not in known]:
            known.update(zip([keys[index] for index in new], embed(patches[new]), strict=True))
        return np.array([known[key] for key in keys])

    backbone.embedded = remembering


def measured(detector, audio, truth, by_alerts, old_recall=None):
    margins = {recording.name: margins_of(detector, logits) for recording, logits in audio.logits(detector)}
    hours = sum(each.duration_seconds for each in audio.recordings) / 3600

    def found(shift):
        return {
            name: [
                Event(*map(detector.timing.seconds, span), label)
                for label, column in zip(detector.classes, own.T, strict=True)
                for span in runs(column > shift)
            ]
            for name, own in margins.items()
        }

    def rates(shift):
        return alerts(truth, found(shift), detector.classes, hours)

    f1, recall, false = rates(0)
    low, high = -8.0, 8.0
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (middle, high) if rates(middle)[1] >= (old_recall or recall) - 1e-9 else (low, middle)
    f1 = f1 if by_alerts else segment_scores(truth, found(0), segment_seconds=0.1).class_mean_f1
    return np.array([f1, recall, false, rates(low)[2]])


def main(run, truth, test, by_alerts, seeds, rounds, answers):
    record, original = RunRecord.read(run), sedadapt.load_detector(original_model(run))
    target, truth, test = unlabelled(record.target), sedadapt.read_labels(truth), labelled(test)
    problem = rehearsal(original, record.source and trained_on(original, record.source, record.label_options), target)
    if original.pretrained:
        remember_patches(original.backbone)
    site, held = Audio(target, original), Audio(test.unlabelled(), original)
    before, rows = measured(original, held, test.labels, by_alerts), {}

    def show(name, figures):
        print(name, *map("{:.3f}".format, figures), sep="\t", flush=True)

    print("answers", "F1", "recall", "false alarms an hour", "at old recall", "answered", "network changed", sep="\t")
    show("none", before)
    for seed in range(seeds):
        for name, picks, count in (("review", PICKS, rounds), ("random", ["random"], 1)):
            detector = original
            with tempfile.TemporaryDirectory() as folder:
                for number in range(1, count + 1):
                    review = Round(Path(folder), site.engine(detector), named_sources(target), picks=picks, seed=seed)
                    answer(review, truth, answers)
                    detector = with_feedback(original, load_feedback(folder), problem, seed=seed)
                    figures = measured(detector, held, test.labels, by_alerts, before[1])
                    row = [*figures, len(review.answers), detector.history["answers"]["network_changed"]]
                    rows.setdefault(f"{name} {number}", []).append(row)
                    show(f"{name} {number}, seed {seed}", row)
    for name, own in rows.items():
        show(f"{name}, mean", np.mean(own, 0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for argument in ("run", "truth", "test"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--alerts", action="store_true", dest="by_alerts")
    for option, default in (("--seeds", 3), ("--rounds", 3), ("--answers", 100)):
        parser.add_argument(option, type=int, default=default)
    main(**vars(parser.parse_args()))
