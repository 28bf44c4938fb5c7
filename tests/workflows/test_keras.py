"""What Keras's users expect."""

import subprocess
import sys

import numpy as np
import pytest

import sedadapt
from sedadapt.models.classes import with_classes
from sedadapt.training.loop import keras


def test_your_own_fit_learns_events_at_their_times(tone_data, small_architecture, tmp_path):
    keras.utils.set_random_seed(0)
    source, test = tone_data["source"], tone_data["validation"]
    detector = sedadapt.Detector.build(small_architecture, source.classes)
    detector.model.compile(keras.optimizers.Adam(0.01), {"scores": "binary_crossentropy"})
    detector.model.fit(sedadapt.dataset(source, detector).repeat(60), verbose=0, shuffle=False)
    sedadapt.save_detector(detector, tmp_path)
    recording, events = next(iter(test))
    active = sedadapt.load_detector(tmp_path)(recording.read(8000))["active"].numpy()
    truth = detector.timing.roll(events, detector.classes, len(active))
    errors = {shift: (np.roll(active, shift, 0) != truth).mean() for shift in range(-3, 4)}
    assert min(errors, key=errors.get) == 0
    assert errors[0] < 0.1


def test_only_augmented_passes_differ(tone_data, tone_detector):
    for augment in (False, True):
        batches = sedadapt.dataset(tone_data["source"], tone_detector, augment=augment)
        first, second = (next(batches.as_numpy_iterator())[0] for _ in range(2))
        assert np.array_equal(first, second) != augment


def test_a_detector_takes_a_waveform_or_a_batch(tone_data, tone_detector, capsys):
    batch = np.stack([each.read(8000)[:8000] for each in tone_data["validation"].recordings])
    assert tone_detector(batch)["scores"][1].numpy() == pytest.approx(tone_detector(batch[1])["scores"], abs=1e-4)
    for wrong in (batch.T, batch.astype(np.int16)):
        with pytest.raises(sedadapt.SedadaptError, match="expected"):
            tone_detector(wrong)
    tone_detector.summary()
    assert "Conv1D" in capsys.readouterr().out


def test_callbacks_and_logs_follow_training(tone_data, small_architecture, tmp_path):
    saving = keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras")
    options = {"arch": small_architecture, "steps": 2, "callbacks": [saving], "log_dir": tmp_path / "logs"}
    sedadapt.train(tone_data["source"], validation=tone_data["validation"], **options)
    assert list((tmp_path / "logs" / "training").iterdir())
    code = "import keras, sedadapt, sys; print(keras.models.load_model(sys.argv[1]).name)"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "2.keras"], text=True) == "detector\n"


def test_a_new_process_opens_a_detector_whose_classes_were_changed(tone_detector, tmp_path):
    sedadapt.save_detector(with_classes(tone_detector, {"any": tone_detector.classes}), tmp_path)
    code = (
        "import keras, sedadapt, sys; keras.models.load_model(sys.argv[1] + '/detector.keras');"
        "print(*sedadapt.load_detector(sys.argv[1]).classes)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "any\n"
