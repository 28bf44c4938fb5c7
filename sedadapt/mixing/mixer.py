"""VOICe's recipe (Gharib et al., 2019): one track of isolated events per class, summed over a background."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from sedadapt.audio import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from sedadapt.data.domain import LabelledDomain, Recording
from sedadapt.data.memory import computed_recording
from sedadapt.errors import InputError
from sedadapt.events import Event, Mark

T = TypeVar("T")

MAX_SOUNDSCAPE_SECONDS = 600
_EVENT_RMS = 0.03
_CEILING = 0.98
_CROSSFADE_SECONDS = 0.05


@dataclass(frozen=True)
class Clip:
    """One isolated event, or with ``tag``, a longer stretch that has its class somewhere in it.

    Clips with the same ``source`` come from one recording, and stay in one split.
    """

    label: str
    source: str
    audio: Recording
    tag: bool = False


@dataclass(frozen=True)
class Recipe:
    """How soundscapes are made.

    Attributes:
        sample_rate: Of the result.
        seconds: The length of each soundscape.
        gap_seconds: The least and most time between events of one class.
        snr_db: Each event's power over its own length, against the background's over the soundscape.
        spread_db: Each event's level varies by up to this much, either way.
        gain_db: Applied to the whole.
    """

    sample_rate: int
    seconds: float = 30.0
    gap_seconds: tuple[float, float] = (1.0, 5.0)
    snr_db: float = 0.0
    spread_db: float = 0.0
    gain_db: float = 0.0

    def __post_init__(self) -> None:
        if not MIN_SAMPLE_RATE <= self.sample_rate <= MAX_SAMPLE_RATE:
            raise InputError(
                f"expected a sample rate of {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz, got {self.sample_rate}"
            )
        if not 1 <= self.seconds <= MAX_SOUNDSCAPE_SECONDS:
            raise InputError(f"expected soundscapes of 1 to {MAX_SOUNDSCAPE_SECONDS} seconds, got {self.seconds:g}")
        if not 0 <= self.gap_seconds[0] <= self.gap_seconds[1] < math.inf:
            raise InputError(f"expected gaps with 0 <= least <= most, got {self.gap_seconds}")
        if not -60 <= self.snr_db <= 60:
            raise InputError(f"expected an SNR of -60 to 60 dB, got {self.snr_db:g}")

    def samples(self, seconds: float) -> int:
        return round(seconds * self.sample_rate)

    def count(self, minutes: float) -> int:
        """How many soundscapes come nearest to a total length; at least one."""
        return max(1, round(60 * minutes / self.seconds))


@dataclass(frozen=True)
class _Placed:
    clip: Clip
    start: int
    level_db: float


def soundscapes(
    name: str,
    clips: Sequence[Clip],
    recipe: Recipe,
    *,
    minutes: float,
    seed: int,
    backgrounds: Sequence[Recording] = (),
    rooms: Sequence[Recording] = (),
    devices: Sequence[Recording] = (),
) -> LabelledDomain:
    """Plan a domain of soundscapes, called ``NAME_000.wav`` and so on. Each is rendered when it is read.

    Each gets one background, one room response (for its events) and one device response (for everything), where
    there are any. None of these, and no clip, is used again before all the others have been. Another ``name`` or
    ``seed`` gives other soundscapes.
    """
    for clip in clips:
        if clip.audio.duration_seconds > recipe.seconds:
            raise InputError(
                f"{clip.audio.name}: holds a sound of {clip.audio.duration_seconds:.1f} s, "
                f"which does not fit in soundscapes of {recipe.seconds:g} s; give more --seconds"
            )
    event_rng, scene_rng = seeded(seed, name).spawn(2)
    classes = sorted({clip.label for clip in clips})
    tracks = [_track([clip for clip in clips if clip.label == label], recipe, event_rng) for label in classes]
    decks = [_deal(choices, scene_rng) if choices else None for choices in (backgrounds, rooms, devices)]
    recordings, labels, marks = [], {}, {}
    for index in range(recipe.count(minutes)):
        placed = [one for track in tracks for one in next(track)]
        background, room, device = (next(deck) if deck else None for deck in decks)
        phase = scene_rng.random()
        plan = [(one.clip.audio.fingerprint, one.start, one.level_db) for one in placed]
        scene = [part and part.fingerprint for part in (background, room, device)]
        fingerprint = hashlib.sha256(repr((recipe, plan, scene, phase)).encode()).hexdigest()[:16]
        render = partial(_render, recipe, placed, background, phase, room, device)
        file, length = f"{name}_{index:03d}.wav", recipe.samples(recipe.seconds)
        recordings.append(computed_recording(file, render, length, recipe.sample_rate, fingerprint))
        labels[file] = sorted(Event(*_seconds(one, recipe), one.clip.label) for one in placed if not one.clip.tag)
        if tags := [Mark(*_seconds(one, recipe), one.clip.label, tag=True) for one in placed if one.clip.tag]:
            marks[file] = tags
    return LabelledDomain(name, tuple(recordings), labels, marks)


def seeded(seed: int, purpose: str) -> np.random.Generator:
    """A random stream of its own for each seed and purpose."""
    return np.random.default_rng(list(hashlib.sha256(f"{seed}/{purpose}".encode(errors="replace")).digest()))


def _deal(choices: Sequence[T], rng: np.random.Generator) -> Iterator[T]:
    while True:
        yield from (choices[index] for index in rng.permutation(len(choices)))


def _track(clips: Sequence[Clip], recipe: Recipe, rng: np.random.Generator) -> Iterator[list[_Placed]]:
    """Yield one class's events, soundscape by soundscape. A long gap runs on into the next soundscape."""
    end, position = recipe.samples(recipe.seconds), 0
    placed: list[_Placed] = []
    for clip in _deal(clips, rng):
        length, gap = recipe.samples(clip.audio.duration_seconds), recipe.samples(rng.uniform(*recipe.gap_seconds))
        position += gap
        while position + length > end:
            yield placed
            placed, position = [], position - end
            if position < 0:
                position = int(rng.integers(min(gap, end - length) + 1))
        placed.append(_Placed(clip, position, rng.uniform(-recipe.spread_db, recipe.spread_db)))
        position += length


