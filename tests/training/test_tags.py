import numpy as np
import pytest

import sedadapt
from sedadapt.data.domain import LabelledDomain
from sedadapt.data.spans import excerpt
from sedadapt.events import Mark, Timing
from sedadapt.metrics import segment_scores
from sedadapt.training.features import TAGGED, LabelledFeatures
from sedadapt.training.stretches import Stretches, clip_f1
from sedadapt.training.supervised import frame_loss


def tagged(domain, seconds=3):
    clips, marks = [], {}
    for recording, events in domain:
        for start in range(0, 15, seconds):
            clips.append(excerpt(recording, start, start + seconds))
            heard = {e.label for e in events if start < e.offset_seconds and e.onset_seconds < start + seconds}
            marks[clips[-1].name] = [Mark(label=label, tag=True) for label in sorted(heard)]
    return LabelledDomain(domain.name, tuple(clips), {name: [] for name in marks}, marks)


def features(*recordings):
    active = np.concatenate(recordings, dtype=np.float16)[:, None]
    edges = np.cumsum([0, *map(len, recordings)])
    return LabelledFeatures(np.zeros((len(active), 1, 1), np.float32), edges, Timing(8000, 4000), active)


def test_tags_alone_give_timed_events_and_are_validated_by_clips(tone_domain, small_architecture, caplog):
    source, validation = (tagged(tone_domain(f"set{seed}", seed=seed, gap=(2, 8))) for seed in (0, 1))
    detector = sedadapt.train(source, validation=validation, arch=small_architecture, steps=150)
    assert all(each["by_clips"] and each["validation_f1"] > 0.85 for each in detector.history["classes"].values())
    assert detector.history["curves"][0]["rounds"][-1]["validation_f1"] > 0.85
    assert "untested" not in caplog.text
    test = tone_domain("test", seed=9, files=2, gap=(2, 8))
    found = sedadapt.detect(detector, test.unlabelled()).labels
    assert segment_scores(test.labels, found, segment_seconds=0.1).class_mean_f1 > 0.8


def test_a_clip_counts_once_however_much_of_it_is_detected():
    clips = features([TAGGED] * 20, [TAGGED] * 20, [0] * 20, [np.nan] * 20)
    scores = np.repeat([0.9, 0.2, 0.6, 1], 20)[:, None]
    assert clip_f1(scores, clips, np.array([0.1, 0.5, 0.7]))[:, 0] == pytest.approx([4 / 5, 1 / 2, 2 / 3])


def test_labels_become_answers_within_each_recording_and_clear_of_events():
    stretches = Stretches.of(features([np.nan, TAGGED, TAGGED], [1, 0, 0, 0, 0], [0] * 20), 0)
    assert stretches.spans.tolist() == [[1, 3], [3, 4], [5, 8], [8, 18], [18, 28]]
    assert stretches.heard.tolist() == [True, True, False, False, False]


def test_firing_once_in_every_clip_costs_more_than_knowing_nothing():
    active = np.repeat(np.float32([TAGGED, 0]), 100).reshape(2, 100, 1)
    once = np.where(np.arange(100)[:, None] == 0, 3, -20) * np.ones_like(active)
    assert frame_loss(active, once.astype(np.float32)) > frame_loss(active, 0 * active - 0.5)
