"""The one detection loop: audio in pieces of any size, to frames, to events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sedadapt.events import Event
from sedadapt.runtime.engine import Engine


@dataclass(frozen=True)
class Onset:
    """An event that has begun and not yet ended. ``confidence`` is the score of its first frame."""

    onset_seconds: float
    label: str
    confidence: float


@dataclass(frozen=True, eq=False)
class Update:
    """What some audio decided.

    Attributes:
        scores: Probabilities ``[frames, classes]`` of the frames that follow those of the last update.
        changes: In order of time, an :class:`Onset` as each event begins, and the whole event as it ends.
    """

    scores: np.ndarray
    changes: list[Onset | Event]

    @property
    def events(self) -> list[Event]:
        return [change for change in self.changes if isinstance(change, Event)]


class Stream:
    """One recording on its way through an engine. Results do not depend on how the audio is cut into pieces."""

    def __init__(self, engine: Engine) -> None:
        self.spec, self._step = engine.spec, engine.step
        self.samples = 0
        self.frames = 0
        self._thresholds = np.array(self.spec.thresholds, np.float32)
        self._state = np.zeros(self.spec.state_size, np.float32)
        self._waiting = np.zeros(0, np.float32)
        self._to_drop = self.spec.delay_frames
        self._open: dict[int, tuple[int, float]] = {}  # For each class that is on: its first frame and its peak.

    def feed(self, samples: np.ndarray) -> Update:
        """Take finite float32 ``[samples]`` at the detector's rate."""
        self.samples += len(samples)
        return self._follow(*self._run(samples))

    def finish(self) -> Update:
        """Decide the last frames, and end open events where the audio ends."""
        spec = self.spec
        left = spec.timing.frames(self.samples) - self.frames
        chunks = -(-(left + self._to_drop) // spec.chunk_frames)
        scores, active = self._run(np.zeros(chunks * spec.chunk_samples - len(self._waiting), np.float32))
        update = self._follow(scores[:left], active[:left])
        update.changes.extend(self._close(column, self.frames) for column in sorted(self._open))
        return update

    def _run(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        spec = self.spec
        audio = np.concatenate([self._waiting, samples], dtype=np.float32)
        whole = len(audio) - len(audio) % spec.chunk_samples
        chunks, self._waiting = audio[:whole].reshape(-1, spec.chunk_samples), audio[whole:].copy()
        scores, active = outputs = np.empty((2, len(chunks), spec.chunk_frames, len(spec.classes)), np.float32)
        for index, chunk in enumerate(chunks):
            scores[index], active[index], self._state = self._step(chunk, self._state, self._thresholds)
        scores, active = outputs.reshape(2, -1, len(spec.classes))
        dropped = min(self._to_drop, len(scores))
        self._to_drop -= dropped
        return scores[dropped:], active[dropped:] > 0.5

    def _follow(self, scores: np.ndarray, active: np.ndarray) -> Update:
        """Turn on/off edges into changes."""
        first, self.frames = self.frames, self.frames + len(scores)
        changes: list[Onset | Event] = []
        if not len(scores) or not (self._open or active.any()):
            return Update(scores, changes)

        def raise_peak(column: int, row: int) -> None:
            start, peak = self._open[column]
            self._open[column] = start, float(scores[max(start - first, 0) : row, column].max(initial=peak))

        before = np.zeros((1, active.shape[1]), bool)
        before[0, list(self._open)] = True
        for row, column in np.argwhere(np.diff(active, axis=0, prepend=before)).tolist():
            if active[row, column]:
                self._open[column] = first + row, (score := float(scores[row, column]))
                changes.append(Onset(self.spec.timing.seconds(first + row), self.spec.classes[column], score))
            else:
                raise_peak(column, row)
                changes.append(self._close(column, first + row))
        for column in self._open:
            raise_peak(column, len(scores))
        return Update(scores, changes)

    def _close(self, column: int, frame: int) -> Event:
        (start, peak), timing = self._open.pop(column), self.spec.timing
        offset = min(timing.seconds(frame), self.samples / timing.sample_rate)
        return Event(timing.seconds(start), offset, self.spec.classes[column], peak)


def updates(engine: Engine, blocks: Iterable[np.ndarray]) -> Iterator[Update]:
    """Run a whole recording, given as blocks at the detector's rate."""
    stream = Stream(engine)
    yield from map(stream.feed, blocks)
    yield stream.finish()


def stream_scores(engine: Engine, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """The probabilities ``[frames, classes]`` of a whole recording."""
    return np.concatenate([update.scores for update in updates(engine, blocks)])
