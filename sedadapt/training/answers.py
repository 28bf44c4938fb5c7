"""Correcting a pretrained network's classifier by a few labels from its site, such as a person's yes or no."""

import numpy as np
from scipy import ndimage, optimize
from scipy.special import expit

from sedadapt.models.backbone import AVERAGED_FRAMES
from sedadapt.models.detector import Detector
from sedadapt.training.features import TAGGED, Features, LabelledFeatures
from sedadapt.training.pasting import around

MOST_FRAMES = 4000
"""Of the labelled frames. Past that, a sample is used."""

ANCHOR_FRAMES = 1500
"""Of the site's other frames, on which scores are held near what they were."""

STIFFNESS = 30.0
"""How many answers it takes to move the scores of the whole site by about a logit."""


def corrected(detector: Detector, answers: LabelledFeatures, site: Features | None = None) -> Detector:
    """A copy whose classifier agrees better with ``answers``, and changes as little as it can elsewhere.

    It takes seconds and needs no source. Labels may be unknown anywhere, and a class with none stays as it was.

    Args:
        detector: One with a pretrained network.
        answers: Audio from the site. Each run of frames with one label counts as one answer.
        site: More of the site's audio. Without it, that of ``answers`` stands for the site.
    """
    detector, rng, site = detector.copy(), np.random.default_rng(0), answers if site is None else site
    frames = np.sort(rng.permutation(np.flatnonzero(~np.isnan(answers.active).all(1)))[:MOST_FRAMES])
    if not len(frames):
        return detector
    reach = np.arange(AVERAGED_FRAMES) - AVERAGED_FRAMES // 2
    first, end = answers.bounds(frames)
    near = np.clip(frames[:, None] + reach, first[:, None], end[:, None] - 1)
    needed, places = np.unique(near, return_inverse=True)
    each = _features(detector, answers, needed)[places.reshape(near.shape)]
    logits = detector.classifier(each).numpy()[:, -1] - np.log(detector.thresholds / (1 - detector.thresholds))
    anchors = _features(detector, site, rng.permutation(len(site))[:ANCHOR_FRAMES])
    centre = anchors.mean(0)
    covariance = (anchors - centre).T @ (anchors - centre) / len(anchors)
    covariance += (np.trace(covariance) / len(centre) + 1e-9) * np.eye(len(centre), dtype=np.float32)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    white, sums = (each.mean(1) - centre) @ whitening, detector.classifier.get_layer("sums")
    kernel, bias = sums.get_weights()
    for column in range(len(detector.classes)):
        runs = np.cumsum(np.diff(np.nan_to_num(answers.active[:, column], nan=2), prepend=2) != 0)
        runs += np.searchsorted(answers.edges, np.arange(len(answers)), "right")
        change, shift = _change(white, logits[:, column], answers.active[frames, column], runs[frames])
        kernel[:, column] += whitening @ change
        bias[column] += shift - centre @ whitening @ change
    sums.set_weights([kernel, bias])
    return detector


def _features(detector: Detector, audio: Features, frames: np.ndarray) -> np.ndarray:
    backbone, gains = detector.backbone, detector.log_mel.gains
    hops = np.arange(backbone.patch_hops) - backbone.patch_hops // 2
    parts = [
        backbone.embedded(around(audio, some, hops) * gains) for some in np.split(frames, range(128, len(frames), 128))
    ]
    return np.concatenate(parts) * detector.mapping.layers[-1].scales.numpy()


def _change(white: np.ndarray, logits: np.ndarray, labels: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, float]:
    """What to add to one class's weights and bias. A tag is taken to be about the frame that scores highest in it."""
    known = (labels >= 0) | ((labels == TAGGED) & (logits == ndimage.maximum(logits, runs, runs)))
    white, logits, labels, runs = white[known], logits[known], np.abs(labels[known]).astype(np.float32), runs[known]
    weights = 1 / np.bincount(runs)[runs]

    def cost(change: np.ndarray) -> tuple[float, np.ndarray]:
        new = logits + white @ change[:-1].astype(np.float32) + change[-1]
        errors, held = weights * (expit(new) - labels), np.append(STIFFNESS * change[:-1], change[-1])
        slope = np.append(errors.astype(np.float32) @ white, errors.sum())
        return weights @ (np.logaddexp(0, new) - labels * new) + held @ change / 2, slope + held

    change = optimize.minimize(cost, np.zeros(white.shape[1] + 1), jac=True, method="L-BFGS-B").x
    return change[:-1], change[-1]
