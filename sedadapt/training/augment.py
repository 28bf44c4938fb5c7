"""Training examples cropped from features and varied in mel power, where sounds add and filters multiply."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sedadapt.models.detector import Detector
from sedadapt.training.features import TAGGED, Features, LabelledFeatures, white_noise


@dataclass(frozen=True)
class Batch:
    """``power`` is ``[examples, hops, bands]``; ``active`` is ``[examples, frames, classes]``, as in the features."""

    power: np.ndarray
    active: np.ndarray

    def scaled(self, gain: np.ndarray) -> Self:
        return replace(self, power=self.power * gain.astype(np.float32))

    def only(self, chosen: np.ndarray) -> Self:
        """Silence in place of the examples that are not chosen."""
        chosen = chosen[:, None, None]
        return type(self)(self.power * chosen, np.where(chosen, self.active, 0))


@dataclass(frozen=True, kw_only=True)
class Variation:
    """How far examples are varied, at most and either way.

    Attributes:
        speed: The factor by which they are played faster or slower.
        pitch_bands: How many bands they move up or down.
        colour_db: The depth of a random equaliser.
        level_db: Their gain.
        room_share: The share of them that are heard in a room.
    """

    speed: float = 1
    pitch_bands: float = 0
    colour_db: float = 0
    level_db: float = 0
    room_share: float = 0


MILD = Variation(speed=1.1, pitch_bands=1, colour_db=3, level_db=2)
STRONG = Variation(speed=1.2, pitch_bands=2, colour_db=6, level_db=6)
ROUGH = replace(STRONG, room_share=0.4)


def stacked(*batches: Batch) -> Batch:
    return Batch(np.concatenate([b.power for b in batches]), np.concatenate([b.active for b in batches]))


@cache
def _normal_table() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def _wobble(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Gaussian noise as large as the flicker of mel bands relative to their power, which is less in wider bands."""
    size, table = math.prod(shape), _normal_table()
    table = table if size <= len(table) // 2 else np.resize(table, size + len(table))
    first = rng.integers(len(table) - size)
    return table[first : first + size].reshape(shape) / np.sqrt(
        1 + 7 * np.linspace(0, 1, shape[-1], dtype=np.float32) ** 2
    )


