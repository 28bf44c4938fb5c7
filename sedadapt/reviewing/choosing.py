"""Which question to ask next, and what the answers so far say of a detector's precision."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from math import sqrt

from sedadapt.reviewing.answers import Answer, Pick, Question
from sedadapt.reviewing.candidates import CONTEXT_SECONDS
from sedadapt.reviewing.precision import Precision
from sedadapt.runtime.spec import Spec

PICKS: tuple[Pick, ...] = ("random", "false alarm", "random", "doubtful")
"""The kinds of question, which take turns."""


class _Known:
    """Answers, by the audio and class that they speak of."""

    def __init__(self, answers: Iterable[Answer]) -> None:
        self._answers: dict[tuple[str, str], list[Answer]] = defaultdict(list)
        for answer in answers:
            for label in answer.heard:
                self._answers[answer.question.audio_digest, label].append(answer)

    def about(self, question: Question, margin_seconds: float = 0) -> list[Answer]:
        onset, offset = question.onset_seconds - margin_seconds, question.offset_seconds + margin_seconds
        answers = self._answers.get((question.audio_digest, question.label), ())
        return [
            each for each in answers if each.question.onset_seconds < offset and onset < each.question.offset_seconds
        ]

    def heard(self, question: Question) -> bool | None:
        """A no to a small part of the stretch does not say that the rest is wrong."""
        label, middle = question.label, (question.onset_seconds + question.offset_seconds) / 2
        answers = self.about(question)
        if any(each.heard[label] for each in answers):
            return True
        denied = (each.question for each in answers if each.heard[label] is False)
        return False if any(each.onset_seconds <= middle <= each.offset_seconds for each in denied) else None


class Queues:
    """One detector's candidates, in the order of each kind of pick, class by class.

    The random order depends only on the detections. The sample is its answered beginning, whichever pick came to each
    detection first, so the other picks take nothing out of it.
    """

    def __init__(self, spec: Spec, candidates: Iterable[Question], *, seed: int = 0) -> None:
        self._classes = spec.classes
        self._queues: dict[tuple[Pick, str], list[Question]] = {}
        self._scores: dict[str, list[float]] = {}
        by_class = defaultdict(list)
        for question in candidates:
            by_class[question.label].append(question)
        for label, threshold in zip(spec.classes, spec.thresholds, strict=True):
            detections = [question for question in by_class[label] if question.detected]
            self._queues["random", label] = sorted(detections, key=partial(_lot, seed=seed))
            self._queues["false alarm", label] = sorted(detections, key=_worth, reverse=True)
            self._scores[label] = sorted(each.confidence or 0 for each in detections)
            self._queues["doubtful", label] = _doubtful_first(by_class[label], threshold)

    def choose(self, answers: Sequence[Answer], picks: Sequence[Pick] = PICKS) -> Question | None:
        """A question that no answer overlaps, or None if there is none."""
        known = _Known(answers)
        asked = Counter((each.question.pick, each.question.label) for each in answers if each.question.pick != "missed")
        turn = asked.total() % len(picks)
        for margin_seconds in (CONTEXT_SECONDS, 0):  # The next bark of a dog that was just heard teaches little.
            for pick in (*picks[turn:], *picks[:turn]):
                for label in self._neediest_first(pick, asked, known):
                    for question in self._queue(pick, label, known):
                        if not known.about(question, 0 if pick == "random" else margin_seconds):
                            return replace(question, pick=pick)
        return None

    def precision(self, answers: Sequence[Answer]) -> dict[str, Precision]:
        known = _Known(answers)
        return {label: self._precision(label, known) for label in self._classes}

    def _queue(self, pick: Pick, label: str, known: _Known) -> Iterable[Question]:
        """Scores are not calibrated at a new site. If a third of the sample is false, the lowest third likely is."""
        queue, scores = self._queues[pick, label], self._scores[label]
        if pick != "false alarm" or not scores:
            return queue
        highest = scores[int(self._false_share(label, known) * len(scores))]
        return (question for question in queue if (question.confidence or 0) <= highest)

    def _false_share(self, label: str, known: _Known) -> float:
        """By Laplace's rule, so a half before any answer."""
        sample = self._precision(label, known)
        return (sample.wrong + 1) / (sample.right + sample.wrong + 2)

    def _neediest_first(self, pick: Pick, asked: Counter, known: _Known) -> list[str]:
        """Classes share false alarm picks by their estimated rates of false alarms, and the others equally."""

        def need(label: str) -> float:
            if pick == "random":
                return -self._precision(label, known).checked
            if pick == "doubtful":
                return -asked[pick, label]
            return self._false_share(label, known) / (asked[pick, label] + 1)

        return sorted(self._classes, key=need, reverse=True)

    def _precision(self, label: str, known: _Known) -> Precision:
        order = self._queues["random", label]
        said = Counter(map(known.heard, takewhile(known.about, order)))
        return Precision(detections=len(order), right=said[True], wrong=said[False], unsure=said[None])


def _lot(question: Question, seed: int) -> bytes:
    """Another detector draws afresh, so the sample of an earlier one, which it has learnt, does not lead its own."""
    return hashlib.sha256(f"{seed} {question.detector_digest} {question.id}".encode()).digest()


def _worth(question: Question) -> float:
    """A longer stretch has more frames to learn from, though they are alike."""
    return sqrt(question.offset_seconds - question.onset_seconds)


def _doubtful_first(candidates: list[Question], threshold: float) -> list[Question]:
    def doubt(question: Question) -> float:
        score = threshold if question.confidence is None else question.confidence
        odds = score * (1 - threshold), threshold * (1 - score)  # For and against, even at the threshold.
        return min(odds) / (max(odds) or 1) * _worth(question)

    return sorted(candidates, key=doubt, reverse=True)
