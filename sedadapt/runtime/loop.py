"""The one detection loop: audio in pieces of any size, to frames, to events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sedadapt.events import Event
from sedadapt.runtime.engine import LONG_CHUNKS, Engine, Step
from sedadapt.runtime.spec import Spec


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


@dataclass(frozen=True, eq=False)
class Frames:
    """The next frames of a recording, ``[frames, classes]``, and how many ``samples`` had been heard by then."""

    scores: np.ndarray
    active: np.ndarray
    samples: int


class _Steps:
    """Audio to frames. An engine with a long step waits for enough audio to take one."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._spec = engine, engine.spec
        self.samples = self._frames = 0
        self._thresholds = np.array(self._spec.thresholds, np.float32)
        self._state = np.zeros(self._spec.state_size, np.float32)
        self._waiting = np.zeros(0, np.float32)

    def feed(self, samples: np.ndarray) -> Frames:
        self.samples += len(samples)
        self._waiting = np.concatenate([self._waiting, samples], dtype=np.float32)
        return self._decided(self._run_longest())

    def finish(self) -> Frames:
        spec = self._spec
        chunks = -(-(spec.timing.frames(self.samples) + spec.delay_frames - self._frames) // spec.chunk_frames)
        silence = np.zeros(chunks * spec.chunk_samples - len(self._waiting), np.float32)
        self._waiting = np.concatenate([self._waiting, silence])
        return self._decided(np.concatenate([self._run_longest(), self._run(self._engine.step, 1)], 1))

    def _run_longest(self) -> np.ndarray:
        engine = self._engine
        return self._run(engine.long_step, LONG_CHUNKS) if engine.long_step else self._run(engine.step, 1)

    def _run(self, step: Step, chunks: int) -> np.ndarray:
        """Take as many steps as the waiting audio fills. Return scores and states, ``[2, frames, classes]``."""
        spec, size = self._spec, chunks * self._spec.chunk_samples
        whole = len(self._waiting) - len(self._waiting) % size
        pieces, self._waiting = self._waiting[:whole].reshape(-1, size), self._waiting[whole:]
        scores, active = outputs = np.empty((2, len(pieces), chunks * spec.chunk_frames, len(spec.classes)), np.float32)
        for index, piece in enumerate(pieces):
            scores[index], active[index], self._state = step(piece, self._state, self._thresholds)
        return outputs.reshape(2, -1, len(spec.classes))

    def _decided(self, outputs: np.ndarray) -> Frames:
        """Drop the rows that come before the start of the audio, or after its end."""
        first = self._spec.delay_frames - self._frames
        self._frames += outputs.shape[1]
        scores, active = outputs[:, max(first, 0) : first + self._spec.timing.frames(self.samples)]
        return Frames(scores, active > 0.5, self.samples)


class _Edges:
    """Frames to events."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._samples = self._frames = 0
        self._open: dict[int, tuple[int, float]] = {}  # For each class that is on: its first frame and its peak.

    def follow(self, frames: Frames) -> Update:
        scores, active, self._samples = frames.scores, frames.active, frames.samples
        first, self._frames = self._frames, self._frames + len(scores)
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
                changes.append(Onset(self._spec.timing.seconds(first + row), self._spec.classes[column], score))
            else:
                raise_peak(column, row)
                changes.append(self._close(column, first + row))
        for column in self._open:
            raise_peak(column, len(scores))
        return Update(scores, changes)

    def finish(self) -> list[Onset | Event]:
        return [self._close(column, self._frames) for column in sorted(self._open)]

    def _close(self, column: int, frame: int) -> Event:
        (start, peak), timing = self._open.pop(column), self._spec.timing
        offset = min(timing.seconds(frame), self._samples / timing.sample_rate)
        return Event(timing.seconds(start), offset, self._spec.classes[column], peak)


class Stream:
    """Live audio, decided chunk by chunk. Results do not depend on how it is cut into pieces."""

    def __init__(self, engine: Engine) -> None:
        self.spec = engine.spec
        self._steps, self._edges = _Steps(replace(engine, long_step=None)), _Edges(engine.spec)

    def feed(self, samples: np.ndarray) -> Update:
        """Take finite float32 ``[samples]`` at the detector's rate."""
        return self._edges.follow(self._steps.feed(samples))

    def finish(self) -> Update:
        """Decide the last frames, and end open events where the audio ends."""
        update = self._edges.follow(self._steps.finish())
        return Update(update.scores, update.changes + self._edges.finish())


def decide(engine: Engine, blocks: Iterable[np.ndarray]) -> Iterator[Frames]:
    """The frames of a whole recording, given as blocks at the detector's rate."""
    steps = _Steps(engine)
    yield from map(steps.feed, blocks)
    yield steps.finish()


def follow(spec: Spec, frames: Iterable[Frames]) -> Iterator[Update]:
    """The events in a whole recording's frames."""
    edges = _Edges(spec)
    yield from map(edges.follow, frames)
    yield Update(np.zeros((0, len(spec.classes)), np.float32), edges.finish())


def updates(engine: Engine, blocks: Iterable[np.ndarray]) -> Iterator[Update]:
    """Run a whole recording, given as blocks at the detector's rate."""
    return follow(engine.spec, decide(engine, blocks))


def stream_scores(engine: Engine, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """The probabilities ``[frames, classes]`` of a whole recording."""
    return np.concatenate([frames.scores for frames in decide(engine, blocks)])
