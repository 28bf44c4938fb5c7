import pytest

from sedadapt.models.architectures import ARCHITECTURES, Architecture, keras


def _dense(inputs, outputs):
    frames = keras.Input((None, inputs))
    return keras.Model(frames, keras.layers.Dense(outputs)(frames))


@pytest.fixture(scope="module", autouse=True)
def tiny():
    """Makes ``tiny`` an architecture, which is quick to trace."""
    arch = Architecture(name="tiny", mapping=lambda bands: _dense(bands, 8), classifier=_dense, sequence_frames=32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(ARCHITECTURES, "tiny", arch)
        yield arch
