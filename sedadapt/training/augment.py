"""Training examples cut from tapes and varied in mel power, where sounds add and filters multiply."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.random import Generator

from sedadapt.models.detector import Detector
from sedadapt.training.features import LabelledTape, Tape, white_noise


@dataclass(frozen=True)
class Batch:
    """``power`` is ``[examples, hops, bands]``; ``active`` is ``[examples, frames, classes]``, NaN where unknown."""

    power: np.ndarray
    active: np.ndarray

    def scaled(self, gain: np.ndarray) -> Self:
        return replace(self, power=self.power * gain.astype(np.float32))

    def only(self, chosen: np.ndarray) -> Self:
        """Silence in place of the examples that are not chosen."""
        chosen = chosen[:, None, None]
        return type(self)(self.power * chosen, np.where(chosen, self.active, 0))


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

    An event in either is an event, even where the other is unknown.
    """
    total = first.power + second.power
    beating = np.sqrt(2 * first.power) * np.sqrt(second.power) * _wobble(rng, total.shape)
    either = (first.active == 1) | (second.active == 1)
    return Batch(np.maximum(total + beating, total / 10), np.where(either, 1, first.active + second.active))


def decibels(rng: Generator, low: float, high: float | np.ndarray, examples: int) -> np.ndarray:
    """A power gain for each example, uniform in decibels."""
    return (10 ** (rng.uniform(low, high, (examples, 1, 1)) / 10)).astype(np.float32)


def cut(tape: Tape, rng: Generator, examples: int, frames: int, *, stretch: float = 1) -> Batch:
    """Random stretches of a tape, played up to ``stretch`` times faster or slower.

    Where the tape has labels, half lie around an event, and each class is as likely as any other.
    """
    hops = tape.power.shape[1]
    centres = rng.integers(len(tape), size=examples)
    if isinstance(tape, LabelledTape) and tape.event_frames:
        for example in np.flatnonzero(rng.random(examples) < 0.5):
            events = tape.event_frames[rng.integers(len(tape.event_frames))]
            centres[example] = events[rng.integers(len(events))] + rng.integers(-frames // 3, frames // 3 + 1)
    speeds = stretch ** rng.uniform(-1, 1, (examples, 1))
    steps = np.floor((np.arange(frames * hops) - frames * hops // 2) * speeds + rng.uniform(0, hops, (examples, 1)))
    places = (centres[:, None] * hops + steps.astype(int)) % (len(tape) * hops)
    power = tape.power.reshape(len(tape) * hops, -1)[places]
    if isinstance(tape, LabelledTape):
        return Batch(power, tape.active[places[:, hops // 2 :: hops] // hops].astype(np.float32))
    return Batch(power, np.zeros((examples, frames, 1), np.float32))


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


def reverberated(batch: Batch, rng: Generator, *, share: float) -> Batch:
    """A share of the examples as heard in a room, whose tail falls by 60 dB in 8 to 60 hops. Labels stay."""
    examples, hops, bands = batch.power.shape
    power = batch.power.copy()
    for example in np.flatnonzero(rng.random(examples) < share):
        decay_hops, wet = np.exp(rng.uniform(np.log(8), np.log(60))), rng.uniform(0.2, 1)
        tail = 1e-6 ** np.minimum(np.arange(hops) / decay_hops, 2)
        response = np.concatenate([np.zeros(hops - 1), tail / tail.sum()]).astype(np.float32)
        room = np.lib.stride_tricks.sliding_window_view(response, hops)[:, ::-1].copy() @ power[example]
        modes = _flicker(rng, (1, bands)) ** 0.5
        power[example] = (1 - wet) * power[example] + wet * room * modes * _flicker(rng, (hops, bands)) ** 0.7
    return replace(batch, power=power)


def varied(tape: LabelledTape, rng: Generator, examples: int, frames: int, *, strength: float = 1) -> Batch:
    """Labelled examples at another speed, pitch, colour and level, and some in a room.

    A ``strength`` of 0 varies them only a little. Colour and level are cues too, so more is worth its cost only where
    the audio to come is not well known.
    """
    batch = cut(tape, rng, examples, frames, stretch=1.1 + 0.1 * strength)
    batch = recoloured(batch, rng, shift_bands=1 + strength, depth_db=1.5 + 3.5 * strength)
    level_db = 2 + 3 * strength
    return reverberated(batch.scaled(decibels(rng, -level_db, level_db, examples)), rng, share=0.4 * strength)


def muffled(batch: Batch, rng: Generator, *, share: float) -> Batch:
    """A share of the examples through a quiet device that loses the lowest and highest bands."""
    examples, _, bands = batch.power.shape
    low, high, low_db, high_db, gain_db = rng.uniform((0, 0.65, 0, 0, 0), (0.3, 1, 100, 400, 15), (examples, 5)).T[
        ..., None
    ]
    place = np.linspace(0, 1, bands)
    loss_db = np.maximum(low - place, 0) * low_db + np.maximum(place - high, 0) * high_db + gain_db
    return batch.scaled(10 ** (-np.minimum(loss_db, 80) * (rng.random((examples, 1)) < share) / 10)[:, None])


def steady_noise(
    tape: LabelledTape, white: np.ndarray, rng: Generator, examples: int, frames: int, *, most_db: np.ndarray | float
) -> Batch:
    """``white`` noise in random colours, with no events, from 25 dB below a tape's level to ``most_db`` above it."""
    _, hops, bands = tape.power.shape
    place = np.linspace(0, 1, bands)
    colour = curves(rng, examples, bands, 5, 8) ** rng.random((examples, 1))
    colour = colour * 10 ** (rng.uniform(-4, 1, (examples, 1)) * place)
    places = (rng.integers(len(white), size=(examples, 1)) + np.arange(frames * hops)) % len(white)
    noise = Batch(white[places], np.zeros((examples, frames, tape.active.shape[1])))
    return noise.scaled(
        (colour / colour.mean(1, keepdims=True))[:, None] * tape.level * decibels(rng, -25, most_db, examples)
    )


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


def source_examples(
    tape: LabelledTape, detector: Detector, rng: Generator, examples: int, *, rough: int, noisy: float = 0
) -> Batch:
    """Examples much like the source, of which the last ``rough`` stand for audio that is nothing like it.

    Half of those are steady noise or silence alone. The rest are strongly varied, and most are in such noise. So
    is a share, ``noisy``, of the other examples.
    """
    frames, eventful = detector.sequence_frames, rng.random(rough) < 0.5
    white, usual = white_noise(detector.front_end), examples - rough
    noise = steady_noise(tape, white, rng, rough, frames, most_db=np.where(eventful, 8, 30)[:, None, None])
    noise = noise.only(rng.random(rough) < np.where(eventful, 0.6, 0.9))
    batch = muffled(mixed(varied(tape, rng, rough, frames).only(eventful), noise, rng), rng, share=0.2)
    batch = with_edges(batch.scaled(decibels(rng, -12, 12, rough)), rng, share=np.where(eventful, 0.15, 0.6))
    others = varied(tape, rng, usual, frames, strength=0)
    if noisy:
        noise = steady_noise(tape, white, rng, usual, frames, most_db=8)
        others = mixed(others, noise.only(rng.random(usual) < noisy), rng)
    return stacked(with_edges(others, rng), batch)