def _seconds(placed: _Placed, recipe: Recipe) -> tuple[float, float]:
    end = placed.start + recipe.samples(placed.clip.audio.duration_seconds)
    return placed.start / recipe.sample_rate, end / recipe.sample_rate


def _render(
    recipe: Recipe,
    events: list[_Placed],
    background: Recording | None,
    phase: float,
    room: Recording | None,
    device: Recording | None,
) -> np.ndarray:
    rate = recipe.sample_rate
    mix = np.zeros(recipe.samples(recipe.seconds), np.float32)
    for event in events:
        sound = event.clip.audio.read(rate)[: len(mix) - event.start]
        mix[event.start : event.start + len(sound)] += _at_level(sound, _EVENT_RMS * _gain(event.level_db))
    if room:
        mix = _through(mix, room.read(rate), rate)
    if background:
        noise = _fill(background.read(rate), len(mix), phase, recipe.samples(_CROSSFADE_SECONDS))
        mix += _at_level(noise - noise.mean(), _EVENT_RMS * _gain(-recipe.snr_db))
    if device:
        mix = _through(mix, device.read(rate), rate)
    peak = max(float(mix.max()), -float(mix.min()), 1e-9)
    mix *= min(_gain(recipe.gain_db), _CEILING / peak)
    return mix


def _gain(db: float) -> float:
    return 10 ** (db / 20)


def _rms(sound: np.ndarray) -> float:
    return math.sqrt(np.square(sound).mean())


def _at_level(sound: np.ndarray, rms: float) -> np.ndarray:
    return sound * (rms / (_rms(sound) or 1))


def _fill(sound: np.ndarray, length: int, phase: float, fade: int) -> np.ndarray:
    """``length`` samples from some way into a sound, which loops without a click if it is too short."""
    if len(sound) >= length:
        return sound[int(phase * (len(sound) - length)) :][:length]
    fade = min(fade, len(sound) // 2)
    loop, angle = sound[: len(sound) - fade].copy(), np.linspace(0, np.pi / 2, fade)
    loop[:fade] = loop[:fade] * np.sin(angle) + sound[len(loop) :] * np.cos(angle)
    return np.resize(np.roll(loop, int(phase * len(loop))), length)


def _through(sound: np.ndarray, response: np.ndarray, sample_rate: int) -> np.ndarray:
    """Filter by an impulse response, keeping the power and the time of the direct sound."""
    from scipy.signal import oaconvolve  # Slow to import, and most mixtures need no response.

    direct = int(np.argmax(np.abs(response) >= 0.5 * np.abs(response).max()))
    first = max(0, direct - sample_rate // 500)
    filtered = oaconvolve(sound, response[first:])[direct - first :][: len(sound)]
    return _at_level(filtered, _rms(sound))
