"""Teaching answers to a pretrained network's linear classifier, which changes as little as it can elsewhere."""

import numpy as np
from scipy import linalg, optimize
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from sedadapt.learning.answers import Answers, margins_of
from sedadapt.models.backbone import AVERAGED_FRAMES
from sedadapt.models.detector import Detector
from sedadapt.training.features import Features
from sedadapt.training.loop import Job
from sedadapt.training.pasting import around

FOLDS = 5

FREEDOM = 2.0
"""The prior's spread, in logits, of the change to an answer's score."""

FRAMES = 8
"""Of each answer: the highest of each part."""

USUAL_FRAMES = 4000
"""So many frames around the answers, at most, stand for the site's usual sounds."""

_BATCH = 128


def embedded(detector: Detector, audio: Features) -> np.ndarray:
    """What the classifier is given for each frame, ``[frames, features]``. Short clips cost no padding this way."""
    backbone, gains, frames = detector.backbone, detector.log_mel.gains, np.arange(len(audio))
    ahead_frames = (detector.look_ahead_frames or 0) - AVERAGED_FRAMES // 2
    hops = np.arange(-backbone.patch_hops, 0) + (ahead_frames + 0.5) * backbone.stride_hops
    parts = [backbone.embedded(around(audio, some, hops) * gains) for some in np.split(frames, frames[_BATCH::_BATCH])]
    return np.concatenate(parts) * detector.mapping.layers[-1].scales.numpy()


def classified(detector: Detector, features: np.ndarray) -> np.ndarray:
    """The logits of :func:`embedded` frames, with no lag."""
    lag = AVERAGED_FRAMES // 2
    return detector.classifier(np.pad(features, [(0, lag), (0, 0)], "edge")[None]).numpy()[0, lag:]


def corrected(
    detector: Detector, answers: Answers, logits: np.ndarray, features: np.ndarray, job: Job
) -> tuple[Detector, np.ndarray]:
    """A new detector, and logits for each frame of the answers from a classifier that was not taught that frame."""
    features = uniform_filter1d(features, AVERAGED_FRAMES, 0)
    eventless = ~(np.abs(answers.features.active) > 0.5).any(1)
    usual = np.flatnonzero(eventless) if eventless.any() else np.arange(len(features))
    centre, whitening = _whitening(features[np.random.default_rng(job.seed).permutation(usual)[:USUAL_FRAMES]])
    white, margins = (features - centre) @ whitening, margins_of(detector, logits)
    folds, held_out, changes = answers.folds(FOLDS, seed=job.seed), logits.copy(), []
    for column, stretches in enumerate(answers.stretches):
        frames = stretches.peaks(margins[:, column], FRAMES)
        evidence = margins[frames, column], white[frames], stretches.heard
        for fold in range(FOLDS):
            taught = (folds[frames] != fold).all(1)
            held_out[folds == fold, column] += (white @ _change(*(each[taught] for each in evidence)))[folds == fold]
        changes.append(whitening @ _change(*evidence))
        job.progress(job.task, column + 1, len(detector.classes))
    detector, change = detector.copy(), np.stack(changes, 1)
    kernel, bias = (sums := detector.classifier.get_layer("sums")).get_weights()
    sums.set_weights([kernel + change, bias - centre @ change])
    return detector, held_out


def _whitening(usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centre and a matrix. The frames are few, so their covariance is shrunk halfway to a sphere."""
    covariance, unit = np.cov(usual.T, bias=True), np.eye(usual.shape[1])
    factor = linalg.cholesky(covariance + (covariance.diagonal().mean() + 1e-9) * unit)
    return usual.mean(0), linalg.solve_triangular(factor, unit).astype(np.float32)


def _change(margins: np.ndarray, white: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """What to add to a class's weights: logistic regression on the frame that scores highest in each answer."""
    rows, none = np.arange(len(heard)), np.zeros(white.shape[-1], np.float32)
    if not len(heard):
        return none
    scale = FREEDOM / np.sqrt(np.square(white[rows, margins.argmax(1)]).sum(1).mean() + 1e-9)

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        new = margins + white @ (scale * weights).astype(np.float32)
        top = rows, new.argmax(1)
        slope = scale * (expit(new[top]) - heard).astype(np.float32) @ white[top]
        return np.logaddexp(
            0, np.where(heard, -new[top], new[top]), dtype=np.float64
        ).sum() + weights @ weights / 2, slope + weights

    return (scale * optimize.minimize(cost, none, jac=True, method="L-BFGS-B", tol=1e-5).x).astype(np.float32)
