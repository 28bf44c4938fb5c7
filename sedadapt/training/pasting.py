"""Patches for a pretrained network: a site as it is, and sounds pasted into it at any level, colour and echo."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from sedadapt.models.backbone import usual_spectrum
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import FrontEnd
from sedadapt.training.augment import Batch, Variation, decibels, mixed, recoloured, reverberated, steady_noise
from sedadapt.training.features import Features, LabelledFeatures

PASTED = Variation(speed=1.15, pitch_bands=2, colour_db=6, room_share=0.6)
ECHO_SECONDS = (0.2, 1.0)
LEVEL_DB = (-3, 20)
"""The range of a pasted sound's loudest frame, over the site's background."""

FAINTEST_DB = -6
"""A sound that is further below the site's own in the middle of a patch is no example."""

MOST_BOOST_DB = 25
"""A band that needs more to match the others is deaf."""

STEADY_SECONDS = 120
"""Within a recording, the background is taken to be steady for up to this long."""

QUIET_SHARE = LOUD_SHARE = 1 / 3
"""The shares of a site's frames that are taken for its background, and for its other sounds."""


def flattening(features: Features, front_end: FrontEnd) -> np.ndarray:
    """The gains that make the mean spectrum flat, with every frame counted alike however loud it is."""
    usual = usual_spectrum(front_end)
    spectra = features.power.mean(1) / usual
    spectra = spectra[spectra.any(1)]
    spectrum = (spectra / spectra.mean(1, keepdims=True)).mean(0) + 1e-12
    return np.median(spectrum) / spectrum / usual


