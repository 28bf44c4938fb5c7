"""Teaching a detector its answers: a correction of its last layer, and thresholds, both chosen on held-out answers."""

import logging
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy.special import expit, logit

from sedadapt.learning.correction import Evidence, Whitening, log_loss
from sedadapt.learning.thresholds import shifts
from sedadapt.models.detector import Detector
from sedadapt.models.streaming import with_past
from sedadapt.training.features import LabelledFeatures
from sedadapt.training.scoring import decided, outputs_of
from sedadapt.training.stretches import Stretches

log = logging.getLogger(__name__)

FREEDOMS = (0.0, 0.5, 1.0, 2.0)
"""How far a correction may move an answer, in logits. Held-out answers choose."""

FRAMES = 8
"""Of each answer."""

USUAL_FRAMES = 4000
"""So many frames, at most, stand for the site's usual sounds."""

GROUP_SECONDS = 30
"""The answers in each such stretch of a recording are held out together."""

_SUREST = 1e-4


def taught(detector: Detector, answers: LabelledFeatures, groups: Sequence[int] | None = None) -> Detector:
    """A copy that agrees better with ``answers``. Its ``history["answers"]`` says what they changed, by class.

    Args:
        detector: It should not have been trained on the answers.
        answers: Audio from the site. Labels may be unknown anywhere, and a class with none stays as it was.
        groups: A number for each recording, which is the same for those that share audio.
    """
    detector = detector.copy()
    layer = _last_layer(detector)
    evidence, whitening = _evidence(detector, layer, answers, groups)
    trials = {freedom: [each.held_out(freedom) for each in evidence] for freedom in (FREEDOMS if layer else [0.0])}
    heard = [each.heard for each in evidence]
    freedom = min(trials, key=lambda freedom: log_loss(*map(np.concatenate, (trials[freedom], heard))).sum())
    if layer:
        kernel, bias = layer.get_weights()
        change = whitening.matrix @ np.stack([each.change(freedom) for each in evidence], 1)
        layer.set_weights([kernel + change, bias - whitening.centre @ change])
    before, moved = detector.thresholds, shifts(trials[freedom], heard)
    after = np.where(moved, expit(_logits(before) + moved).clip(_SUREST, 1 - _SUREST), before)
    detector.decision.thresholds.assign(after)
    classes = {
        name: _figures(each.heard, each.peaks() > 0, peaks > shift) | {"thresholds": [float(old), float(new)]}
        for name, each, peaks, shift, old, new in zip(
            detector.classes, evidence, trials[freedom], moved, before, after, strict=True
        )
    }
    return detector.noting(answers={"freedom": freedom, "classes": classes})


def margins_of(detector: Detector, scores: np.ndarray) -> np.ndarray:
    """How far scores are above the detector's thresholds, in logits."""
    return _logits(scores) - _logits(detector.thresholds)


def _figures(heard: np.ndarray, *detected: np.ndarray) -> dict[str, Any]:
    return {
        "yes": int(heard.sum()),
        "no": int((~heard).sum()),
        "found": [int((each & heard).sum()) for each in detected],
        "false": [int((each & ~heard).sum()) for each in detected],
    }


def _last_layer(detector: Detector) -> keras.layers.Dense | None:
    """The layer whose outputs are the logits, or are averaged to give them."""
    layer = detector.classifier.layers[-1]
    if isinstance(layer, keras.layers.Dense) and layer.use_bias and layer.activation is keras.activations.linear:
        return layer
    log.warning("the classifier does not end in a plain Dense layer, so answers set only its thresholds")
    return None


def _evidence(
    detector: Detector, layer: keras.layers.Dense | None, answers: LabelledFeatures, groups: Sequence[int] | None
) -> tuple[list[Evidence], Whitening]:
    logits, features = np.split(_outputs(detector, layer, answers), [len(detector.classes)], 1)
    margins = margins_of(detector, decided(detector.decision, logits))
    usual = np.argsort(np.random.default_rng(0).random(len(answers)) + (np.abs(answers.active) > 0.5).any(1))
    whitening, evidence = Whitening.of(features[usual[: min(USUAL_FRAMES, -(-len(usual) * 2 // 3))]]), []
    numbers = np.arange(len(answers.edges) - 1) if groups is None else np.asarray(groups)
    for column, own in enumerate(margins.T):
        stretches = Stretches.of(answers, column)
        frames, starts = stretches.peaks(own, FRAMES), stretches.spans[:, 0]
        recordings = np.searchsorted(answers.edges, starts, "right") - 1
        parts = (starts - answers.edges[recordings]) // answers.timing.frames_in(GROUP_SECONDS)
        together = numbers[recordings] * len(answers) + parts
        evidence.append(Evidence(own[frames], whitening(features[frames]), stretches.heard, together))
    return evidence, whitening


def _outputs(detector: Detector, layer: keras.layers.Dense | None, answers: LabelledFeatures) -> np.ndarray:
    """Each frame's logits, and then the features that they are a weighted sum of."""
    classifier = detector.classifier
    both = keras.Model(classifier.input, [classifier.output, layer.input]) if layer else None
    reach = 1

    def network(power: tf.Tensor) -> tf.Tensor:
        mapped = detector.mapping(detector.log_mel(power), training=False)
        logits, features = both(mapped, training=False) if both else [classifier(mapped, training=False)] * 2
        return tf.concat([logits, tf.nn.avg_pool1d(with_past(features, reach - 1), reach, 1, "VALID")], -1)

    compiled = tf.function(network, detector.compiled_logits.input_signature, autograph=False)  # type: ignore[attr-defined]
    return outputs_of(compiled, detector, answers)


def _logits(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-7, 1 - 1e-7))
