"""A small pretrained network of the user's own, through training, adaptation and export."""

import keras
import numpy as np
import pytest

import sedadapt
from sedadapt.data.domain import LabelledDomain
from sedadapt.errors import InputError
from sedadapt.events import Mark
from sedadapt.training.scoring import event_f1

FRONT_END = sedadapt.FrontEnd(
    sample_rate=8000, window_samples=256, hop_samples=160, bands=24, mel_min_hz=62.5, mel_max_hz=3700
)
KNOWN = ("Hum, drone", "Whistle")
RARE = {"noise": 0.03, "gain": 0.01, "gap": (5, 14)}


@pytest.fixture(scope="module")
def backbone():
    """Its features are the mean log-mels of 0.24 s. It knows a hum at 500 Hz and a whistle at 2,200 Hz."""
    power = keras.Input((12, 24))
    logs = keras.layers.GlobalAveragePooling1D()(keras.ops.log(keras.layers.Rescaling(1.0, 1e-4)(power)))
    bands = FRONT_END.filter_bank()[[16, 70]].argmax(1)
    logits = (known := keras.layers.Dense(2))(logs)
    contrast = 2 * np.eye(24)[bands] - np.eye(24)[bands - 3] - np.eye(24)[bands + 3]
    known.set_weights([2 * contrast.T, np.full(2, -10.0)])
    network = keras.Model(power, keras.layers.Concatenate()([logs, logits]))
    return sedadapt.Backbone(name="tiny", front_end=FRONT_END, network=network, stride_hops=4, known=KNOWN)


@pytest.fixture(scope="module")
def trained(backbone, tone_data):
    return sedadapt.train(tone_data["source"], validation=tone_data["validation"], arch=backbone, steps=30)


@pytest.fixture(scope="module")
def adapted(trained, tone_data, tone_domain):
    target = tone_domain("target", seed=2, files=8, **RARE)
    return sedadapt.adapt(trained, **tone_data | {"target": target}, steps=200)


@pytest.fixture(scope="module")
def site(tone_domain):
    return tone_domain("test", seed=3, files=4, **RARE)


def alert_f1(detector, site, gain=1.0):
    """Each class's F1 by events."""
    on, truth = [], []
    for recording, events in site:
        on.append(detector(gain * recording.read(8000))["active"].numpy())
        truth.append(detector.timing.roll(events, detector.classes, len(on[-1])))
    return event_f1(np.concatenate(on), np.concatenate(truth), np.array([0.5]))[0]


def test_adapting_finds_the_sites_events_at_any_gain_and_leaves_the_network_alone(trained, adapted, site):
    assert adapted.history["adaptation"]["kept"] == "pasting"
    assert adapted.history["likenesses"]["low"][0] == "Hum, drone"
    assert (f1 := alert_f1(adapted, site)).min() > 0.7
    assert f1.mean() >= alert_f1(trained, site).mean() - 0.01
    for gain in (0.1, 10):
        assert alert_f1(adapted, site, gain) == pytest.approx(f1, abs=0.02)
    np.testing.assert_equal(adapted.backbone.get_weights(), trained.backbone.get_weights())


def test_silence_and_steady_noise_raise_nothing(adapted):
    noise = np.random.default_rng(0).standard_normal(40000, np.float32)
    assert not adapted(np.stack([0 * noise, 1e-4 * noise, 0.3 * noise]))["active"].numpy().any()


def test_it_is_saved_whole_and_streams(adapted, site, tmp_path):
    sedadapt.save_detector(adapted, tmp_path / "model")
    export = sedadapt.export(tmp_path / "model", out=tmp_path / "export")
    assert export.spec.event_scores.keys() == {"high", "low"}
    found = sedadapt.detect(export.tflite, site).labels
    assert all(
        [e.label for e in found[name]].count("low") == [e.label for e in events].count("low")
        for name, events in site.labels.items()
    )


def test_a_known_class_needs_no_clips_alone_or_beside_others(backbone, tone_domain, tone_data, site):
    alone = sedadapt.train(audioset=["drone", "Whistle"], arch=backbone)
    alone = sedadapt.adapt(alone, target=tone_data["target"], rename={"drone": "low", "Whistle": "high"})
    assert alert_f1(alone, site).min() > 0.6
    source = tone_domain("source", seed=0, tones={"high": 2200})
    beside = sedadapt.train(source, audioset=["hum"], arch=backbone, steps=10)
    assert beside.history["likenesses"]["hum"] == ["Hum, drone"] and list(beside.history["classes"]) == ["high"]


def test_clip_tags_teach_it_too(backbone, tone_domain, tone_data, site):
    clips = {name: tone_domain(name, seed=0, files=3, tones={name: hz}) for name, hz in (("high", 2200), ("low", 500))}
    marks = {each.name: [Mark(label=name, tag=True)] for name, own in clips.items() for each in own.recordings}
    recordings = clips["high"].recordings + clips["low"].recordings
    source = LabelledDomain("tags", recordings, {name: [] for name in marks}, marks)
    detector = sedadapt.train(source, arch=backbone, steps=10)
    assert alert_f1(sedadapt.adapt(detector, source=source, target=tone_data["target"], steps=50), site).min() > 0.6


def test_a_near_miss_of_a_name_gets_suggestions(backbone):
    with pytest.raises(InputError, match=r"'wistle' is not one of the 2 classes.*did you mean 'Whistle'"):
        sedadapt.train(audioset=["wistle"], arch=backbone)


def test_the_other_methods_train_the_classifier_and_not_the_network(trained, tone_data):
    other = sedadapt.adapt(trained, **tone_data, method="remix+adversarial", steps=4)
    assert not np.array_equal(other.classifier.get_weights()[0], trained.classifier.get_weights()[0])
    np.testing.assert_equal(other.backbone.get_weights(), trained.backbone.get_weights())


def test_what_does_not_fit_is_refused(backbone, tone_detector, tone_data):
    with pytest.raises(InputError, match="fixed number of hops"):
        sedadapt.Backbone(name="x", front_end=FRONT_END, network=tone_detector.mapping, stride_hops=4)
    with pytest.raises(InputError, match="needs a pretrained network"):
        sedadapt.Pasting()(tone_detector, None, None)
    with pytest.raises(InputError, match="expected a labelled source"):
        sedadapt.adapt(tone_detector, target=tone_data["target"])
