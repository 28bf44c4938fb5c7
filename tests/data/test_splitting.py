from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sedadapt.data.class_map import ClassMap
from sedadapt.data.domain import LabelledDomain
from sedadapt.data.memory import memory_recording
from sedadapt.data.splitting import SPLIT_SHARES, divided, marks_between, parts_to_set_aside, split_groups
from sedadapt.errors import InputError
from sedadapt.events import Event, Mark, Timing


def set_aside(whole, seed):
    return divided(whole, parts_to_set_aside(whole, seed=seed))


def domain(*recordings, seconds=50):
    """Each string is a recording, with an event for each letter. Each sample holds its own time."""
    clock = np.arange(seconds * 1000) / 1000
    labels = {
        str(index): [Event(at * seconds / len(text), (at + 0.6) * seconds / len(text), c) for at, c in enumerate(text)]
        for index, text in enumerate(recordings)
    }
    return LabelledDomain("mine", tuple(memory_recording(name, clock, 1000) for name in labels), labels)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abcde", min_size=1), min_size=1, max_size=12), st.integers(0, 99))
def test_training_gets_every_class(texts, seed):
    groups = {str(index): Counter(text) for index, text in enumerate(texts)}
    homes = split_groups(groups, SPLIT_SHARES, seed=seed)
    assert {c for name in groups if homes[name] == "train" for c in groups[name]} == set("".join(texts))


@pytest.mark.parametrize("seed", range(5))
def test_each_class_is_near_its_share(seed):
    sizes = np.random.default_rng(seed).integers(1, 6, 120)
    groups = {str(index): {"abc"[index % 3]: size} for index, size in enumerate(sizes)}
    homes = split_groups(groups, SPLIT_SHARES, seed=seed)
    for label in "abc":
        for split, share in SPLIT_SHARES.items():
            own = sum(amounts.get(label, 0) for name, amounts in groups.items() if homes[name] == split)
            assert own / sizes["abc".index(label) :: 3].sum() == pytest.approx(share, abs=0.04)


def test_a_fifth_of_whole_recordings_with_the_rare_class_on_both_sides():
    whole, choices = domain(*["aab"] * 14, "ar", "br", "", "", "", ""), set()
    for seed in range(6):
        training, validation = set_aside(whole, seed=seed)
        assert training.labels | validation.labels == whole.labels
        assert len(training.recordings) + len(validation.recordings) == 20 and 3 <= len(validation.recordings) <= 5
        assert training.classes == validation.classes == ("a", "b", "r")
        assert set_aside(whole, seed=seed)[1].labels == validation.labels
        choices.add(tuple(validation.labels))
    assert len(choices) > 1


def test_one_recording_is_split_in_time_between_events():
    whole = domain("ab" * 11)
    training, validation = set_aside(whole, seed=0)
    assert validation.unlabelled().duration_seconds == pytest.approx(10, abs=2)
    times = [recording.read(1000) for side in (training, validation) for recording in side.recordings]
    np.testing.assert_array_equal(np.sort(np.concatenate(times)), whole.recordings[0].read(1000))
    onsets = [
        r.read(1000)[0] + e.onset_seconds for side in (training, validation) for r, events in side for e in events
    ]
    np.testing.assert_allclose(sorted(onsets), [event.onset_seconds for event in whole.labels["0"]], atol=2e-3)


def test_a_class_that_one_recording_holds_is_split_in_time():
    training, validation = set_aside(domain(*["aa"] * 9, "r" * 10), seed=0)
    assert training.classes == validation.classes == ("a", "r")
    assert all("#" not in name or name.startswith("9#") for name in validation.labels)


def test_a_single_event_of_a_class_stays_in_training(caplog):
    training, validation = set_aside(domain(*["aa"] * 9, "r"), seed=0)
    assert (training.classes, validation.classes) == (("a", "r"), ("a",))
    assert "validation: r" in caplog.text


def test_nothing_to_set_aside():
    with pytest.raises(InputError, match="no events"):
        set_aside(domain("", ""), seed=0)
    with pytest.raises(InputError, match="too few events"):
        set_aside(LabelledDomain("mine", domain("").recordings, {"0": [Event(1, 2, "a")]}), seed=0)


def test_tagged_clips_stay_whole_with_each_class_on_both_sides():
    marks = {str(index): [Mark(label="ab"[index % 2], tag=True)] for index in range(4)}
    training, validation = set_aside(replace(domain(*[""] * 4), marks=marks), seed=0)
    assert training.marks | validation.marks == marks
    assert training.classes == validation.classes == ("a", "b")


def test_a_partly_checked_recording_is_split_within_what_was_checked():
    events, marks = [Event(at, at + 0.5, "a") for at in range(10)], [Mark(), Mark(0, 10, value=0), Mark(3.6, 3.8)]
    whole, timing = LabelledDomain("mine", domain("").recordings, {"0": events}, {"0": marks}), Timing(1000, 1)
    expected = timing.targets(events, marks, ["a"], 50_000)
    for side in set_aside(whole, seed=0):
        assert side.examples()["a"] >= 2
        for part, own in side:
            frames = np.rint(part.read(1000) * 1000).astype(int)
            np.testing.assert_array_equal(
                timing.targets(own, side.marks[part.name], ["a"], len(frames)), expected[frames]
            )


def test_part_of_a_tagged_stretch_is_only_unknown():
    marks = [Mark(2, 4, "a", tag=True), Mark(5, 9, "b", tag=True), Mark(8, 9)]
    assert marks_between(marks, 1, 6) == [Mark(1, 3, "a", tag=True), Mark(4, 5, "b")]


def test_a_class_map_renames_and_drops_marks():
    marks = [Mark(), Mark(0, 1, "a", tag=True), Mark(1, 2, "b", 0), Mark(2, 3, "c"), Mark(3, 4, "d", 0)]
    mapped = ClassMap({"a": "x", "b": "x", "d": "y"}, ["c"]).applied(replace(domain(""), marks={"0": marks}))
    assert mapped.marks == {"0": [Mark(), Mark(0, 1, "x", tag=True), Mark(3, 4, "y", 0)]}
