import json
import shutil

import pytest

from sedadapt.audio import write_wav


@pytest.fixture(scope="session")
def site(tmp_path_factory, tones):
    """Two recordings, with a tone every ten seconds: five that are ``low`` and three that are ``high``."""
    folder = tmp_path_factory.mktemp("site")
    write_wav(folder / "a.wav", tones(40, (1, 2, "low"), (13, 14, "high"), (21, 23, "low"), (33, 34, "low")), 16000)
    write_wav(folder / "b.wav", tones(40, (5, 6, "high"), (13, 15, "low"), (25, 26, "high"), (37, 38, "low")), 16000)
    return folder


@pytest.fixture
def run(tmp_path, tflite, site):
    (folder := tmp_path / "run").mkdir()
    shutil.copy(tflite, folder)
    (folder / "run.json").write_text(json.dumps({"target": str(site)}))
    return folder
