import itertools
from dataclasses import replace
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sedadapt.events import Event
from sedadapt.runtime import loop
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.lite import load_lite
from sedadapt.runtime.loop import Onset, Stream, updates
from sedadapt.runtime.spec import Spec


def echo(frame_samples=2, chunk_frames=3, delay_frames=4):
    """An engine whose score for a frame is that frame's first sample."""

    def step(waveform, state, thresholds):
        line = np.concatenate([state, waveform[::frame_samples]])
        return line[:-delay_frames, None], line[:-delay_frames, None] > thresholds, line[-delay_frames:]

    timing = {"frame_samples": frame_samples, "chunk_frames": chunk_frames, "delay_frames": delay_frames}
    return Engine(Spec(classes=("a",), thresholds=(0.5,), sample_rate=1000, state_size=delay_frames, **timing), step)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.floats(0, 1, width=32), max_size=60),
    st.lists(st.integers(0, 60), max_size=8),
    st.sampled_from([0, 1, 9]),
)
def test_events_are_the_runs_above_the_threshold_however_audio_is_cut(samples, cuts, turn):
    expected = []
    for on, run in itertools.groupby(enumerate(samples[::2]), lambda frame: frame[1] > 0.5):
        frames, scores = zip(*run, strict=True)
        if on:
            expected.append(Event(2 * frames[0] / 1000, min(2 * frames[-1] + 2, len(samples)) / 1000, "a", max(scores)))
    pieces = np.split(np.array(samples, np.float32), sorted(cuts))
    if turn:
        with mock.patch.object(loop, "_TURN_SAMPLES", turn):
            results = list(updates(replace(echo(), long_step=echo().step), pieces))
    else:
        results = [*map((live := Stream(echo())).feed, pieces), live.finish()]
    assert [event for update in results for event in update.events] == expected
    assert np.concatenate([update.scores for update in results]).ravel().tolist() == samples[::2]
    assert [type(change) for update in results for change in update.changes] == [Onset, Event] * len(expected)


def test_times_do_not_drift_in_a_day():
    stream = Stream(echo(frame_samples=23, chunk_frames=500))
    for _ in range(24 * 60 + 1):
        stream.feed(np.zeros(59_984, np.float32))  # 2608 frames.
    events = stream.feed(np.ones(46, np.float32)).events + stream.finish().events
    assert events == [Event(86436.944, 86436.99, "a", 1)]


def test_an_onset_is_reported_within_the_stated_delay(tflite, tones):
    engine = load_lite(tflite)
    for onset in np.arange(1, 1.4, 0.04):
        stream = Stream(engine)
        pieces = enumerate(tones(3, (onset, 3, "low")).reshape(-1, 160), 1)
        count = next(count for count, piece in pieces if stream.feed(piece).changes)
        assert onset < count / 100 <= onset + engine.spec.delay_seconds + 1e-9
