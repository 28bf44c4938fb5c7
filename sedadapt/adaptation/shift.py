"""What differs between two domains, estimated from mel power with no target labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from sedadapt.models.frontend import POWER_FLOOR
from sedadapt.training.augment import Batch, decibels, varied
from sedadapt.training.features import LabelledTape, Tape

BLOCK_FRAMES = 750
"""The background is taken to be steady over so many frames."""

_MOST_BOOST = 2.5  # Bels. A source band that needs more, and whose background is missing too, is deaf.


def _blocks(array: np.ndarray) -> list[np.ndarray]:
    return np.array_split(array, max(1, len(array) // BLOCK_FRAMES))


def _profile(tape: Tape) -> tuple[np.ndarray, np.ndarray]:
    """Per band, in bels: the power that the loudest sounds add, and three times the steady background's.

    The first is never below the second. Where they are equal, nothing rises out of the background.
    """
    blocks = _blocks(tape.power)
    smooth = [uniform_filter1d(block.mean(1), 3, 0) for block in blocks[:: 1 + len(blocks) // 300]]
    floors = [3 * np.quantile(block, 0.25, 0) for block in smooth]
    excess = np.concatenate([block - floor for block, floor in zip(smooth, floors, strict=True)])
    floor = np.median(floors, 0) + POWER_FLOOR / 10
    return np.log10(np.maximum(np.quantile(excess, 0.997, 0), floor)), np.log10(floor)


@dataclass(frozen=True)
class Channel:
    """Makes source sounds as loud, band by band, as the target's loudest.

    It has two halves, so that a change of pitch between them moves neither device's band edges.

    Attributes:
        origins: The source band that feeds each band: itself, or the nearest good one where the source is deaf.
        boost: Undoes what the source's device took away.
        cut: Applies what the target's device takes away.
        gain: Applies the target's level.
    """

    origins: np.ndarray
    boost: np.ndarray
    cut: np.ndarray
    gain: float

    @classmethod
    def between(cls, source: Tape, target: Tape) -> Self:
        (ours, our_floor), (theirs, their_floor) = _profile(source), _profile(target)
        bands, telling = np.arange(len(ours)), (theirs > their_floor) & (ours > ours.max() - 4)
        if not telling.any():  # Steady noise says nothing of the device.
            flat = np.ones(len(bands), np.float32)
            return cls(bands, flat, flat, float(10 ** max(0, (theirs - ours).min())))
        level = np.median((theirs - ours)[telling])
        good = np.flatnonzero((theirs - ours < level + _MOST_BOOST) | (our_floor > np.quantile(our_floor, 0.75) - 2))
        origins = good[np.abs(bands[:, None] - good).argmin(1)]
        colour = theirs - ours[origins] - level
        # Where the target is only background, its ratio is just an upper bound.
        colour = np.where(
            theirs > their_floor, colour, np.minimum(colour, np.interp(bands, bands[telling], colour[telling]))
        )
        colour = gaussian_filter1d(np.minimum(colour, _MOST_BOOST), 1)
        boost, cut = 10 ** np.array([np.maximum(colour, 0), np.minimum(colour, 0)], np.float32)
        return cls(origins, boost, cut, float(10**level))

    def isolated(self, tape: LabelledTape) -> LabelledTape:
        """A source tape without its device's colour, and without the spectrum that it has between events."""
        power = np.empty_like(tape.power)
        for out, block, active in zip(_blocks(power), _blocks(tape.power), _blocks(tape.active), strict=True):
            between = block[~(active == 1).any(1)]
            floor = np.median(between, (0, 1)) if len(between) > 10 else 0
            out[:] = np.maximum(block - 1.5 * floor, 0.02 * block)[..., self.origins] * self.boost
        return LabelledTape(power, tape.active)

    def events(
        self, isolated: LabelledTape, rng: Generator, examples: int, frames: int, *, strength: float = 1
    ) -> Batch:
        """Varied examples of an isolated tape, as the target's device would hear them.

        The estimate is wrong when the target's loudest sounds are not events, so some are louder and not coloured.
        """
        doubted = rng.random((examples, 1, 1)) < 0.15 * strength
        colour = np.where(doubted, decibels(rng, 0, 15, examples) / self.boost, self.cut)
        return varied(isolated, rng, examples, frames, strength=strength).scaled(self.gain * colour)


def quiet_stretches(tape: Tape) -> Tape:
    """The 30% of each block that rises least above that block's usual spectrum."""
    kept = []
    for block in _blocks(tape.power):
        logs = np.log(block.mean(1) + POWER_FLOOR)
        rise = uniform_filter1d(np.square(np.maximum(logs - np.quantile(logs, 0.3, 0), 0)).mean(1), 9)
        kept.append(block[rise <= np.quantile(rise, 0.3)])
    return Tape(np.concatenate(kept))
