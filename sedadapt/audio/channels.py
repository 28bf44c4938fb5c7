"""From any number of channels to one, in the same way for a file, a pipe and a microphone."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import groupby
from pathlib import Path
from typing import cast

import numpy as np

from sedadapt.audio.limits import require_plausible, require_supported
from sedadapt.audio.notices import notice
from sedadapt.audio.samples import Block, resample_blocks
from sedadapt.errors import InputError

_FRAME_SECONDS = 0.1  # Whole cycles of mains hum, at 50 Hz and at 60.
_FEWEST_FRAMES, _RECENT_FRAMES = 8, 30
_STEADY_DB = 2
_SILENT_POWER = 10 ** (-70 / 10)
_FAINT_SHARE = 10 ** (-25 / 10)
_MIRRORED = -0.95

_chosen: ContextVar[int | None] = ContextVar("channel", default=None)


@contextmanager
def using_channel(channel: int | None) -> Iterator[None]:
    """Within this block, audio that is opened gives one channel, counted from 1, in place of a mix."""
    if channel is not None and channel < 1:
        raise InputError(f"expected a channel counted from 1, got {channel}")
    token = _chosen.set(channel)
    try:
        yield
    finally:
        _chosen.reset(token)


def chosen_channel() -> int | None:
    """The channel of :func:`using_channel`, to pass on to another thread or process."""
    return _chosen.get()


def require_channel(source: Path | str, channel: int | None, channels: int) -> None:
    """Mono audio is read whatever is chosen, as it often stands beside recordings with several channels."""
    if channel and channel > channels:
        if channels > 1:
            raise InputError(f"{source}: has {channels} channels, so there is no channel {channel}")
        notice(source, "has one channel, which is read in place of channel %d", channel)


def mono_blocks(
    blocks: Iterable[Block], sample_rate: int, source: Path | str, channel: int | None
) -> Iterator[np.ndarray]:
    """Stored audio as mono float32 at ``sample_rate``: its ``channel``, or else a mix. Its format can change."""
    runs = groupby(blocks, lambda block: (block.sample_rate, len(block.samples)))
    for index, ((rate, channels), run) in enumerate(runs):
        require_supported(source, rate, channels)
        require_channel(source, channel, channels)
        if index:
            notice(source, "changes its format part of the way through, to %d Hz, channels: %d", rate, channels)
        rows = slice(channel - 1, channel) if channel and channels > 1 else slice(None)
        mixer = _Mixer(source, rate, len(range(channels)[rows]))
        yield from resample_blocks(map(mixer.mix, (block.samples[rows] for block in run)), rate, sample_rate)


class _Mixer:
    """Averages the channels that hear something, and turns over one that mirrors the first.

    Loudness does not tell a faulty input from a good one, as hum can drown any sound. But hum, hiss and an offset
    keep one level. So a channel is left out while its level has never risen and another's has, or while it has been
    next to silent. One that has heard something stays in, so the mix settles.
    """

    def __init__(self, source: Path | str, sample_rate: int, channels: int) -> None:
        self._source, self._frame = source, round(_FRAME_SECONDS * sample_rate)
        self._unjudged: list[np.ndarray] = []
        self._recent = np.zeros((2, channels, 0))
        self._rise_db, self._most_power = np.zeros(channels), np.zeros(channels)
        self._products = np.zeros((channels, channels))
        self._weights: np.ndarray | None = None
        self._left_out: set[int] = set()

    def mix(self, stored: np.ndarray) -> np.ndarray:
        require_plausible(self._source, stored)
        channels = _as_floats(stored)
        if len(channels) == 1:
            return channels[0]
        self._unjudged.append(channels)
        before = self._weights
        if before is None or sum(each.shape[1] for each in self._unjudged) >= self._frame:
            self._weights = self._judge(np.hstack(self._unjudged) if self._unjudged[1:] else channels)
            self._unjudged = []
        weights = cast(np.ndarray, self._weights)
        mono = np.einsum("c,cs->s", weights, channels)
        if before is not None and before is not weights and (before != weights).any():  # A sudden change would click.
            start = channels[:, : self._frame]
            mono[: self._frame] += np.einsum("c,cs->s", before - weights, start) * np.linspace(1, 0, start.shape[1])
        return mono

    def _judge(self, channels: np.ndarray) -> np.ndarray:
        """Each channel's weight, in the light of these samples and all before them."""
        if (self._rise_db < _STEADY_DB).any():
            self._measure_rises(channels)
        glimpse = channels[:, ::13].astype(np.float64)
        glimpse -= glimpse.mean(axis=1, keepdims=True)
        products = np.einsum("cs,ds->cd", glimpse, glimpse)
        self._products += products
        self._most_power = np.maximum(self._most_power, products.diagonal() / glimpse.shape[1])
        kept = (self._rise_db >= _STEADY_DB) | (self._rise_db.max() < 2 * _STEADY_DB)
        kept &= self._most_power >= min(_SILENT_POWER, _FAINT_SHARE * self._most_power[kept].max())
        if new := set(np.flatnonzero(~kept).tolist()) - self._left_out:
            self._left_out |= new
            text = "channel %s is left out while it holds only silence, hum or steady noise; --channel chooses one"
            notice(self._source, text, ", ".join(str(index + 1) for index in sorted(new)))
        first, energy = kept.argmax(), self._products.diagonal()
        mirrored = self._products[first] < _MIRRORED * np.sqrt(energy * energy[first])
        return (np.where(mirrored, -1, 1) * kept / kept.sum()).astype(np.float32)

    def _measure_rises(self, channels: np.ndarray) -> None:
        """How far each channel's level rises above its background: as it is, and with high frequencies stressed."""
        count = channels.shape[1] // self._frame
        frames = channels[:, : count * self._frame].reshape(len(channels), count, self._frame)
        power = np.array([np.vecdot(each, each) for each in (frames, np.diff(frames))]) / self._frame
        levels = np.concatenate([self._recent, 10 * np.log10(power[..., power.any((0, 1))] + 1e-10)], axis=2)
        self._recent = levels[..., -_RECENT_FRAMES:]
        if (count := levels.shape[2]) >= _FEWEST_FRAMES:
            levels = np.sort(levels)
            self._rise_db = np.maximum(self._rise_db, (levels[..., -1] - levels[..., count // 4]).max(0))


def _as_floats(samples: np.ndarray) -> np.ndarray:
    if samples.dtype == np.uint8:
        samples = (samples ^ 0x80).view(np.int8)
    floats = samples.astype(np.float32, order="C")
    if samples.dtype.kind != "f":
        floats *= np.float32(-1 / np.iinfo(samples.dtype).min)
    return floats
