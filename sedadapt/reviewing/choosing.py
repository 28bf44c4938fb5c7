"""Which clips of a target are most worth labelling."""

import numpy as np
from scipy.special import expit, logit


def clip_activity(scores: np.ndarray, thresholds: np.ndarray, clip_frames: int) -> np.ndarray:
    """For each clip of ``clip_frames``, the frames that each class seems to fill: ``[clips, classes]``.

    A frame at the threshold counts as half. A long detection is a real event or a stubborn false alarm, and either
    teaches more than a score that only touches the threshold.
    """
    chances = expit(logit(np.clip(scores, 1e-6, 1 - 1e-6)) - logit(thresholds))
    return np.add.reduceat(chances, np.arange(0, len(scores), clip_frames), 0) if len(scores) else chances


def most_useful(activity: np.ndarray, count: int) -> list[int]:
    """Rows of ``[clips, classes]``, best first. A class counts for less the more of it is already chosen."""
    chosen: list[int] = []
    held = np.zeros(activity.shape[1])
    for _ in range(min(count, len(activity))):
        gains = np.sqrt(held + activity).sum(1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        held += activity[chosen[-1]]
    return chosen
