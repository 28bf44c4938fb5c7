"""Saving the audio around each event of a live stream."""

import logging
import os
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from sedadapt.errors import OutputError
from sedadapt.events import Event
from sedadapt.formats.clips import BEFORE_SECONDS, LONGEST_SECONDS, save_clip
from sedadapt.runtime.loop import Onset
from sedadapt.runtime.spec import Spec

log = logging.getLogger(__name__)


class ClipSaver:
    """A clip runs from a second before its event to as long after it as the detector looks ahead."""

    def __init__(self, folder: Path, spec: Spec) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise OutputError(f"{folder}: cannot be written to")
        self._folder, self._spec = folder, spec
        self._recent = np.zeros(0, np.float32)
        self._heard = 0
        self._clips: dict[str, tuple[int, list[np.ndarray]]] = {}  # For each open event: a first sample, and audio.

    def hear(self, samples: np.ndarray) -> None:
        """Take at most a chunk of audio, before the changes that it causes."""
        timing = self._spec.timing
        kept = timing.samples(BEFORE_SECONDS + self._spec.delay_seconds) + self._spec.chunk_samples
        self._recent = np.concatenate([self._recent, samples])[-kept:]
        for first, pieces in self._clips.values():
            if self._heard - first < timing.samples(LONGEST_SECONDS):
                pieces.append(samples.copy())
        self._heard += len(samples)

    def start(self, onset: Onset) -> None:
        first = self._spec.timing.samples(max(onset.onset_seconds - BEFORE_SECONDS, 0))
        self._clips[onset.label] = first, [self._recent[first - self._heard :]]

    def save(self, event: Event, onset_time: datetime) -> Path | None:
        """Write an event's clip. A full disk costs the clip, and listening goes on."""
        timing = self._spec.timing
        first, pieces = self._clips.pop(event.label)
        last = timing.samples(event.offset_seconds + timing.seconds(self._spec.delay_frames))
        audio = np.concatenate(pieces)[: min(last - first, timing.samples(LONGEST_SECONDS))]
        name = f"{onset_time.astimezone(UTC):%Y%m%dT%H%M%S.%f}"[:-3] + "Z"
        try:
            return save_clip(self._folder, event.label, name, audio, timing.sample_rate)
        except (OutputError, OSError) as error:
            log.warning("a clip was not saved: %s", error)
            return None
