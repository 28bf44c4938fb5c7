"""Events from live audio that the caller supplies."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal

import numpy as np
import soxr

from sedadapt.audio import MAX_AMPLITUDE, from_pcm16, require_supported
from sedadapt.errors import InputError
from sedadapt.live.clips import ClipSaver
from sedadapt.live.clock import WallClock
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.loop import Onset, Stream, Update


@dataclass(frozen=True, kw_only=True)
class LiveEvent:
    """The start or the end of an event. Seconds count from the first sample; times are those of the wall clock.

    At a start, ``confidence`` is the first frame's score. At an end it is the highest, and the offset is known.
    """

    type: Literal["start", "end"]
    label: str
    confidence: float
    onset_seconds: float
    onset_time: datetime
    offset_seconds: float | None = None
    offset_time: datetime | None = None
    clip: Path | None = None

    def as_dict(self) -> dict[str, Any]:
        """What is known so far, as JSON values."""
        fields = {
            "type": self.type,
            "event_label": self.label,
            "onset": round(self.onset_seconds, 6),
            "offset": self.offset_seconds and round(self.offset_seconds, 6),
            "confidence": round(self.confidence, 4),
            "onset_time": self.onset_time.isoformat(timespec="milliseconds"),
            "offset_time": self.offset_time and self.offset_time.isoformat(timespec="milliseconds"),
            "clip": self.clip and str(self.clip),
        }
        return {key: value for key, value in fields.items() if value is not None}


class EngineListener:
    """Runs a detector on audio at ``sample_rate`` that arrives in pieces, and can save ``clips`` of its events.

    Attributes:
        spec: The detector's classes, thresholds and timing.
        scores: Each class's highest score among the frames that were last decided.
    """

    def __init__(self, engine: Engine, *, sample_rate: int | None = None, clips: str | Path | None = None) -> None:
        self._stream = Stream(engine)
        self.spec = self._stream.spec
        self.scores = dict.fromkeys(self.spec.classes, 0.0)
        self._rate = self.spec.sample_rate if sample_rate is None else sample_rate
        require_supported("live audio", self._rate)
        same = self._rate == self.spec.sample_rate
        self._resampler = None if same else soxr.ResampleStream(self._rate, self.spec.sample_rate, 1)
        self._clips = None if clips is None else ClipSaver(Path(clips), self.spec)
        self._clock, self._samples, self._closed = WallClock(), 0, False
        self._started: dict[str, LiveEvent] = {}

    @property
    def seconds(self) -> float:
        """How much audio has been heard."""
        return self._samples / self._rate

    def feed(self, samples: np.ndarray) -> list[LiveEvent]:
        """Take mono ``[samples]``, as int16 or as floats with full scale at 1, and return what starts and ends."""
        if self._closed:
            raise InputError("this listener is closed; make another for a new stream")
        samples = _as_floats(np.asarray(samples))
        self._samples += len(samples)
        self._clock.reached(self.seconds)
        return self._hear(self._resampler.resample_chunk(samples) if self._resampler else samples)

    def close(self) -> list[LiveEvent]:
        """Decide the last of the audio, and end the events that are open."""
        if self._closed:
            return []
        self._closed = True
        rest = self._resampler.resample_chunk(np.zeros(0, np.float32), last=True) if self._resampler else np.zeros(0)
        return self._hear(rest) + self._report(self._stream.finish())

    def _hear(self, samples: np.ndarray) -> list[LiveEvent]:
        events = []
        for first in range(0, len(samples), self.spec.chunk_samples):
            piece = samples[first : first + self.spec.chunk_samples]
            if self._clips:
                self._clips.hear(piece)
            events += self._report(self._stream.feed(piece))
        return events

    def _report(self, update: Update) -> list[LiveEvent]:
        if len(update.scores):
            self.scores = dict(zip(self.spec.classes, update.scores.max(0).tolist(), strict=True))
        events = []
        for change in update.changes:
            if isinstance(change, Onset):
                self._started[change.label] = event = LiveEvent(
                    type="start", onset_time=self._clock.time_of(change.onset_seconds), **vars(change)
                )
                if self._clips:
                    self._clips.start(change)
            else:
                start, offset = self._started.pop(change.label), min(change.offset_seconds, self.seconds)
                event = replace(
                    start,
                    type="end",
                    confidence=change.confidence or 0,
                    offset_seconds=offset,
                    offset_time=start.onset_time + timedelta(seconds=offset - start.onset_seconds),
                    clip=self._clips.save(change, start.onset_time) if self._clips else None,
                )
            events.append(event)
        return events


def _as_floats(samples: np.ndarray) -> np.ndarray:
    if samples.shape[1:] not in ((), (1,)) or not (samples.dtype.kind == "f" or samples.dtype == np.int16):
        raise InputError(f"expected mono audio as floats or int16, got {samples.dtype} of shape {samples.shape}")
    if samples.dtype == np.int16:
        return from_pcm16(samples.ravel())
    if not np.abs(samples).max(initial=0) <= MAX_AMPLITUDE:
        raise InputError("expected finite samples with full scale at 1; is the encoding right?")
    return samples.ravel().astype(np.float32, copy=False)
