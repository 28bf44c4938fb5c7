"""Judging a detector on the target without target labels.

Source validation events, remixed into the target's background, show what share of events a detector finds. The target
itself shows how often it fires. Together they give the share of the target that is events, and an estimate of F1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from sedadapt.adaptation.shift import Channel
from sedadapt.models.detector import Detector
from sedadapt.training.augment import cut, mixed
from sedadapt.training.features import LabelledTape, Tape
from sedadapt.training.scoring import THRESHOLDS, above_noise, best_thresholds, frame_scores, share_above

UNSEEN_DENSITY = 0.01
"""Each class is taken to fill this much more of the target than was seen, so that an absent one is not given up."""


@dataclass(frozen=True, eq=False)
class Reading:
    """One detector's scores, ``[frames, classes]``, on the probe, whose labels are ``active``, and on the target."""

    probe: np.ndarray
    active: np.ndarray
    target: np.ndarray

    def density(self) -> np.ndarray:
        """The share of the target's frames that each class fills.

        If a threshold passes half of the probe's events, twice the target frames that pass it bound that share. The
        frames that score over 0.5 give a second estimate. False alarms inflate both, so the lower one is taken.
        """
        events = self.active == 1
        medians = [np.median(s[e]) if e.any() else 0 for s, e in zip(self.probe.T, events.T, strict=True)]
        return np.minimum(2 * (self.target >= np.array(medians)).mean(0), (self.target > 0.5).mean(0))

    def rarity(self) -> np.ndarray:
        """For each class, from 0 where it fires on the target about as often as on the probe, to 1 at half as often.

        The probe is as full of events as the audio that the detector learnt from. On a target that is much emptier,
        its middling scores are mostly other sounds. One class's ratio is noisy, so the mean of all has half the say.
        Events of a few frames never count as rare: a frame's doubt over their timing makes all their scores middling.
        """
        ratios = (self.target > 0.5).mean(0) / np.maximum((self.probe > 0.5).mean(0), 1e-3)
        events = self.active == 1
        event_frames = events.sum(0) / np.maximum((events[1:] & ~events[:-1]).sum(0), 1)
        return np.interp((ratios + ratios.mean()) / 2, (0.55, 0.85), (1, 0)) * np.interp(event_frames, (4, 8), (0, 1))

    def _rates(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return share_above(self.probe, self.active == 1, thresholds), share_above(
            self.probe, self.active == 0, thresholds
        )

    def thresholds(self) -> np.ndarray:
        """Those that would score best on the probe if its events were as rare as the target's.

        A rare class's is lowered a little: its real events score less than the remixed ones that it was learnt from.
        """
        density, (recall, fallout) = self.density() + UNSEEN_DENSITY, self._rates(THRESHOLDS)
        f1 = 2 * density * recall / (density * (1 + recall) + (1 - density) * fallout)
        return expit(logit(best_thresholds(f1)) - 0.4 * self.rarity())

    def score(self, thresholds: np.ndarray, density: np.ndarray) -> np.ndarray:
        """Each class's label-free score, from 0 to 1: the F1 that the probe's rates give at this density.

        The target corrects them: there are no more hits than firings, and firings past the density are false alarms.
        """
        (recall,), (fallout,) = self._rates(thresholds[None])
        fired = (self.target > thresholds).mean(0)
        hits = np.minimum(density * recall, fired) + UNSEEN_DENSITY * recall
        false_alarms = np.maximum(fired - density, (1 - density) * fallout)
        return 2 * hits / (density + UNSEEN_DENSITY + hits + false_alarms)


@dataclass(frozen=True, eq=False)
class Probe:
    """A tape of remixed validation events, and the target that it stands for."""

    tape: LabelledTape
    target: Tape

    @classmethod
    def mixed(cls, events: LabelledTape, channel: Channel, background: Tape, target: Tape) -> Self:
        rng, examples, frames = np.random.default_rng(0), 64 + 4 * events.active.shape[1], 240
        batch = mixed(channel.events(events, rng, examples, frames), cut(background, rng, examples, frames), rng)
        power = batch.power.reshape(examples * frames, *events.power.shape[1:])
        return cls(LabelledTape(power, batch.active.reshape(examples * frames, -1)), target)

    def read(self, detector: Detector) -> Reading:
        return Reading(frame_scores(detector, self.tape), self.tape.active, frame_scores(detector, self.target))

    def calibrated(self, detector: Detector) -> Detector:
        """Set a detector's thresholds for the target, in place."""
        detector.decision.thresholds.assign(above_noise(detector, self.read(detector).thresholds(), self.target))
        return detector
