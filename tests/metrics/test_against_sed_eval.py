import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sedadapt.events import Event
from sedadapt.metrics import event_scores, segment_scores

with warnings.catch_warnings(action="ignore"):
    from sed_eval.sound_event import EventBasedMetrics, SegmentBasedMetrics

CLASSES = ["a", "b", "c"]
examples = settings(derandomize=True, deadline=None, database=None, max_examples=120)


def pairs(step, latest, longest):
    def event(onset, length, label):
        return Event(round(onset * step, 3), round((onset + length) * step, 3), label)

    one = st.builds(event, st.integers(0, latest), st.integers(0, longest), st.sampled_from(CLASSES))
    events = st.lists(one, max_size=12).map(sorted)
    return st.lists(st.tuples(events, events), min_size=1, max_size=2)


def run(scorer, recordings, **options):
    for sides in recordings:
        rows = [
            [{"filename": "f", "onset": e.onset_seconds, "offset": e.offset_seconds, "event_label": e.label} for e in s]
            for s in sides
        ]
        scorer.evaluate(*rows, **options)
    return [{str(index): sides[side] for index, sides in enumerate(recordings)} for side in (0, 1)]


def check(scores, scorer):
    micro, overall = scores.micro, scorer.overall
    assert (micro.hits, micro.references) == (overall["Ntp"], overall["Nref"])
    if micro.references:
        known = scorer.results_overall_metrics()
        assert micro.f1 == pytest.approx(np.nan_to_num(known["f_measure"]["f_measure"]))
        rates = [known["error_rate"][f"{kind}_rate"] for kind in ("substitution", "deletion", "insertion", "error")]
        counts = np.array([micro.substitutions, micro.deletions, micro.insertions])
        assert [*counts / micro.references, micro.error_rate] == pytest.approx(rates)
    for label, score in scores.per_class.items():
        known = scorer.class_wise[label]
        assert (score.hits, score.deletions, score.insertions) == (known["Ntp"], known["Nfn"], known["Nfp"])


@examples
@given(pairs(0.125, 80, 30), st.sampled_from([1.0, 0.25, 2.0]), st.sampled_from([None, 7.3, 20.0]))
def test_segment_scores(recordings, seconds, duration):
    scorer = SegmentBasedMetrics(CLASSES, time_resolution=seconds)
    reference, detections = run(scorer, recordings, evaluated_length_seconds=duration)
    durations = dict.fromkeys(reference, duration) if duration else None
    check(segment_scores(reference, detections, segment_seconds=seconds, durations=durations), scorer)


@examples
@given(pairs(0.1, 8, 6) | pairs(0.05, 30, 60), st.sampled_from([0.2, 0.5, None]))
def test_event_scores(recordings, fraction):
    scorer = EventBasedMetrics(CLASSES, evaluate_offset=fraction is not None, percentage_of_length=fraction or 0.5)
    check(event_scores(*run(scorer, recordings), offset_fraction=fraction), scorer)
