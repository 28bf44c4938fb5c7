import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sedadapt.audio import write_wav
from sedadapt.data.folders import file_recording
from sedadapt.data.spans import excerpt, read_spans, within_spans


@pytest.mark.parametrize("rate", [2205, 1600])
def test_seeking_gives_the_samples_that_reading_through_does(tmp_path, rate):
    spans = [(0, 9), (20, 30), (99_999, 100_100), (100_200, 100_300), (200_001, 200_500)]
    write_wav(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 180 * 2205), 2205)
    whole = file_recording(tmp_path / "a.wav", "a")
    for recording, samples in ((whole, whole.read(rate)), (excerpt(whole, 40, 180), whole.read(rate)[40 * rate :])):
        parts = list(read_spans(recording, rate, spans))
        for index, (start, end) in enumerate(spans):
            got = np.concatenate([part for at, part in parts if at == index])
            np.testing.assert_allclose(got, samples[start:end], atol=1e-4)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 50)), st.lists(st.integers(0, 60)))
def test_spans_are_slices_whatever_the_blocks(joins, edges):
    samples, edges = np.arange(50), sorted(edges)
    spans = list(zip(edges[::2], edges[1::2], strict=False))
    parts = list(within_spans(np.split(samples, sorted(joins)), spans))
    for index, (start, end) in enumerate(spans):
        assert [value for at, part in parts if at == index for value in part] == list(samples[start:end])
