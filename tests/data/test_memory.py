import numpy as np
import pytest

from sedadapt.data.memory import Spool, memory_recording
from sedadapt.data.spans import excerpt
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
