"""Synthetic sounds in a quiet studio and at a difficult site, for the demo and for tests. Nothing here is recorded."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sedadapt.data.domain import LabelledDomain
from sedadapt.data.memory import memory_recording
from sedadapt.errors import InputError
from sedadapt.mixing.mixer import Clip, Recipe, seeded, soundscapes

SAMPLE_RATE = 16_000
DOMAINS = ("studio", "site")

_SECONDS = 15
_MOST_CLIPS = 60
_MOST_BACKGROUNDS = 24
_RECIPES = {
    "studio": Recipe(SAMPLE_RATE, _SECONDS, gap_seconds=(1, 6), snr_db=45, spread_db=4),
    "site": Recipe(SAMPLE_RATE, _SECONDS, gap_seconds=(3, 12), snr_db=2, spread_db=3, gain_db=-12),
}

Rng = np.random.Generator


def synthetic_domain(domain: str, split: str, *, minutes: float, seed: int = 0) -> LabelledDomain:
    """Recordings of ``alarm``, ``bark`` and ``glass``, 15 s each at 16 kHz.

    Args:
        domain: ``studio`` is nearly silent between events. ``site`` has fewer of them, among machinery, voices,
            hinges, coughs and dishes, in a reverberant room, through a quiet, narrow-band microphone.
        split: Any name, such as ``train`` or ``test``. No two splits share a clip or a background.
        minutes: The total length.
        seed: Changes the sounds; the site's room and microphone stay.
    """
    if domain not in DOMAINS:
        raise InputError(f"expected a synthetic domain among {', '.join(DOMAINS)}, got {domain!r}")
    name, recipe, at_site = f"{domain}_{split}", _RECIPES[domain], domain == "site"
    rng, count = seeded(seed, f"sounds of {name}"), recipe.count(minutes)
    clips = [
        Clip(label, "", memory_recording(label, make(rng), SAMPLE_RATE))
        for label, make in _SOUNDS.items()
        for _ in range(min(_MOST_CLIPS, 3 * count))
    ]
    noises = [_site_noise(rng) if at_site else _noise(rng, _SECONDS, 0.5) for _ in range(min(_MOST_BACKGROUNDS, count))]
    mixed = soundscapes(
        name,
        clips,
        recipe,
        minutes=minutes,
        seed=seed,
        backgrounds=[memory_recording("noise", noise, SAMPLE_RATE) for noise in noises],
        rooms=[memory_recording("room", _room(), SAMPLE_RATE)] if at_site else [],
        devices=[memory_recording("microphone", _microphone(), SAMPLE_RATE)] if at_site else [],
    )
    return replace(mixed, name=f"synthetic {domain} ({split})")


def _alarm(rng: Rng) -> np.ndarray:
    """A few buzzy beeps, on one note or alternating between two."""
    pitch_hz, beep_seconds, interval = rng.uniform(750, 1500), rng.uniform(0.12, 0.28), rng.choice([1, 1.12, 1.26])
    time, pause = _time(beep_seconds), np.zeros(len(_time(rng.uniform(0.02, 0.07))))
    envelope, brightness = np.minimum(1, np.minimum(time, beep_seconds - time) / 0.008), rng.uniform(0.15, 0.5)
    parts = []
    for beep in range(rng.integers(3, 7)):
        phase = 2 * np.pi * pitch_hz * interval ** (beep % 2) * time
        parts += [envelope * sum(brightness**k * np.sin((k + 1) * phase) for k in range(4)), pause]
    return np.concatenate(parts[:-1])


def _bark(rng: Rng) -> np.ndarray:
    """One dog's barks: rough, rising then falling in pitch."""
    pitch_hz, formant_hz, roughness = rng.uniform(260, 520), rng.uniform(650, 1100), rng.uniform(0.3, 0.9)
    parts = []
    for _ in range(rng.integers(2, 5)):
        along = np.linspace(0, 1, len(_time(rng.uniform(0.15, 0.28))))
        contour = pitch_hz * rng.uniform(0.92, 1.08) * (0.7 + 0.5 * np.sin(np.pi * along**0.6))
        voice = _voiced(contour) + roughness * rng.standard_normal(len(along))
        shaped = _filtered(voice, lambda hz: _peak(hz, formant_hz, 0.35) + 0.5 * _peak(hz, 2.3 * formant_hz, 0.25))
        parts += [
            shaped * np.sin(np.pi * along**0.5) * rng.uniform(0.7, 1),
            np.zeros(len(_time(rng.uniform(0.04, 0.1)))),
        ]
    return np.concatenate(parts[:-1])


def _glass(rng: Rng) -> np.ndarray:
    """A crash, then shards that ring as they land."""
    seconds = rng.uniform(0.7, 1.4)
    time = _time(seconds)
    crash = _filtered(rng.standard_normal(len(time)), lambda hz: _peak(hz, rng.uniform(3000, 5000), 0.6))
    sound = 0.8 * crash * np.exp(-time / (seconds * rng.uniform(0.15, 0.3)))
    for start in np.linspace(0, 0.9, rng.integers(10, 22)) ** 1.4:
        shard = _ring(rng.uniform(1800, 7000, 3), rng.uniform(0.02, 0.07))
        _add(sound, shard * rng.uniform(0.2, 0.6) * (1 - 0.6 * start), start * rng.uniform(0.9, 1))
    return sound * np.minimum(1, (seconds - time) / 0.03)


