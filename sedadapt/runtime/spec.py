"""What a runtime has to know of a detector. An exported file carries it as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from sedadapt.errors import InputError
from sedadapt.events import Timing

FORMAT_VERSION = 1
MAX_CLASSES = 10_000
MAX_TENSOR_SIZE = 1 << 24

_RANGES = {
    "sample_rate": (1_000, 1_000_000),
    "frame_samples": (1, 1_000_000),
    "chunk_frames": (1, 10_000),
    "delay_frames": (0, 10_000),
    "state_size": (1, MAX_TENSOR_SIZE),
}


@dataclass(frozen=True, kw_only=True)
class Spec:
    """A detector's classes and timing.

    Attributes:
        classes: The names of the output columns.
        thresholds: For each class, the score above which it is on.
        sample_rate: Of the waveform, in Hz.
        frame_samples: The samples for each row of output.
        chunk_frames: The rows that each step gives.
        delay_frames: The rows to drop from the start of a stream.
        state_size: The length of the state.
        event_scores: For the classes where it is known, the peak scores of a typical sample of events.
        adapted_hz: How high sound reached in the audio that it was adapted to, if it was.
    """

    classes: tuple[str, ...]
    thresholds: tuple[float, ...]
    sample_rate: int
    frame_samples: int
    chunk_frames: int
    delay_frames: int
    state_size: int
    event_scores: Mapping[str, Sequence[float]] = field(default_factory=dict, compare=False)
    adapted_hz: float | None = None

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if type(value := getattr(self, name)) is not int or not least <= value <= most:
                raise InputError(f"expected {name} to be a whole number from {least} to {most}, got {value!r:.40}")
        if self.chunk_samples + self.delay_frames * self.frame_samples > MAX_TENSOR_SIZE:
            raise InputError(f"expected a chunk and a delay of at most {MAX_TENSOR_SIZE} samples together")
        named = all(isinstance(name, str) and 0 < len(name) <= 1000 for name in self.classes)
        if not named or not 0 < len(set(self.classes)) == len(self.classes) == len(self.thresholds) <= MAX_CLASSES:
            raise InputError(f"expected 1 to {MAX_CLASSES} classes, each with a name of its own and a threshold")
        for name, threshold in zip(self.classes, self.thresholds, strict=True):
            if not 0 <= threshold <= 1:
                raise InputError(f"expected a threshold from 0 to 1 for {name}, got {threshold}")
        if not all(0 <= score <= 1 for scores in self.event_scores.values() for score in scores):
            raise InputError("expected event scores from 0 to 1")
        if self.adapted_hz is not None and not 0 < self.adapted_hz <= self.sample_rate / 2:
            raise InputError(f"expected adapted_hz to be up to half the sample rate, got {self.adapted_hz}")

    @property
    def timing(self) -> Timing:
        return Timing(self.sample_rate, self.frame_samples)

    @property
    def chunk_samples(self) -> int:
        return self.chunk_frames * self.frame_samples

    @property
    def delay_seconds(self) -> float:
        """The most audio that has to arrive, from the start of a frame, before that frame is decided."""
        return self.timing.seconds(self.chunk_frames + self.delay_frames)

    def with_thresholds(self, thresholds: Mapping[str, float] | None) -> Self:
        """A copy with some classes' thresholds changed."""
        merged = dict(zip(self.classes, self.thresholds, strict=True)) | dict(thresholds or {})
        if unknown := list(merged)[len(self.classes) :]:
            raise InputError(f"the detector has no class {unknown[0]!r}; it has {', '.join(self.classes)}")
        return replace(self, thresholds=tuple(map(float, merged.values())))

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: bytes | str) -> Self:
        try:
            fields = json.loads(text)
            if (version := fields.pop("format_version")) != FORMAT_VERSION:
                raise InputError(f"has format version {version!r:.40}; this sedadapt reads {FORMAT_VERSION}")
            "".join(fields["classes"]).encode()  # JSON can hold half a character, which no file can.
            return cls(**fields | {"classes": (*fields["classes"],), "thresholds": (*fields["thresholds"],)})
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise InputError(f"has damaged metadata ({error!s:.100})") from error
