"""``calibrate``: thresholds for a chosen rate of false alarms."""

import logging

import numpy as np

from sedadapt.errors import InputError
from sedadapt.progress import Progress, no_progress
from sedadapt.runtime.loop import stream_scores
from sedadapt.workflows.inputs import Data, Model, engine_of, unlabelled

log = logging.getLogger(__name__)

_CANDIDATES = np.round(1 / (1 + np.exp(-np.linspace(-2, 12, 141))), 6)


def calibrate(
    model: Model, no_events: Data, *, false_alarms_per_hour: float, progress: Progress = no_progress
) -> dict[str, float]:
    """Each class's lowest threshold, from 0.12 up, at and above which it keeps within a rate of false alarms.

    Args:
        model: A ``.tflite``, a model folder or a detector.
        no_events: Target audio that is known to hold none of the classes.
        false_alarms_per_hour: Allowed to each class.
        progress: Told of each recording.

    Returns:
        Thresholds by class, for :func:`export`, :func:`detect` or :func:`listen`.
    """
    if not 0 <= false_alarms_per_hour < np.inf:
        raise InputError(f"expected 0 or more false alarms per hour, got {false_alarms_per_hour:g}")
    audio, engine = unlabelled(no_events), engine_of(model)
    classes, allowed = engine.spec.classes, false_alarms_per_hour * audio.duration_seconds / 3600
    alarms = np.zeros((len(classes), len(_CANDIDATES)), int)
    for done, recording in enumerate(audio.recordings, 1):
        for counts, scores in zip(
            alarms, stream_scores(engine, recording.blocks(engine.spec.sample_rate)).T, strict=True
        ):
            counts += _onsets(scores)
        progress("Counting false alarms", done, len(audio.recordings))
    if 0 < allowed < 3:
        log.warning(
            "%s: %.1f min of audio is too little to confirm that rate; give at least %.0f min",
            *(audio.name, audio.duration_seconds / 60, 180 / false_alarms_per_hour),
        )
    within = np.maximum.accumulate(alarms[:, ::-1], 1)[:, ::-1] <= allowed
    if stubborn := [name for name, fits in zip(classes, within, strict=True) if not fits.any()]:
        raise InputError(f"{audio.name}: no threshold keeps {', '.join(stubborn)} to that rate; does it hold events?")
    return dict(zip(classes, _CANDIDATES[within.argmax(1)].tolist(), strict=True))


def _onsets(scores: np.ndarray) -> np.ndarray:
    """How many events each candidate gives: the frames above it, less those that follow one above it."""
    continued, candidates = np.minimum(scores[:-1], scores[1:]), _CANDIDATES.astype(np.float32)

    def above(values: np.ndarray) -> np.ndarray:
        return len(values) - np.searchsorted(np.sort(values), candidates, "right")

    return above(scores) - above(continued)
