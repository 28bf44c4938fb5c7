import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sedadapt.audio import write_wav
from sedadapt.data.folders import file_recording
from sedadapt.data.memory import Spool, cut, excerpt, memory_recording, read_spans
from sedadapt.errors import InputError


@pytest.mark.parametrize("keep", [memory_recording, lambda *given: Spool().recording(*given)])
def test_a_recording_reads_back_at_any_rate(keep):
    def tone(rate):
        return np.sin(2 * np.pi * 100 * np.arange(20 * rate) / rate)

    recording = keep("a", tone(16000), 16000)
    assert recording.duration_seconds == 20
    np.testing.assert_array_equal(recording.read(16000), tone(16000).astype(np.float32))
    np.testing.assert_allclose(excerpt(recording, 7, 19).read(8000), tone(8000)[56000:152000], atol=1e-4)
    assert (
        keep("b", tone(16000), 16000).fingerprint == recording.fingerprint != keep("a", -tone(16000), 16000).fingerprint
    )


@pytest.mark.parametrize("samples", [np.zeros((9, 2)), np.zeros(9, np.int16), np.array([np.nan])])
def test_an_array_must_be_mono_finite_floats(samples):
    with pytest.raises(InputError, match="mine: "):
        memory_recording("mine", samples, 8000)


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
def test_cut_is_slicing_whatever_the_blocks(joins, edges):
    samples, edges = np.arange(50), sorted(edges)
    spans = list(zip(edges[::2], edges[1::2], strict=False))
    parts = list(cut(np.split(samples, sorted(joins)), spans))
    for index, (start, end) in enumerate(spans):
        assert [value for at, part in parts if at == index for value in part] == list(samples[start:end])