def _flicker(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    """The mel power of noise, with a mean of about 1: Wilson and Hilferty's cube of a Gaussian."""
    root = np.maximum(0.96 + _wobble(rng, shape) / 3, 0.1)
    return root * root * root


def mixed(first: Batch, second: Batch, rng: Generator) -> Batch:
    """Both sounding at once, with the interference that real sounds have; a network soon spots a plain sum of powers.

    An event in either is an event, and a tag a tag, even where the other is unknown.
    """
    total = first.power + second.power
    beating = np.sqrt(2 * first.power) * np.sqrt(second.power) * _wobble(rng, total.shape)
    active = np.maximum(first.active, second.active)
    for label in (TAGGED, 1):
        active[(first.active == label) | (second.active == label)] = label
    return Batch(np.maximum(total + beating, total / 10), active)


def decibels(rng: Generator, low: float | np.ndarray, high: float | np.ndarray, examples: int) -> np.ndarray:
    """A power gain for each example, uniform in decibels."""
    return (10 ** (rng.uniform(low, high, (examples, 1, 1)) / 10)).astype(np.float32)


def crops(
    features: Features, rng: Generator, examples: int, frames: int, *, speed: float = 1, on_events: float = 0
) -> Batch:
    """Random stretches, each within one recording, which silence follows if it is too short.

    Args:
        speed: They are played up to so many times faster or slower.
        on_events: The share that lie around an event, with each class as likely as any other.
    """
    hops, centres = features.power.shape[1], rng.integers(len(features), size=examples)
    jitter = np.zeros(examples, int)
    if isinstance(features, LabelledFeatures) and features.event_frames:
        for example in np.flatnonzero(rng.random(examples) < on_events):
            events = features.event_frames[rng.integers(len(features.event_frames))]
            centres[example] = events[rng.integers(len(events))]
            jitter[example] = rng.integers(-frames // 3, frames // 3 + 1)
    first, end = (hops * bound[:, None] for bound in features.bounds(centres))
    steps = (np.arange(frames * hops) * speed ** rng.uniform(-1, 1, (examples, 1))).astype(int)
    starts = (centres + jitter)[:, None] * hops + rng.integers(hops, size=(examples, 1)) - steps[:, -1:] // 2
    places = np.maximum(np.minimum(starts, end - 1 - steps[:, -1:]), first) + steps
    inside, places = (places < end)[..., None], np.minimum(places, end - 1)
    power = features.power.reshape(len(features) * hops, -1)[places] * inside
    if not isinstance(features, LabelledFeatures):
        return Batch(power, np.zeros((examples, frames, 1), np.float32))
    heard = np.s_[:, rng.integers(hops) :: hops]  # Always taking one hop's label would move every event a little.
    return Batch(power, np.where(inside[heard], features.active[places[heard] // hops], 0).astype(np.float32))


def curves(rng: Generator, examples: int, length: int, knots: int, depth_db: float) -> np.ndarray:
    """Smooth random power gains, ``[examples, length]``, within ``depth_db`` either way."""
    places = np.linspace(0, knots - 1, length) + rng.random()
    blend = np.maximum(0, 1 - np.abs(places - np.arange(knots + 1)[:, None]))
    return (10 ** (rng.uniform(-depth_db, depth_db, (examples, knots + 1)) @ blend / 10)).astype(np.float32)


def recoloured(batch: Batch, rng: Generator, *, shift_bands: float, depth_db: float) -> Batch:
    """Each example moved up or down in pitch, and through a random equaliser."""
    examples, _, bands = batch.power.shape
    shifts = np.rint(rng.uniform(-shift_bands, shift_bands, (examples, 1)))
    origins = np.clip(np.arange(bands) + shifts, 0, bands - 1)
    moves = origins[:, None, :] == np.arange(bands)[:, None]
    return replace(batch, power=batch.power @ (moves * curves(rng, examples, bands, 6, depth_db)[:, None]))


def through_other_devices(features: Features, *, seed: int) -> Features:
    """The same frames, with every half minute of each recording moved by up to a band and equalised by up to 6 dB."""
    rng, power = np.random.default_rng(seed), np.empty_like(features.power)
    for stretch in features.stretches(30):
        heard = Batch(features.power[stretch].reshape(1, -1, power.shape[-1]), np.empty(0))
        power[stretch] = recoloured(heard, rng, shift_bands=1.5, depth_db=6).power.reshape(power[stretch].shape)
    return Features(power, features.edges, features.timing)


def reverberated(batch: Batch, rng: Generator, *, share: float, tail_hops: ArrayLike = (8, 60)) -> Batch:
    """A share of the examples as heard in a room, whose tail falls by 60 dB in ``tail_hops``. Labels stay."""
    examples, hops, bands = batch.power.shape
    power = batch.power.copy()
    for example in np.flatnonzero(rng.random(examples) < share):
        decay_hops, wet = np.exp(rng.uniform(*np.log(tail_hops))), rng.uniform(0.2, 1)
        tail = 1e-6 ** np.minimum(np.arange(hops) / decay_hops, 2)
        response = np.concatenate([np.zeros(hops - 1), tail / tail.sum()]).astype(np.float32)
        room = np.lib.stride_tricks.sliding_window_view(response, hops)[:, ::-1].copy() @ power[example]
        modes = _flicker(rng, (1, bands)) ** 0.5
        power[example] = (1 - wet) * power[example] + wet * room * modes * _flicker(rng, (hops, bands)) ** 0.7
    return replace(batch, power=power)


def varied(
    features: Features, rng: Generator, examples: int, frames: int, by: Variation, *, on_events: float = 0.5
) -> Batch:
    """Crops at another speed, pitch, colour and level, and some in a room."""
    batch = crops(features, rng, examples, frames, speed=by.speed, on_events=on_events)
    batch = recoloured(batch, rng, shift_bands=by.pitch_bands, depth_db=by.colour_db)
    return reverberated(batch.scaled(decibels(rng, -by.level_db, by.level_db, examples)), rng, share=by.room_share)


def steady_noise(detector: Detector, rng: Generator, examples: int, frames: int) -> Batch:
    """Noise with a mean power of 1 and no events, in random colours that slope from blue to brown."""
    white = white_noise(detector.front_end)
    bands = white.shape[1]
    colour = curves(rng, examples, bands, 5, 8) ** rng.random((examples, 1))
    colour = colour * 10 ** (rng.uniform(-5, 1, (examples, 1)) * np.linspace(0, 1, bands))
    places = rng.integers(len(white), size=(examples, 1)) + np.arange(frames * detector.hops_per_frame)
    noise = Batch(white[places % len(white)], np.zeros((examples, frames, len(detector.classes)), np.float32))
    return noise.scaled((colour / colour.mean(1, keepdims=True))[:, None])


def with_edges(batch: Batch, rng: Generator, *, share: np.ndarray | float = 0.15) -> Batch:
    """A share of the examples start, or stop for good, with the click of a recording's edge."""
    examples, frames, _ = batch.active.shape
    power, active, hops = batch.power.copy(), batch.active.copy(), batch.power.shape[1] // frames
    for example in np.flatnonzero(rng.random(examples) < share):
        edge = int(rng.choice(np.array([0, rng.integers(frames)])))
        click = power[example].mean() * 10 ** rng.uniform(-2, 4) / np.arange(1, power.shape[2] + 1) ** 2
        if edge:
            power[example, edge * hops + 1 :], active[example, edge:] = 0, 0
        power[example, edge * hops] += click
    return Batch(power, active)


def falling_quiet(batch: Batch, rng: Generator, chosen: np.ndarray) -> Batch:
    """The chosen examples end within their first third.

    When the last loud sound leaves a normalised front end's memory, the background seems to swell. Labelled audio is
    often too busy to show that this is no event.
    """
    examples, frames, _ = batch.active.shape
    ends = np.where(chosen, rng.integers(-frames // 6, frames // 3, examples), frames)
    heard = (np.arange(frames) < ends[:, None])[..., None]
    return Batch(batch.power * heard.repeat(batch.power.shape[1] // frames, 1), np.where(heard, batch.active, 0))


def source_examples(
    source: LabelledFeatures, detector: Detector, rng: Generator, examples: int, *, frames: int | None = None
) -> Batch:
    """Examples much like the source, and two more that stand for audio that is nothing like it.

    One of those is roughly varied and in steady noise, and the last soon has only such noise, or silence. A source that
    has no background of its own gets some in most examples.
    """
    frames, place = frames or detector.sequence_frames, np.arange(examples)
    rough, alone = place == examples - 2, place == examples - 1
    batch = stacked(varied(source, rng, examples - 2, frames, MILD), varied(source, rng, 2, frames, ROUGH))
    noisy = rng.random(examples) < np.where(rough | alone, 0.9, 0.75 * source.clean)
    least_db, most_db = np.where(alone, [[-70], [20]], [[-25], [8]])[..., None, None]
    gain = source.level * decibels(rng, least_db, most_db, examples)
    noise = steady_noise(detector, rng, examples, frames).scaled(gain).only(noisy)
    return with_edges(mixed(falling_quiet(batch, rng, alone), noise, rng), rng, share=np.where(alone, 0.4, 0.15))
