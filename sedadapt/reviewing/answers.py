"""Questions, their answers, and the folder that keeps both with their audio."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from pydantic import TypeAdapter, ValidationError
from scipy.io import wavfile

from sedadapt.errors import InputError
from sedadapt.events import Mark
from sedadapt.outputs import new_file

log = logging.getLogger(__name__)

FOLDER = "review"
"""Where in a run's folder the answers are."""

Pick = Literal["random", "false alarm", "doubtful", "missed"]
"""Why a stretch was asked about. ``missed`` is one that the person marked unasked."""

Verdict = Literal["yes", "no", "unsure"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """Is ``label`` heard between ``onset_seconds`` and ``offset_seconds``? Times count from the recording's start.

    Attributes:
        recording: The recording's name when it was asked about.
        audio_digest: Of the recording's samples, so it stays the same when the file is moved or renamed.
        clip_start_seconds, clip_end_seconds: The audio that is played and kept.
        confidence: The highest score in the stretch, if a detector chose it.
        detected: Whether it is a detection or a saved clip's event, and not a near miss.
        detector_digest: Tells the detector that asked from earlier and later ones.
    """

    recording: str
    audio_digest: str
    label: str
    onset_seconds: float
    offset_seconds: float
    clip_start_seconds: float
    clip_end_seconds: float
    pick: Pick = "random"
    confidence: float | None = None
    detected: bool = False
    detector_digest: str = ""

    def __post_init__(self) -> None:
        if not 0 <= self.clip_start_seconds <= self.onset_seconds < self.offset_seconds <= self.clip_end_seconds:
            raise InputError(f"expected a stretch within its clip, got {self.onset_seconds} to {self.offset_seconds} s")

    @property
    def id(self) -> str:
        place = self.audio_digest, self.label, self.onset_seconds, self.offset_seconds, self.clip_start_seconds
        return hashlib.sha256(repr(place).encode()).hexdigest()[:16]

    @property
    def span_in_clip(self) -> tuple[float, float]:
        return self.onset_seconds - self.clip_start_seconds, self.offset_seconds - self.clip_start_seconds


@dataclass(frozen=True, slots=True)
class Answer:
    """What a person said. With a ``no``, ``instead`` can name the class that they heard there."""

    question: Question
    verdict: Verdict
    instead: str | None = None

    def __post_init__(self) -> None:
        if self.verdict not in get_args(Verdict):
            raise InputError(f"expected yes, no or unsure, got {self.verdict!r:.40}")
        if self.instead is not None and (self.verdict != "no" or self.instead == self.question.label):
            raise InputError("expected another class only with a no")

    @property
    def heard(self) -> dict[str, bool | None]:
        """Whether each class that the answer is about is in the stretch; None for "not sure"."""
        asked = {self.question.label: {"yes": True, "no": False, "unsure": None}[self.verdict]}
        return asked if self.instead is None else asked | {self.instead: True}

    @property
    def marks(self) -> list[Mark]:
        """All that is known of the clip. A yes is a tag, since nobody checked the times that the detector gave."""
        span, marks = self.question.span_in_clip, [Mark()]
        for label, heard in self.heard.items():
            if heard and self.question.pick != "missed":
                marks.append(Mark(*span, label, tag=True))
            elif heard is not None:
                marks.append(Mark(*span, label, value=float(heard)))
        return marks


@dataclass(frozen=True)
class _Undo:
    undo: str


_LINE: TypeAdapter[Answer | _Undo] = TypeAdapter(Answer | _Undo)


def load_answers(run: str | Path) -> list[Answer]:
    """The answers in a run's folder that were not undone, oldest first."""
    answers: dict[str, Answer] = {}
    for number, line in enumerate(_whole_lines(path := _log(run)).splitlines(), 1):
        try:
            entry = _LINE.validate_json(line) if line.strip() else None
        except (ValidationError, InputError):
            raise InputError(f"{path}, line {number}: is not an answer; mend or remove the line") from None
        if isinstance(entry, _Undo):
            answers.pop(entry.undo, None)
        elif entry:
            answers[entry.question.id] = entry
    return list(answers.values())


def save_answer(run: Path, answer: Answer, clip: np.ndarray, sample_rate: int) -> None:
    """Put an answer on disk, after its clip. Floats keep a faint recording as the detector heard it."""
    with new_file(clip_path(run, answer.question.id), replace=True) as path, path.open("wb") as file:
        wavfile.write(file, sample_rate, clip)
        file.flush()
        os.fsync(file)
    _append(run, answer)


def save_undo(run: Path, answer: Answer) -> None:
    _append(run, _Undo(answer.question.id))


def _append(run: Path, entry: Answer | _Undo) -> None:
    whole = _whole_lines(_log(run))
    with _log(run).open("ab") as file:
        file.truncate(len(whole))
        file.write((b"" if whole[-1:] in (b"", b"\n") else b"\n") + _LINE.dump_json(entry) + b"\n")
        file.flush()
        os.fsync(file)


def _whole_lines(path: Path) -> bytes:
    """A log, without a last line that a crash or a full disk cut short. The page never showed that one as saved."""
    content = path.read_bytes() if path.exists() else b""
    last = content.rpartition(b"\n")[2]
    try:
        _LINE.validate_json(last)
    except (ValidationError, InputError):
        if last.strip():
            log.warning("%s: its last line was cut short, and is left out", path)
        return content.removesuffix(last)
    return content


def _log(run: str | Path) -> Path:
    return Path(run, FOLDER, "answers.jsonl")


def clip_path(run: str | Path, name: str) -> Path:
    """Where a run keeps the audio of a question or clip, by its ``id``."""
    return Path(run, FOLDER, "clips", f"{name}.wav")
