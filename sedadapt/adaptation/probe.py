"""The probe: source validation events, remixed into the target's background, whose labels are therefore known.

It shows what share of events a detector finds there. The target itself shows how often the detector fires. Together
they give the share of the target that is events, and so thresholds for it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sedadapt.adaptation.channel import Channel
from sedadapt.models.detector import Detector
from sedadapt.training.augment import MILD, crops, mixed
from sedadapt.training.deciding import above_noise, best_thresholds
from sedadapt.training.features import Features, LabelledFeatures
from sedadapt.training.scoring import on_and_off, scores_of, share_above

UNSEEN_DENSITY = 0.01
"""Each class is taken to fill this much more of the target than was seen, so that an absent one is not given up."""


def density(probe: np.ndarray, active: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The share of the target's frames that each class fills, from scores on the probe, its labels and the target.

    If a threshold passes half of the probe's events, twice the target frames that pass it bound that share. The frames
    that score over 0.5 give a second estimate. False alarms inflate both, so the lower one is taken.
    """
    medians = [np.median(s[on]) if on.any() else 0 for s, on in zip(probe.T, active.T > 0.5, strict=True)]
    return np.minimum(2 * (target >= np.array(medians)).mean(0), (target > 0.5).mean(0))


@dataclass(frozen=True, eq=False)
class Probe:
    """Remixed validation events, and the target that they stand for."""

    features: LabelledFeatures
    target: Features

    @classmethod
    def mixed(cls, events: LabelledFeatures, channel: Channel, background: Features, target: Features) -> Self:
        rng, examples, frames = np.random.default_rng(0), 64 + 4 * events.active.shape[1], 240
        heard = channel.events(events, rng, examples, frames, MILD)
        batch = mixed(heard, crops(background, rng, examples, frames), rng)
        power = batch.power.reshape(examples * frames, *events.power.shape[1:])
        features = Features(power, np.arange(examples + 1) * frames, events.timing)
        return cls(features.labelled(batch.active.reshape(len(power), -1)), target)

    def class_shares(self, detector: Detector) -> np.ndarray:
        """The share of the target that each class fills, and no more than the detector reports."""
        scores, target = scores_of(detector, self.features), scores_of(detector, self.target)
        return np.minimum(density(scores, self.features.active, target), (target > detector.thresholds).mean(0))

    def calibrated(self, detector: Detector) -> Detector:
        """Give a detector, in place, the thresholds that would be best on the probe at the target's density."""
        scores, target = scores_of(detector, self.features), scores_of(detector, self.target)
        share, fired = density(scores, self.features.active, target) + UNSEEN_DENSITY, share_above(target)
        recall, fallout = (share_above(scores, where) for where in on_and_off(self.features.active))
        # The probe lacks the site's other sounds, so whatever the target has beyond its hits is a false alarm too.
        hits = np.minimum(share * recall, fired + UNSEEN_DENSITY * recall)
        f1 = 2 * hits / (share + np.maximum(fired, share * recall + (1 - share) * fallout))
        detector.decision.thresholds.assign(above_noise(detector, best_thresholds(f1), self.target))
        return detector
