"""A network and front end that follow the source: frames from how long its events last, bands from where they sound."""

from dataclasses import KW_ONLY, dataclass
from itertools import groupby
from operator import itemgetter
from typing import Self

import numpy as np
from scipy.signal import welch

from sedadapt.data.domain import LabelledDomain, Recording
from sedadapt.data.spans import read_spans, whole_spans
from sedadapt.models.architectures import COMPACT, Architecture, architecture

SAMPLE_RATES = (2000, 4000, 8000, 16000, 24000, 32000, 48000, 96000, 192000, 256000, 384000, 512000, 768000)
EVENT_FRAMES, GAP_FRAMES = 4, 2.5
"""The fewest frames in a class's usual event, and in all but a tenth of the gaps between its events."""
SHORTEST_FRAME_SECONDS = 0.00125

_SAMPLED_EVENTS, _SAMPLED_SECONDS = 24, 1


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a source's sounds are like. Each figure is that of the class that is most extreme in it.

    Attributes:
        sample_rate: The highest at which its audio is stored.
        event_seconds: The shortest median length of events.
        gap_seconds: What a tenth of the gaps between a class's events are shorter than.
        low_hz, high_hz: What a tenth of a class's power lies below, and a hundredth above.
        centre_hz: The highest median frequency.
    """

    sample_rate: int
    event_seconds: float
    gap_seconds: float
    low_hz: float
    centre_hz: float
    high_hz: float

    @classmethod
    def of(cls, source: LabelledDomain) -> Self:
        rate = max(recording.sample_rate for recording in source.recordings)
        lengths, gaps, frequencies = [np.inf], [np.inf], []
        for label in source.classes:
            spans = {each: _spans(source, each, label) for each in source.recordings}
            timed = np.concatenate(list(spans.values()))
            between = np.concatenate([each[1:, 0] - each[:-1, 1] for each in spans.values()])
            lengths += [np.median(own)] if len(own := np.diff(timed)[np.diff(timed) > 0]) else []
            gaps += [np.quantile(between[between > 0], 0.1)] if (between > 0).any() else []
            frequencies += _frequencies(spans, rate)
        low, centre, high = np.transpose(frequencies or [rate / np.array([32, 16, 2])])
        return cls(
            sample_rate=rate,
            event_seconds=float(min(lengths)),
            gap_seconds=float(min(gaps)),
            low_hz=float(low.min()),
            centre_hz=float(centre.max()),
            high_hz=float(high.max()),
        )


@dataclass(frozen=True)
class Choice:
    """A network by name, and what is asked of its front end. What is left open follows the source.

    Attributes:
        arch: ``auto``, or a name that :func:`architecture` takes.
        sample_rate, frame_rate, mel_min_hz, mel_max_hz: As in :func:`architecture`.
    """

    arch: str = "auto"
    _: KW_ONLY
    sample_rate: int | None = None
    frame_rate: float | None = None
    mel_min_hz: float | None = None
    mel_max_hz: float | None = None

    def made_for(self, source: LabelledDomain) -> Architecture:
        settings = {name: value for name, value in vars(self).items() if name != "arch"}
        if self.arch in ("auto", COMPACT.name):
            return tailored(Traits.of(source), **settings)
        return architecture(self.arch, **settings)


def tailored(
    traits: Traits,
    *,
    sample_rate: int | None = None,
    frame_rate: float | None = None,
    mel_min_hz: float | None = None,
    mel_max_hz: float | None = None,
) -> Architecture:
    """``compact``, with its usual front end changed only where the sounds need that, or where a setting is given."""
    usual = COMPACT.front_end
    reach = usual.mel_max_hz / usual.sample_rate
    ordinary = traits.centre_hz < 0.8 * usual.mel_max_hz and traits.high_hz > usual.mel_max_hz / 8
    if sample_rate is None:
        top = mel_max_hz or (usual.mel_max_hz if ordinary else 1.2 * traits.high_hz)
        enough = next((rate for rate in SAMPLE_RATES if rate * reach >= top), SAMPLE_RATES[-1])
        sample_rate = enough if mel_max_hz else min(enough, traits.sample_rate)
    if frame_rate is None:
        # Gaps far shorter than the events are accidents of labelling, not a rhythm to count.
        longest = min(
            traits.event_seconds / EVENT_FRAMES, max(traits.gap_seconds / GAP_FRAMES, traits.event_seconds / 16)
        )
        frame_rate = usual.sample_rate / usual.hop_samples / 2
        while 1 / frame_rate > max(longest, SHORTEST_FRAME_SECONDS):
            frame_rate *= 2
    if mel_min_hz is None:
        lowest = max(traits.low_hz / 2, sample_rate / 128)
        mel_min_hz = min(lowest, (mel_max_hz or sample_rate * reach) / 4) if not ordinary else None
    return architecture(
        COMPACT, sample_rate=sample_rate, frame_rate=frame_rate, mel_min_hz=mel_min_hz, mel_max_hz=mel_max_hz
    )


def _spans(source: LabelledDomain, recording: Recording, label: str) -> np.ndarray:
    """``[events, 2]`` in seconds and in order. A tag stands for an event as long as itself."""
    spans = [(e.onset_seconds, e.offset_seconds) for e in source.labels[recording.name] if e.label == label]
    tags = [mark for mark in source.marks.get(recording.name, []) if mark.tag and mark.label == label]
    spans += [(mark.start_seconds, min(mark.end_seconds, recording.duration_seconds)) for mark in tags]
    return np.reshape(sorted(spans), (-1, 2))


def _frequencies(spans: dict[Recording, np.ndarray], rate: int) -> list[np.ndarray]:
    """The frequencies below which 10%, 50% and 99% lie of the power that a sample of events adds, if they add any."""
    events = [(recording, index) for recording, own in spans.items() for index in range(len(own))]
    size, spectra = 1 << (rate // 16).bit_length(), []
    for recording, chosen in groupby(events[:: 1 + len(events) // _SAMPLED_EVENTS], itemgetter(0)):
        own, pairs = np.rint(spans[recording] * rate).astype(int), []
        for _, index in chosen:  # Each event, and as much of the gap before it.
            onset, length = own[index, 0], min(own[index, 1] - own[index, 0], _SAMPLED_SECONDS * rate)
            start = max(onset - length, own[:index, 1].max(initial=0))
            pairs += [(start, onset), (onset, onset + length)] if start <= onset else []
        parts = whole_spans(read_spans(recording, rate, pairs))
        power = {number: _spectrum(samples, size) for number, samples in parts}
        # Twice the background is taken off, so that its flicker is not taken for the event.
        added = (np.maximum(power[number] - 2 * power.get(number - 1, 0), 0) for number in power if number % 2)
        spectra += [each / each.sum() for each in added if each.any()]
    if not spectra:
        return []
    shares = np.cumsum(spectrum := np.mean(spectra, 0)) / spectrum.sum()
    return [np.searchsorted(shares, [0.1, 0.5, 0.99]) * rate / size]


def _spectrum(samples: np.ndarray, size: int) -> np.ndarray:
    return welch(samples, nperseg=min(size, len(samples)), nfft=size)[1]
