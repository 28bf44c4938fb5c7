import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from sedadapt.events import Timing
from sedadapt.learning.answers import Answers
from sedadapt.learning.thresholds import keeping_recall, shifts
from sedadapt.training.features import TAGGED, Features


def about_the_first_class(heard, groups=None):
    """Each answer is a recording of one frame. The second class has none."""
    active = np.stack([np.where(heard, TAGGED, 0), np.full(len(heard), np.nan)], 1)
    audio = Features(np.zeros((len(heard), 1, 1)), np.arange(len(heard) + 1), Timing(8000, 320))
    return Answers.of(audio.labelled(active), range(len(heard)) if groups is None else groups)


def shift(count, even_at):
    """Of answers that are as often yes as no at a margin of ``even_at``."""
    rng = np.random.default_rng(0)
    margins = rng.uniform(-2, 5, (count, 2))
    return shifts(
        about_the_first_class(rng.random(count) < expit(2 * (margins[:, 0] - even_at))), margins, by_frames=False
    )


@pytest.mark.parametrize(("even_at", "expected"), [(2, 2), (-0.1, 0), (-1.5, -0.8)])
def test_a_threshold_goes_to_where_the_answers_turn_and_a_class_without_any_stays(even_at, expected):
    assert shift(2000, even_at).tolist() == [pytest.approx(expected, abs=0.3), 0]


def test_few_answers_move_a_threshold_less():
    assert 0 <= shift(5, 3)[0] < shift(300, 3)[0] / 2


def test_noes_alone_raise_a_threshold_just_past_their_scores():
    margins = np.full((200, 2), 0.5)
    assert shifts(about_the_first_class(np.zeros(200, bool)), margins, by_frames=True).tolist() == [
        pytest.approx(1.5, abs=0.9),
        0,
    ]


def test_recall_is_kept_by_a_fall_and_never_by_a_rise():
    answers, old = about_the_first_class(np.ones(101, bool)), np.linspace(-1, 3, 101)[:, None] * [1, 1]
    assert keeping_recall(answers, old, old - 1.5)[0] == pytest.approx(-1.5, abs=0.2)
    assert not keeping_recall(answers, old, old + 1.5).any()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 20)), min_size=1, max_size=40), st.integers(2, 5))
def test_folds_keep_each_group_whole_and_are_even(said, count):
    heard, groups = np.array(said).T
    folds = about_the_first_class(heard, groups).folds(count)
    assert len(pairs := set(zip(groups, folds, strict=True))) == len(set(groups))
    assert np.ptp(np.bincount([fold for _, fold in pairs], minlength=count)) <= 1


def test_full_labels_bring_down_a_threshold_that_is_far_too_high():
    active = np.tile(np.repeat([0, 1, 0], 20), 10)[:, None]
    audio = Features(np.zeros((600, 1, 1)), np.array([0, 600]), Timing(8000, 320))
    assert shifts(Answers.of(audio.labelled(active)), 4 * active - 6.9, by_frames=True).tolist() == [-3]


def test_many_noes_do_not_outvote_a_class_s_few_events():
    margins = np.concatenate([np.linspace(0.5, 3, 8), np.linspace(0.5, 3, 40)])[:, None] * [1, 1]
    assert not shifts(about_the_first_class(np.arange(48) < 8), margins, by_frames=True).any()
