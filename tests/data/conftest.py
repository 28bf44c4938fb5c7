import numpy as np
import pytest

from sedadapt.audio import write_wav


@pytest.fixture
def folder(tmp_path):
    """Make files in a folder: ten seconds of audio for each name, and text for each item of ``texts``."""

    def make(names="", texts=None):
        for name, text in (dict.fromkeys(names.split()) | (texts or {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                write_wav(tmp_path / name, np.zeros(80_000, np.float32), 8000)
            else:
                (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path

    return make
