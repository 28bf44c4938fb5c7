import random

import numpy as np
import pytest

from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.formats import FrameScores
from sedadapt.metrics import (
    DCASE_SCENARIOS,
    EventCounts,
    Scenario,
    SegmentSweep,
    event_counts,
    false_alarms,
    intersection_scores,
    psds,
    psds_and_floor,
    segment_scores,
)

CLASSES = ("a", "b", "c")
SCENARIOS = (*DCASE_SCENARIOS, Scenario(0.5, 0.3, 0.2, 1.0, 0.0, 500.0))
# From sed_scores_eval 0.0.4 on noisy_case(seed), for each of SCENARIOS.
KNOWN_PSDS = {
    0: (0.012936689, 0.920970919, 0.462840931),
    1: (0.035601727, 0.922147238, 0.404367038),
    2: (0.030060588, 0.930925624, 0.476351259),
    3: (0.007456265, 0.9, 0.467180886),
}
# From psds_eval 0.5.3 on noisy_case(seed) cut at 0.5, for each class, with DTC and GTC 0.5.
KNOWN_F1 = {
    0: (0.59047619, 0.509090909, 0.554455446),
    1: (0.536082474, 0.5, 0.487394958),
    2: (0.514285714, 0.571428571, 0.471698113),
    3: (0.549450549, 0.563106796, 0.513761468),
}


def noisy_case(seed):
    """Six minutes of 100 ms frames, with weak events, confused classes and, for odd seeds, many tied scores."""
    rng, reference, scores = random.Random(seed), {}, {}
    for name in "uvwxyz":
        events, values = [], np.array([[rng.random() for _ in CLASSES] for _ in range(602)])
        values = (values[2:] + values[1:-1] + values[:-2]) * 0.19
        for index, label in enumerate(CLASSES if name != "z" else ()):
            end = 0
            while (onset := round(end + 0.5 + 9 * rng.random(), 3)) < 56:
                end = round(onset + 0.2 + 3 * rng.random(), 3)
                events.append(Event(onset, end, label))
                frames = slice(int(onset * 10 + 3 * rng.random()), int(end * 10 + 3 * rng.random()))
                values[frames, index] += 0.1 + 0.4 * rng.random()
                values[frames, index - 1] += 0.3 * rng.random() * (rng.random() < 0.3)
        reference[name] = events
        scores[name] = FrameScores(CLASSES, np.arange(601) / 10, values.round(2 if seed % 2 else 5))
    return reference, scores


