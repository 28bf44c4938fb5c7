import struct

import numpy as np
import pytest

from sedadapt.audio import to_pcm16


@pytest.fixture(scope="session")
def wav_bytes():
    """Makes a mono 16-bit WAV with chunks, by name, before and after its audio."""

    def chunks(named):
        return b"".join(struct.pack("<4sI", name, len(data)) + data + bytes(len(data) % 2) for name, data in named)

    def make(samples, rate=16000, *, before=(), after=()):
        form = struct.pack("<HHIIHH", 1, 1, rate, 2 * rate, 2, 16)
        data = samples if samples.dtype == np.int16 else to_pcm16(samples)
        return chunks([(b"RIFF", b"WAVE" + chunks([(b"fmt ", form), *before, (b"data", data.tobytes()), *after]))])

    return make
