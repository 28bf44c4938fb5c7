"""Made ``model/`` and ``detector.tflite``, which are in format version 1. Every later release must open them.

The weights are set, not trained: ``low`` is on while a 500 Hz tone sounds, and ``high`` while a 3 kHz one does.
"""

import shutil
from pathlib import Path

import keras
import numpy as np

from sedadapt.deploy import export_detector
from sedadapt.models.architectures import Architecture
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import FrontEnd
from sedadapt.models.store import save_detector
from sedadapt.models.streaming import Past

FRONT_END = FrontEnd(sample_rate=16000, window_samples=512, hop_samples=320, bands=24, mel_min_hz=62.5, mel_max_hz=8000)
LOOK_AHEAD_FRAMES = 8


def mapping(bands):
    inputs = keras.Input((None, bands))
    return keras.Model(inputs, keras.layers.AveragePooling1D(2)(inputs))


def classifier(features, classes):
    inputs = keras.Input((None, features))
    return keras.Model(inputs, keras.layers.Conv1D(classes, LOOK_AHEAD_FRAMES + 1)(Past(LOOK_AHEAD_FRAMES)(inputs)))


if __name__ == "__main__":
    recipe = Architecture(
        front_end=FRONT_END, mapping=mapping, classifier=classifier, look_ahead_frames=LOOK_AHEAD_FRAMES
    )
    detector = Detector.build(recipe, ["low", "high"])
    kernel = np.zeros((LOOK_AHEAD_FRAMES + 1, FRONT_END.bands, 2))
    for column, hz in enumerate((500, 3000)):
        kernel[0, FRONT_END.filter_bank()[hz * 512 // 16000].argmax(), column] = 0.5
    detector.classifier.set_weights([kernel, np.full(2, 3.0)])
    here = Path(__file__).parent
    save_detector(detector, here / "model")
    shutil.rmtree(export_detector(detector, here).saved_model)
