import numpy as np
import pytest
from scipy import stats

from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.metrics import event_scores, intersection_scores, segment_scores

METRICS = [segment_scores, event_scores, intersection_scores]


@pytest.mark.parametrize("metric", METRICS)
def test_a_missed_class_scores_zero_and_stays_in_the_mean(metric):
    scores = metric({"r": [Event(0, 1, "a"), Event(2, 3, "b")]}, {"r": [Event(0, 1, "a")]})
    assert (scores.per_class["b"].f1, scores.class_mean_f1) == (0, 0.5)


@pytest.mark.parametrize("metric", METRICS)
def test_nothing_on_either_side_gives_no_nan(metric):
    scores = metric({"r": [], "s": []}, {}, bootstrap=True)
    assert (scores.micro.f1, scores.micro.error_rate, scores.class_mean_f1, scores.f1_interval) == (0, None, 0, None)
    assert metric({"r": []}, {"r": [Event(0, 1, "a")]}).micro.insertions == 1


def test_segment_edges_do_not_suffer_from_rounding():
    assert segment_scores({"r": [Event(0.58, 1.12, "a")]}, {}, segment_seconds=0.02).micro.deletions == 27


def test_a_year_of_fine_segments_needs_no_memory():
    scores = segment_scores({"r": [Event(0, 3e7, "a")]}, {"r": [Event(1e7, 3e7, "a")]}, segment_seconds=0.001)
    assert (scores.micro.hits, scores.micro.deletions) == (2 * 10**10, 10**10)


def test_the_always_on_floor():
    scores = segment_scores({"r": [Event(0, 2, "a"), Event(0, 5, "b")]}, {"r": [Event(0, 1, "c")]}, durations={"r": 10})
    assert [score.always_on_f1 for score in scores.per_class.values()] == pytest.approx([4 / 12, 10 / 15, 0])
    assert (scores.micro.always_on_f1, scores.class_mean_always_on_f1) == pytest.approx((14 / 27, 0.5))


@pytest.mark.parametrize(("length", "late", "hits"), [(10, 1.9, 1), (10, 2.1, 0), (0.5, 0.15, 1), (0.5, 0.25, 0)])
def test_an_offset_gets_the_larger_of_collar_and_fraction(length, late, hits):
    assert event_scores({"r": [Event(0, length, "a")]}, {"r": [Event(0, length + late, "a")]}).micro.hits == hits


def test_matching_gives_up_a_pair_to_make_two():
    reference = [Event(1.0, 2.0, "a"), Event(1.1, 2.3, "a")]
    assert event_scores({"r": reference}, {"r": [Event(1.0, 2.15, "a"), Event(1.1, 1.9, "a")]}).micro.hits == 2


def test_the_interval_is_scipys_bootstrap_over_recordings():
    hits = np.random.default_rng(1).integers(1, 11, 40)
    reference, detections = cut_short(hits)
    known = stats.bootstrap(
        (hits,), lambda x, axis: 2 * x.sum(axis) / (x.sum(axis) + 400), method="percentile", random_state=0
    )
    scores = segment_scores(reference, detections, bootstrap=True)
    assert scores.f1_interval == pytest.approx(tuple(known.confidence_interval), abs=0.015)
    assert scores == segment_scores(reference, detections, bootstrap=True)


def cut_short(ends):
    """Recordings with 10 s of a sound, of which the first so many are detected."""
    reference = {str(index): [Event(0, 10, "a")] for index in range(len(ends))}
    return reference, {str(index): [Event(0, int(end), "a")] for index, end in enumerate(ends)}


@pytest.mark.parametrize("ends", [[9, 9], [3, 9], [2, 5, 7, 9], [10] * 30])
def test_too_few_or_alike_recordings_get_no_interval(ends):
    reference, detections = cut_short(ends)
    silent = {f"silent{index}": [] for index in range(10)}
    scores = segment_scores(reference | silent, detections, bootstrap=True)
    assert scores.f1_interval is scores.class_mean_f1_interval is None


def test_the_interval_of_a_few_recordings_holds_the_true_f1_nine_times_in_ten(monkeypatch):
    monkeypatch.setattr("sedadapt.metrics.scores._RESAMPLES", 200)
    draws = np.random.default_rng(0).integers(1, 11, (150, 7))
    intervals = [segment_scores(*cut_short(ends), bootstrap=True).f1_interval for ends in draws]
    assert np.mean([low <= 11 / 15.5 <= high for low, high in intervals]) > 0.9


def test_refusals():
    one, pile = {"r": [Event(0, 1, "a")]}, {"r": [Event(0, 1, "a")] * 3000}
    for message, call in {
        "reference lacks: s": lambda: segment_scores(one, {"s": []}),
        "segment length": lambda: segment_scores(one, one, segment_seconds=0),
        "collar": lambda: event_scores(one, one, collar_seconds=float("nan")),
        "pairs of events": lambda: event_scores(pile, pile),
        "at most 2,000 classes": lambda: segment_scores(one, {"r": [Event(0, 1, str(n)) for n in range(2000)]}),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("metric", METRICS)
def test_recordings_scored_together_do_not_affect_each_other(metric, monkeypatch):
    rng = np.random.default_rng(0)

    def events():
        rows = rng.integers([9, 5, 3], size=(rng.integers(6), 3))
        return [Event(onset / 4, (onset + length) / 4, "abc"[label]) for onset, length, label in rows]

    reference, detections = ({str(number): events() for number in range(30)} for _ in range(2))
    together = metric(reference, detections)
    monkeypatch.setattr("sedadapt.metrics.scores._BATCH_PAIRS", 1)
    assert metric(reference, detections) == together
