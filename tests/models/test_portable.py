import zipfile

import pytest

from sedadapt.models.architectures import ARCHITECTURES
from sedadapt.models.detector import Detector
from sedadapt.models.store import save_detector


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_model_folder_has_no_argument_that_colabs_keras_refuses(tmp_path, name):
    save_detector(Detector.build(ARCHITECTURES[name], ["a"]), tmp_path)
    with zipfile.ZipFile(tmp_path / "detector.keras") as archive:
        config = archive.read("config.json").decode()
    assert "GlorotUniform" in config
    assert "FusedNorm" in config or name != "compact"  # The papers' blocks build their own.
    assert not [word for word in ("renorm", "input_axes", "output_axes") if word in config]
