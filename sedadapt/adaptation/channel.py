"""A target's channel and background, estimated from mel power with no target labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from sedadapt.models.frontend import POWER_FLOOR, RANGE
from sedadapt.training.augment import Batch, Variation, varied
from sedadapt.training.features import Features, LabelledFeatures

STEADY_SECONDS = 60
"""Within a recording, the background is taken to be steady for up to this long."""

QUIET_SHARE = 0.3
"""The share of each such stretch that is taken for its background."""

PEAK_SHARE = 0.003
"""The share of all frames that stands for a domain's loudest sounds."""

PAUSE_SECONDS = 0.35
"""The shortest lull that counts as background."""

MOST_BOOST_DB = 25
"""A source band that needs more to match the target is deaf."""


def _profile(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """Per band, in decibels: the power that the loudest sounds add, and the most that the steady background has.

    The first is never below the second. Where they are equal, nothing rises out of the background.
    """
    smooth = [uniform_filter1d(features.power[stretch].mean(1), 3, 0) for stretch in features.stretches(STEADY_SECONDS)]
    floors = [3 * np.quantile(power, QUIET_SHARE, 0) for power in smooth]
    excess = np.concatenate([power - floor for power, floor in zip(smooth, floors, strict=True)])
    floor = np.median(floors, 0) + POWER_FLOOR / 10
    return 10 * np.log10(np.maximum(np.quantile(excess, 1 - PEAK_SHARE, 0), floor)), 10 * np.log10(floor)


@dataclass(frozen=True)
class Channel:
    """Makes source sounds as loud, band by band, as the target's loudest.

    It has two halves, so that a change of pitch between them moves neither device's band edges.

    Attributes:
        origins: The source band that feeds each band: itself, or the nearest good one where the source is deaf.
        boost: Undoes what the source's device took away.
        loss: Applies what the target's device takes away.
        gain: Applies the target's level.
    """

    origins: np.ndarray
    boost: np.ndarray
    loss: np.ndarray
    gain: float

    @classmethod
    def between(cls, source: Features, target: Features) -> Self:
        (ours, our_floor), (theirs, their_floor) = _profile(source), _profile(target)
        bands, telling = np.arange(len(ours)), (theirs > their_floor) & (ours > ours.max() + 10 * np.log10(RANGE))
        if not telling.any():  # Steady noise says nothing of the device.
            flat = np.ones(len(bands), np.float32)
            return cls(bands, flat, flat, float(10 ** max(0, (theirs - ours).min() / 10)))
        level = np.median((theirs - ours)[telling])
        deaf = (theirs - ours > level + MOST_BOOST_DB) & (our_floor < np.quantile(our_floor, 0.75) - MOST_BOOST_DB)
        origins = bands[~deaf][np.abs(bands[:, None] - bands[~deaf]).argmin(1)]
        colour = theirs - ours[origins] - level
        # Where the target is only background, its ratio is just an upper bound.
        bounded = np.minimum(colour, np.interp(bands, bands[telling], colour[telling]))
        colour = gaussian_filter1d(np.minimum(np.where(theirs > their_floor, colour, bounded), MOST_BOOST_DB), 1)
        boost, loss = 10 ** (np.array([np.maximum(colour, 0), np.minimum(colour, 0)], np.float32) / 10)
        return cls(origins, boost, loss, float(10 ** (level / 10)))

    def isolated(self, source: LabelledFeatures) -> LabelledFeatures:
        """Source features without their device's colour, and without the spectrum that they have between events."""
        isolated = np.empty_like(source.power)
        for stretch in source.stretches(STEADY_SECONDS):
            power = source.power[stretch]
            between = power[~(source.active[stretch] > 0.5).any(1)]
            floor = np.mean(np.quantile(between, 0.75, 0), 0) if len(between) else 0
            isolated[stretch] = np.maximum(power - floor, power / 50)[..., self.origins] * self.boost
        return replace(source, power=isolated)

    def events(self, isolated: LabelledFeatures, rng: Generator, examples: int, frames: int, by: Variation) -> Batch:
        """Varied examples of isolated features, as the target's device would hear them."""
        return varied(isolated, rng, examples, frames, by).scaled(self.gain * self.loss)


def quiet_stretches(features: Features) -> Features:
    """The frames that rise least above the usual spectrum around them."""
    quiet, pause = np.zeros(len(features), bool), features.timing.frames_in(PAUSE_SECONDS)
    for stretch in features.stretches(STEADY_SECONDS):
        logs = np.log(features.power[stretch].mean(1) + POWER_FLOOR)
        rise = uniform_filter1d(np.square(np.maximum(logs - np.quantile(logs, QUIET_SHARE, 0), 0)).mean(1), pause)
        quiet[stretch] = rise <= np.quantile(rise, QUIET_SHARE)
    return features.where(quiet)