_SOUNDS = {"alarm": _alarm, "bark": _bark, "glass": _glass}
CLASSES = tuple(_SOUNDS)


def _site_noise(rng: Rng) -> np.ndarray:
    """A canteen: ventilation that swells, a machine's whine, talk, and for each class a sound that resembles it."""
    time = _time(_SECONDS)
    swell = 1 + 0.3 * np.sin(2 * np.pi * (rng.uniform(0.05, 0.3) * time + rng.random()))
    sound = _noise(rng, _SECONDS, rng.uniform(0.35, 0.6)) * swell
    sound += 0.2 * np.sin(2 * np.pi * rng.uniform(580, 620) * time) + 0.1 * np.sin(2 * np.pi * 1850 * time)
    for make in (_speech, _hinge, _cough, _dishes):
        for _ in range(rng.integers(1, 4)):
            other = make(rng)
            _add(sound, other / other.std() * rng.uniform(0.7, 1.6), rng.random())
    return sound


def _hinge(rng: Rng) -> np.ndarray:
    """A squeak: pitched like an alarm, but gliding."""
    along = np.linspace(0, 1, len(_time(rng.uniform(0.4, 1))))
    glide = rng.uniform(-0.3, 0.3) * along + 0.04 * np.sin(2 * np.pi * rng.uniform(2, 6) * along)
    return _voiced(rng.uniform(700, 1600) * (1 + glide)) * np.sin(np.pi * along) ** 0.5


def _cough(rng: Rng) -> np.ndarray:
    """Bursts like a dog's, but breathy, lower and falling in pitch."""
    pitch_hz, formant_hz, parts = rng.uniform(150, 280), rng.uniform(500, 900), []
    for _ in range(rng.integers(1, 4)):
        along = np.linspace(0, 1, len(_time(rng.uniform(0.2, 0.35))))
        breath = _voiced(pitch_hz * (1.2 - 0.4 * along)) + 3 * rng.standard_normal(len(along))
        shaped = _filtered(breath, lambda hz: _peak(hz, formant_hz, 0.4) + 0.5 * _peak(hz, 1700, 0.3))
        parts.append(shaped * np.sin(np.pi * along**0.3))
    return np.concatenate(parts)


def _dishes(rng: Rng) -> np.ndarray:
    """Plates being stacked: they ring like shards, but with no crash, and on the same notes each time."""
    sound, partials_hz = np.zeros(len(_time(rng.uniform(0.5, 1)))), rng.uniform(1200, 5000, 6)
    for _ in range(rng.integers(3, 9)):
        _add(sound, _ring(partials_hz, rng.uniform(0.015, 0.05)) * rng.uniform(0.4, 1), rng.uniform(0, 0.8))
    return sound


def _speech(rng: Rng) -> np.ndarray:
    pitch_hz, syllables = rng.uniform(95, 210), []
    for _ in range(rng.integers(4, 10)):
        along = np.linspace(0, 1, 256 * rng.integers(8, 17))
        voice = _voiced(pitch_hz * (1 + rng.uniform(-0.15, 0.15) * along))
        vowel = _filtered(
            voice, lambda hz: _peak(hz, rng.uniform(300, 750), 0.25) + _peak(hz, rng.uniform(1000, 2300), 0.15)
        )
        syllables.append(vowel * np.sin(np.pi * along) / vowel.std())
    return np.concatenate(syllables)


def _room() -> np.ndarray:
    time = _time(0.6)
    response = 0.04 * np.random.default_rng(0).standard_normal(len(time)) * np.exp(-time / 0.09)
    response[0] = 1
    return response


def _microphone() -> np.ndarray:
    """An intercom's: a narrow band, with a resonance in it."""
    impulse = np.zeros(128)
    impulse[64] = 1
    return _filtered(
        impulse, lambda hz: (1 + 3 * _peak(hz, 1900, 0.12)) * hz**4 / (hz**4 + 600**4) / (1 + (hz / 2800) ** 10)
    )


def _time(seconds: float) -> np.ndarray:
    return np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE


def _noise(rng: Rng, seconds: float, slope: float) -> np.ndarray:
    noise = _filtered(rng.standard_normal(len(_time(seconds))), lambda hz: (hz + 80) ** -slope)
    return noise / noise.std()


def _voiced(pitch_hz: np.ndarray) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE
    harmonics = np.arange(1, min(20, int(SAMPLE_RATE / 2 / pitch_hz.max())))[:, None]
    return (np.sin((harmonics * phase).astype(np.float32)) / harmonics**0.7).sum(axis=0)


def _ring(partials_hz: np.ndarray, decay_seconds: float) -> np.ndarray:
    time = _time(5 * decay_seconds)
    return np.sin(2 * np.pi * partials_hz[:, None] * time).sum(axis=0) * np.exp(-time / decay_seconds)


def _peak(hz: np.ndarray, centre_hz: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * (np.log((hz + 1) / centre_hz) / width) ** 2)


def _filtered(sound: np.ndarray, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return np.fft.irfft(np.fft.rfft(sound) * gain(np.fft.rfftfreq(len(sound), 1 / SAMPLE_RATE)), len(sound))


def _add(sound: np.ndarray, part: np.ndarray, fraction: float) -> None:
    room = sound[int(fraction * len(sound)) :][: len(part)]
    room += part[: len(room)]
