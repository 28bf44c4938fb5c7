import keras
import numpy as np
import pytest

import sedadapt
from sedadapt.learning import retraining
from sedadapt.learning.answers import Answers
from sedadapt.learning.correction import classified, embedded
from sedadapt.learning.teaching import taught
from sedadapt.models.backbone import Backbone
from sedadapt.training.features import labelled_features
from sedadapt.training.loop import Job
from sedadapt.training.scoring import class_f1, logits_of


@pytest.fixture(scope="module")
def pretrained(small_architecture):
    """Its features are the loudness of each band, and its classifier knows nothing."""
    patches = keras.Input((8, 24))
    network = keras.Model(patches, keras.ops.log(keras.ops.mean(patches, 1) + 1e-5))
    backbone = Backbone(name="bands", front_end=small_architecture.front_end, network=network, stride_hops=4)
    return sedadapt.Detector.build(sedadapt.architecture(backbone), ["high", "low"])


def test_a_pretrained_classifier_learns_the_class_that_has_answers_and_no_other(pretrained, tone_domain):
    clips, test = (labelled_features(tone_domain("site", seed=seed, noise=0.01), pretrained) for seed in (0, 1))
    result = taught(pretrained, Answers.of(clips.labelled(clips.active * [1, np.nan])), None, Job())
    assert class_f1(result, test)[0] > 0.7
    assert not logits_of(result, test)[:, 1].any() and result.thresholds[1] == 0.5
    assert result.history["answers"]["classes"]["low"]["yes"] == 0
    middle = np.s_[5:150]
    np.testing.assert_allclose(
        classified(result, embedded(result, test))[middle], logits_of(result, test)[middle], atol=1e-2
    )


def test_a_network_that_does_worse_on_held_out_answers_is_not_kept(tone_detector, tone_data, monkeypatch):
    clips = labelled_features(tone_data["validation"], tone_detector)
    monkeypatch.setattr(retraining, "_train", lambda pupil, *_: swapped(pupil))
    result = taught(tone_detector, Answers.of(clips), sedadapt.Problem(clips, clips, clips), Job())
    assert not result.history["answers"]["network_changed"]
    np.testing.assert_array_equal(result.classifier.get_weights()[-1], tone_detector.classifier.get_weights()[-1])


def swapped(detector):
    layer = detector.classifier.layers[-1]
    layer.set_weights([each[..., ::-1] for each in layer.get_weights()])


def test_held_out_target_labels_choose_the_stage(tone_detector, tone_data, monkeypatch):
    """A detector with its classes swapped is as steady as a right one, so only labels can tell them apart."""

    def swapping(detector, problem, job):
        trained_on.append(len(problem.labelled_target))
        swapped(result := detector.copy())
        return result

    swapping.name, trained_on, source = "swapping", [], tone_data["source"]
    monkeypatch.setattr(retraining, "_train", lambda *_: None)
    monkeypatch.setattr("sedadapt.adaptation.guard.class_f1", lambda *_: np.ones(2))
    swapped(wrong := tone_detector.copy())
    chain = sedadapt.Chain([swapping, swapping], guarded=True)
    result = sedadapt.adapt(wrong, **tone_data | {"target": source}, target_labels=source, method=chain)
    dropped = [stage["dropped"] for stage in result.history["adaptation"]["stages"]]
    assert dropped == [None, None, "it does worse on held-out target labels"]
    assert trained_on[0] == pytest.approx(1500 * 2 / 3, rel=0.15)
