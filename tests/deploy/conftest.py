import numpy as np
import pytest

import sedadapt
from sedadapt.audio import write_wav
from sedadapt.models.architectures import COMPACT
from sedadapt.models.detector import Detector
from sedadapt.models.store import save_detector


@pytest.fixture(scope="session")
def audio():
    """Six seconds of noise that changes in level, ending inside a frame."""
    random = np.random.default_rng(1)
    return (random.normal(size=(12, 8011)) * 10 ** random.uniform(-3, -1, (12, 1))).ravel().astype(np.float32)


@pytest.fixture(scope="session")
def wav(tmp_path_factory, audio):
    write_wav(path := tmp_path_factory.mktemp("audio") / "a.wav", audio, 16000)
    return path


@pytest.fixture(scope="session")
def detector(audio):
    """The default network, untrained, with batch statistics that matter and thresholds that its scores cross."""
    import keras

    keras.utils.set_random_seed(0)
    detector = Detector.build(COMPACT, ["dog", "cat", "owl"])
    detector.log_mel.adapt(power := detector.mel_power(audio.reshape(2, -1)).numpy())
    for layer in detector.mapping.layers:
        layer.momentum = 0.0
    detector.mapping(detector.log_mel(power), training=True)
    detector.decision.smooth_over([1, 3, 5])
    detector.decision.thresholds.assign(np.median(detector.whole_clip(audio[None])["scores"][0], 0).round(2))
    return detector


@pytest.fixture(scope="session")
def model(tmp_path_factory, detector):
    save_detector(detector, folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture(scope="session")
def exported(tmp_path_factory, model):
    return sedadapt.export(model, out=tmp_path_factory.mktemp("export") / "out", thresholds={"owl": 0.25})
