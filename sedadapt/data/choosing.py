"""Which clips of a target are most worth labelling."""

import numpy as np
from scipy.special import expit, logit


def doubts(scores: np.ndarray, thresholds: np.ndarray, clip_frames: int) -> np.ndarray:
    """For each clip of ``clip_frames``, each class's frames that are near or over its threshold: ``[clips, classes]``.

    A frame counts fully at the threshold, and a third when it is far above: a sure detection is a real event or a
    stubborn false alarm, and either teaches more than a frame far below, which counts for nothing.
    """
    odds = expit(logit(np.clip(scores, 1e-6, 1 - 1e-6)) - logit(thresholds))
    worth = np.maximum(4 * odds * (1 - odds), odds / 3) ** 2
    return np.add.reduceat(worth, np.arange(0, len(scores), clip_frames), 0) if len(scores) else worth


def most_useful(worth: np.ndarray, count: int) -> list[int]:
    """Rows of ``[clips, classes]``, best first. A class counts for less the more of it is already chosen."""
    chosen: list[int] = []
    held = np.zeros(worth.shape[1])
    for _ in range(min(count, len(worth))):
        gains = np.sqrt(held + np.sqrt(worth)).sum(1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        held += np.sqrt(worth[chosen[-1]])
    return chosen
