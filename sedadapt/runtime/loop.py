"""The one detection loop: audio in pieces of any size, to frames, to events."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sedadapt.events import Event
from sedadapt.runtime.engine import LONG_CHUNKS, Engine, Step
from sedadapt.runtime.spec import Spec

_TURN_SAMPLES = 1 << 18  # Decoding and detecting take long turns, as each pushes the other out of the CPU's cache.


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
    """Audio to frames, through a step that takes so many chunks."""

    def __init__(self, spec: Spec, step: Step, chunks: int) -> None:
        self._spec, self._step, self._step_frames = spec, step, chunks * spec.chunk_frames
        self._samples = self._frames = 0
        self._thresholds = np.array(spec.thresholds, np.float32)
        self._state = np.zeros(spec.state_size, np.float32)
        self._waiting = np.zeros(0, np.float32)

    def feed(self, blocks: Sequence[np.ndarray], *, last: bool = False) -> Frames:
        """After the ``last`` blocks, silence is added until every frame is decided."""
        spec, size = self._spec, self._step_frames * self._spec.frame_samples
        self._samples += sum(map(len, blocks))
        first = spec.delay_frames - self._frames  # Where the recording starts and ends, in the rows to come.
        end = first + spec.timing.frames(self._samples)
        silence = np.zeros(spec.delay_frames * spec.frame_samples + size if last else 0, np.float32)
        audio = np.concatenate([self._waiting, *blocks, silence], dtype=np.float32)
        count = -(-end // self._step_frames) if last else len(audio) // size
        pieces, self._waiting = audio[: count * size].reshape(count, size), audio[count * size :]
        scores, active = outputs = np.empty((2, count, self._step_frames, len(spec.classes)), np.float32)
        for index, piece in enumerate(pieces):
            scores[index], active[index], self._state = self._step(piece, self._state, self._thresholds)
        self._frames += count * self._step_frames
        scores, active = outputs.reshape(2, -1, len(spec.classes))[:, max(first, 0) : end]
        return Frames(scores, active > 0.5, self._samples)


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
        self._steps, self._edges = _Steps(engine.spec, engine.step, 1), _Edges(engine.spec)

    def feed(self, samples: np.ndarray) -> Update:
        """Take finite float32 ``[samples]`` at the detector's rate."""
        return self._edges.follow(self._steps.feed([samples]))

    def finish(self) -> Update:
        """Decide the last frames, and end open events where the audio ends."""
        update = self._edges.follow(self._steps.feed([], last=True))
        return Update(update.scores, update.changes + self._edges.finish())


def decide(engine: Engine, blocks: Iterable[np.ndarray]) -> Iterator[Frames]:
    """The frames of a whole recording, given as blocks at the detector's rate."""
    steps = _Steps(engine.spec, engine.long_step or engine.step, LONG_CHUNKS if engine.long_step else 1)
    turn, samples = [], 0
    for block in blocks:
        turn.append(block)
        if (samples := samples + len(block)) >= _TURN_SAMPLES:
            yield steps.feed(turn)
            turn, samples = [], 0
    yield steps.feed(turn, last=True)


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
