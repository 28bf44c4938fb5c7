"""A round of questions about one detector, whoever answers them: the page, or a program."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sedadapt.audio import chosen_channel, using_channel
from sedadapt.data.spans import excerpt
from sedadapt.errors import InputError
from sedadapt.progress import Progress, no_progress
from sedadapt.reviewing.answers import Answer, Pick, Question, Verdict, load_answers, save_answer, save_undo
from sedadapt.reviewing.candidates import find_candidates
from sedadapt.reviewing.choosing import PICKS, Queues
from sedadapt.reviewing.handouts import collect
from sedadapt.reviewing.precision import Precision
from sedadapt.runtime.engine import Engine
from sedadapt.scanning.workers import Source, opened

log = logging.getLogger(__name__)

_OF_CLIPS = "The figures are of the saved clips, and so of the detector and thresholds that saved them."
_SEEN = "Some of this audio was labelled before. If the detector has learnt from that, expect less on new audio."


class Round:
    """Asks one question at a time, and has each answer on disk before it asks the next.

    Attributes:
        run: The folder that keeps the answers.
        spec: The detector's classes and timing.
        answers: Those of earlier rounds, then this one's.
        question: The one to answer now, or None when everything is answered.
        clip: Its audio at the detector's rate, float32 ``[samples]``.
    """

    def __init__(
        self,
        run: Path,
        engine: Engine,
        sources: Mapping[str, Source],
        *,
        picks: Sequence[Pick] = PICKS,
        seed: int = 0,
        progress: Progress = no_progress,
    ) -> None:
        self.run, self.spec, self.answers = run, engine.spec, load_answers(run)
        self._labelled = [answer for each in collect(run) for answer in each.answers(engine.spec.classes)]
        self._candidates, self._saved_clips = find_candidates(engine, sources, progress)
        self._detector_digest = engine.digest
        self._channel = chosen_channel()  # The page answers from other threads, which do not inherit it.
        self._sources, self._picks, self._seed = sources, picks, seed
        self._queues = Queues(self.spec, self._candidates, seed=seed)
        self._shown: list[Question] = []  # What was being asked when each answer was given.
        self.question: Question | None = None
        self.clip = np.zeros(0, np.float32)
        self._ask_next()

    @property
    def new_answers(self) -> list[Answer]:
        return self.answers[len(self.answers) - len(self._shown) :]

    @property
    def caveats(self) -> list[str]:
        """Sentences that belong beside :meth:`precision`."""
        audio = {question.audio_digest for question in self._candidates}
        asked = (answer.question for answer in self._labelled + self.answers)
        seen = any(each.audio_digest in audio and each.detector_digest != self._detector_digest for each in asked)
        return [_OF_CLIPS] * bool(self._saved_clips) + [_SEEN] * seen

    @property
    def command(self) -> str:
        """The one that applies the answers."""
        return shlex.join(["sedadapt", "learn", str(self.run)])

    def answer(self, verdict: Verdict, instead: str | None = None) -> None:
        """Answer the question, and go on to the next."""
        self._save(Answer(self._asked(), verdict, instead))
        self._ask_next()

    def mark_missed(self, label: str, onset_seconds: float, offset_seconds: float) -> None:
        """Note an event within the question's clip, in the recording's time. The question stays."""
        if onset_seconds == offset_seconds:
            raise InputError("the marked stretch has no length")
        missed = replace(
            self._asked(),
            label=label,
            pick="missed",
            confidence=None,
            detected=False,
            onset_seconds=float(onset_seconds),
            offset_seconds=float(offset_seconds),
        )
        if any(missed.id == answer.question.id for answer in self.answers) or missed.id == self._asked().id:
            raise InputError("that stretch is marked or asked about already")
        self._save(Answer(missed, "yes"))

    def undo(self) -> None:
        """Take back this round's last answer, and return to the question that it was given at."""
        if not self._shown:
            raise InputError("there is no answer to undo")
        clip = self._read(self._shown[-1])
        save_undo(self.run, self.answers[-1])
        self.answers.pop()
        self.question, self.clip = self._shown.pop(), clip

    def precision(self) -> dict[str, Precision]:
        """By class, of this detector's detections in this audio."""
        return self._queues.precision(self._labelled + self.answers)

    def _asked(self) -> Question:
        if self.question is None:
            raise InputError("every question is answered")
        return self.question

    def _save(self, answer: Answer) -> None:
        if unknown := [label for label in answer.heard if label not in self.spec.classes]:
            raise InputError(f"the detector has no class {unknown[0]!r}")
        save_answer(self.run, answer, self.clip, self.spec.sample_rate)
        self.answers.append(answer)
        self._shown.append(self._asked())

    def _ask_next(self) -> None:
        while question := self._queues.choose(self._labelled + self.answers, self._picks):
            try:
                self.clip = self._read(question)
                break
            except InputError as error:  # `listen` removes its oldest clips, and cards get unplugged.
                log.warning("left out: %s", error)
                self._candidates = [each for each in self._candidates if each.recording != question.recording]
                self._queues = Queues(self.spec, self._candidates, seed=self._seed)
        self.question = question

    def _read(self, question: Question) -> np.ndarray:
        with using_channel(self._channel):
            recording = opened(question.recording, self._sources[question.recording], self.spec.sample_rate)[0]
        return excerpt(recording, question.clip_start_seconds, question.clip_end_seconds).read(self.spec.sample_rate)