def cut(frames, threshold):
    events = []
    for label, column in zip(frames.classes, frames.scores.T, strict=True):
        edges = np.flatnonzero(np.diff(column > threshold, prepend=False, append=False))
        events += [Event(*frames.boundaries_seconds[pair], label) for pair in edges.reshape(-1, 2)]
    return events


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("batch_frames", [1, 2000])
def test_psds_equals_sed_scores_eval(seed, batch_frames, monkeypatch):
    monkeypatch.setattr("sedadapt.metrics.polyphonic._BATCH_FRAMES", batch_frames)
    reference, scores = noisy_case(seed)
    assert psds(reference, scores.items(), scenarios=SCENARIOS) == pytest.approx(KNOWN_PSDS[seed], abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_intersection_f1_equals_psds_eval(seed):
    reference, scores = noisy_case(seed)
    result = intersection_scores(reference, {name: cut(frames, 0.5) for name, frames in scores.items()})
    assert [score.f1 for score in result.per_class.values()] == pytest.approx(KNOWN_F1[seed], abs=1e-8)


def test_psds_is_one_for_perfect_scores_and_zero_for_flat_ones():
    reference, times = {"r": [Event(2, 4, "a"), Event(3, 5, "a")]}, np.arange(61.0)
    perfect = ((times[:-1] >= 2) & (times[:-1] < 5)).astype(float)[:, None]
    assert psds(reference, [("r", FrameScores(("a",), times, perfect))]) == (1, 1)
    assert psds(reference, [("r", FrameScores(("a",), times, perfect * 0))]) == (0, 0)


def test_the_floor_of_psds_is_what_zeros_score():
    reference, scores = noisy_case(0)
    zeros = [(name, FrameScores(CLASSES, each.boundaries_seconds, 0 * each.scores)) for name, each in scores.items()]
    _, floor = psds_and_floor(reference, scores.items())
    assert floor == pytest.approx(psds(reference, zeros))
    assert floor[0] == 0 < 0.3 < floor[1]


@pytest.mark.parametrize("segment_seconds", [0.03, 0.1, 0.25, 7])
def test_the_best_threshold_gives_the_figures_promised_and_none_beats_it(segment_seconds):
    reference, scores = noisy_case(1)
    settings = {"segment_seconds": segment_seconds, "durations": dict.fromkeys(reference, 59.45)}
    sweep = SegmentSweep(reference, **settings)
    for name, frames in scores.items():
        sweep.add(name, frames)

    def scored(threshold):
        found = {name: cut(frames, threshold) for name, frames in scores.items()}
        return segment_scores(reference, found, **settings).per_class["b"]

    best = sweep.curves()["b"].best
    score = scored(best.threshold)
    assert (score.precision, score.recall, score.f1) == pytest.approx((best.precision, best.recall, best.f1))
    assert max(scored(best.threshold + step).f1 for step in (-0.1, -0.01, 0.01, 0.1)) <= score.f1


@pytest.mark.parametrize("frames", [0, 1, 30])
def test_scores_that_never_change_have_no_best_threshold(frames):
    sweep = SegmentSweep({"r": [Event(2, 4, "a")]})
    sweep.add("r", FrameScores(("a",), np.arange(frames + 1.0), np.zeros((frames, 1))))
    assert sweep.curves()["a"].best is None


def test_an_event_is_found_by_any_overlap_with_its_class():
    reference = {"r": [Event(0, 2, "a"), Event(5, 5, "a"), Event(8, 9, "a")], "s": [Event(0, 2, "a")]}
    found = {"r": [Event(1.9, 6, "a"), Event(7, 8, "a"), Event(8, 9, "b")]}
    assert event_counts(reference, found) == {"a": EventCounts(2, 4, 2), "b": EventCounts(0, 0, 1)}
    assert event_counts({}, {}) == {}


def test_psds_names_missing_scores_and_classes():
    reference, scores = noisy_case(0)
    with pytest.raises(InputError, match="no frame scores for z"):
        psds(reference, list(scores.items())[:-1])
    with pytest.raises(InputError, match="no class 'd'"):
        psds({"u": [Event(0, 1, "d")]}, [("u", scores["u"])])


def test_an_event_found_in_pieces_counts_once():
    pieces = [Event(0, 3, "a"), Event(4, 6, "a"), Event(9, 20, "a")]
    score = intersection_scores({"r": [Event(0, 10, "a")]}, {"r": pieces}).micro
    assert (score.hits, score.deletions, score.insertions) == (1, 0, 1)


def test_a_point_is_covered_only_by_what_lies_over_it():
    reference = {"r": [Event(0, 2, "a"), Event(5, 5, "a")]}
    score = intersection_scores(reference, {"r": [Event(0, 2, "a"), Event(8, 8, "a")]}).micro
    assert (score.hits, score.deletions, score.insertions) == (1, 1, 1)


def test_false_alarms_are_detections_that_touch_no_reference_of_their_class():
    reference = {"r": [Event(10, 12, "a")], "quiet": []}
    found = {"r": [Event(11.9, 30, "a"), Event(8, 10, "a"), Event(10, 12, "b")], "quiet": [Event(1, 2, "a")]}
    alarms = false_alarms(reference, found, {"r": 600, "quiet": 1200})
    assert (alarms.per_hour, alarms.per_class) == (6, {"a": 4, "b": 2})