def limited(gains: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """The same gains, but that a deaf band's noise is not raised to the others' level."""
    return np.minimum(gains, 10 ** (MOST_BOOST_DB / 10) / usual_spectrum(front_end))


def around(features: Features, frames: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """Power ``[frames, hops, bands]``, so many hops from the middle of each frame, and 0 outside its recording."""
    each = features.power.shape[1]
    first, end = (each * bound[:, None] for bound in features.bounds(frames))
    places = np.floor((frames[:, None] + 0.5) * each + hops).astype(int)
    rows = features.power.reshape(len(features) * each, -1)
    return rows[np.clip(places, first, end - 1)] * ((first <= places) & (places < end))[..., None]


@dataclass(frozen=True, eq=False)
class Sounds:
    """Sounds to paste.

    Attributes:
        features: The audio that holds them.
        gains: Equalise that audio.
        chances: Of each frame to be the middle of an example, in any unit.
    """

    features: Features
    gains: np.ndarray
    chances: np.ndarray

    @classmethod
    def of_class(cls, features: LabelledFeatures, gains: np.ndarray, column: int, patch_frames: int) -> Self:
        """Each event is as likely as any other, its loud frames most of all, and one with no other class near first."""
        on = np.abs(features.active) > 0.5
        alone = ~ndimage.maximum_filter1d(np.delete(on, column, 1).any(1), patch_frames)
        chances = on[:, column] * np.sqrt(features.power.mean(1) @ gains)
        starts = np.diff(on[:, column], prepend=False)
        starts[features.edges[:-1]] = True
        events = np.cumsum(starts)
        return cls(features, gains, chances / (np.bincount(events, chances)[events] + 1e-30) * np.where(alone, 1, 0.02))

    @classmethod
    def between_events(cls, features: LabelledFeatures, gains: np.ndarray, patch_frames: int) -> Self:
        """What is heard where no class is."""
        near = ndimage.maximum_filter1d((np.abs(features.active) > 0.5).any(1), patch_frames + 2)
        return cls(features, gains, ~near & (features.active == 0).any(1) & features.power.any((1, 2)))

    def drawn(self, rng: Generator, examples: int, hops: int, by: Variation | None = None) -> np.ndarray:
        """Equalised patches ``[examples, hops, bands]``, as they are or varied."""
        features, lead = self.features, hops // 2  # An echo comes from before the patch.
        frames = rng.choice(len(features), examples, p=self.chances / self.chances.sum(dtype=np.float64))
        speeds = (by.speed if by else 1) ** rng.uniform(-1, 1, (examples, 1))
        jitter = features.power.shape[1] * rng.uniform(-0.5, 0.5, (examples, 1))
        batch = Batch(around(features, frames, jitter + speeds * np.arange(-lead - hops // 2, -(-hops // 2))), frames)
        if by:
            hop_seconds = features.timing.seconds(1) / features.power.shape[1]
            batch = recoloured(batch, rng, shift_bands=by.pitch_bands, depth_db=by.colour_db)
            batch = reverberated(batch, rng, share=by.room_share, tail_hops=np.divide(ECHO_SECONDS, hop_seconds))
        return batch.power[:, lead:] * self.gains


@dataclass(frozen=True, eq=False)
class Site:
    """Audio to paste into, in which the classes may or may not sound.

    Attributes:
        features: The audio.
        gains: The detector's equaliser.
        deafness: What the site's device takes from a sound, and the equaliser does not give back.
        hops: In a patch.
    """

    features: Features
    gains: np.ndarray
    deafness: np.ndarray | float
    hops: int

    @classmethod
    def of_noise(cls, detector: Detector, hops: int, rng: Generator) -> Self:
        """Stands in for a site that is not known yet: steady noise of many colours."""
        examples, frames = 64, 4 * hops // detector.hops_per_frame
        power = steady_noise(detector, rng, examples, frames).power
        power = power.reshape(examples * frames, -1, power.shape[-1])
        features = Features(power, np.arange(examples + 1) * frames, detector.timing)
        return cls(features, 1 / usual_spectrum(detector.front_end), 1, hops)

    @cached_property
    def _levels(self) -> np.ndarray:
        return self.features.power.mean(1) @ self.gains / len(self.gains)

    @cached_property
    def _background_levels(self) -> np.ndarray:
        levels = np.empty_like(self._levels)
        for stretch in self.features.stretches(STEADY_SECONDS):
            levels[stretch] = np.quantile(self._levels[stretch], QUIET_SHARE)
        return np.maximum(levels, 1e-6 * self._levels.mean())

    def patches(self, frames: np.ndarray) -> np.ndarray:
        return around(self.features, frames, np.arange(self.hops) - self.hops // 2) * self.gains

    def eventless(self, detector: Detector, rng: Generator) -> np.ndarray:
        """Patches of silence and of steady noise, some at the start or the end of a recording."""
        noise = steady_noise(detector, rng, 48, -(-self.hops // detector.hops_per_frame)).power[:, : self.hops]
        noise *= self.gains * self.deafness
        noise[:8, : self.hops // 3], noise[8:16, -self.hops // 3 :], noise[-1] = 0, 0, 0
        return noise

    def loud_sounds(self) -> Sounds:
        """Its loudest stretches, less their background."""
        power, rise = self.features.power.copy(), self._levels / self._background_levels
        for stretch in self.features.stretches(STEADY_SECONDS):
            own = power[stretch]
            own[:] = np.maximum(own - 1.5 * np.median(own, (0, 1)), own / 20)
        features = Features(power, self.features.edges, self.features.timing)
        return Sounds(features, self.gains / self.deafness, rise >= np.quantile(rise, 1 - LOUD_SHARE))

    def pasted(self, sounds: Sounds, rng: Generator, examples: int) -> np.ndarray:
        """Patches with one of the sounds in the middle. Those in which it is drowned are left out."""
        frames, each = rng.integers(len(self.features), size=examples), self.features.power.shape[1]
        sound, site = sounds.drawn(rng, examples, self.hops, PASTED) * self.deafness, self.patches(frames)
        loudest = ndimage.uniform_filter1d(sound.mean(2), each, 1).max(1) + 1e-30
        sound *= (self._background_levels[frames] / loudest)[:, None, None] * decibels(rng, *LEVEL_DB, examples)
        middle = np.s_[:, (self.hops - each) // 2 : (self.hops + each) // 2]
        heard = sound[middle].mean((1, 2)) > 10 ** (FAINTEST_DB / 10) * site[middle].mean((1, 2))
        return mixed(Batch(sound, np.zeros(1)), Batch(site, np.zeros(1)), rng).power[heard]
