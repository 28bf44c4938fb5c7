"""What the report opens with, in plain words: what changed, how sure that is, and what to run next."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from sedadapt.data.domain import Domain
from sedadapt.formats.names import listing
from sedadapt.metrics import Scores
from sedadapt.report.answers import summary
from sedadapt.report.comparison import Comparison

STAGES = {
    "unadapted": "The detector as it was trained on the source.",
    "remix": "Trains on the source's sounds, mixed into the target's background.",
    "adversarial": "Trains the detector until a second network cannot tell the target from the source.",
    "wasserstein": "Trains the detector until the target and the source look alike inside it.",
    "self-training": "Trains on the detector's own surest detections in the target.",
    "pasting": "Equalises the target, and learns the source's sounds pasted among the target's own.",
    "adabn": "Measures the network's running averages again, on the target.",
    "match": "Corrects for the target's average spectrum.",
    "fine-tuning": "Trains on labelled clips of the target.",
}

_ANSWERED = (
    "The table shows how it does on answers that it was not taught. For its precision, review recordings that it has "
    "not learnt from."
)
_HALF = 0.5
_MOST_NAMED = 3


@dataclass(frozen=True)
class Paths:
    """A run's folder and its target, as the user named them. A target that exists only in memory has no name."""

    run: str = "RUN"
    target: str | None = None

    @classmethod
    def of(cls, out: str | Path | None, target: Domain) -> Self:
        named = target.name.startswith("tfds:") or os.path.exists(target.name)  # noqa: PTH110 (any text is safe)
        return cls(_argument(str(out or cls.run)), _argument(target.name) if named else None)

    @property
    def tflite(self) -> str:
        return _argument(str(Path(self.run, "detector.tflite")))

    @property
    def commands(self) -> dict[str, str]:
        """Shell commands by their purpose."""
        audio, events = self.target or "RECORDINGS", _argument(str(Path(self.run, "events.csv")))
        words = {
            "Find the events in your recordings:": ["detect", self.tflite, audio, "--out", events],
            "Answer yes or no to some, to see how many are right:": ["review", self.run, audio],
            "Teach the detector from your answers:": ["learn", self.run],
        }
        return {purpose: shlex.join(["sedadapt", *each]) for purpose, each in words.items()}


@dataclass(frozen=True)
class Conclusion:
    """Sentences about a run.

    Attributes:
        adapted: Whether the detector differs from the one trained on the source.
        steadiness: Before and after, if the stages were judged by it.
        cautions: Signs of trouble that need no labels.
        answered: Whether the change is that made by a person's answers, after any adaptation.
    """

    adapted: bool
    steadiness: tuple[float, float] | None
    changed: str
    certainty: str
    cautions: list[str]
    answered: bool = False

    @classmethod
    def of(
        cls, classes: Sequence[str], history: dict[str, Any], seen: Comparison, test: tuple[Scores, Scores] | None
    ) -> Self:
        record = history.get("adaptation", {"kept": "unadapted", "why": "no adaptation is recorded", "stages": []})
        adapted, stages = record["kept"] != "unadapted", {stage["name"]: stage for stage in record["stages"]}
        # Histories from 0.2.0, which lack this key, hold a score of another kind.
        judged = "source_f1" in stages.get(record["kept"], {})
        steadiness = (stages["unadapted"]["score"], stages[record["kept"]]["score"]) if judged else None
        if "answers" in history:
            changed = f"{summary(history['answers'])} {_changed(classes, seen)}"
            certainty = _certainty(None, test) if test else _ANSWERED
            return cls(True, steadiness, changed, certainty, _cautions(classes, history, seen), answered=True)
        if adapted:
            changed = _changed(classes, seen)
        else:
            why = "no stage of adaptation showed signs of improving it" if stages else record["why"]
            changed = f"Nothing: {why}. It makes {_count(seen)} in {_sample(seen)}."
        certainty = _certainty(steadiness if adapted else None, test)
        return cls(adapted, steadiness, changed, certainty, _cautions(classes, history, seen))

    @property
    def headline(self) -> str:
        if self.answered:
            return "Your answers have been applied"
        return "The detector was adapted to your audio" if self.adapted else "The detector was left as it was trained"


def _changed(classes: Sequence[str], seen: Comparison) -> str:
    counts = np.rint(seen.per_hour * seen.seconds / 3600).astype(int)
    change = np.abs(counts[1] - counts[0])
    text = f"In {_sample(seen)}, it now makes {_count(seen)}, against {counts[0].sum():,} before."
    columns = [column for column in np.argsort(-change, stable=True)[:_MOST_NAMED] if change[column]]
    if len(classes) > 1 and columns:
        text += " By class: " + "; ".join(f"{classes[c]} from {counts[0, c]:,} to {counts[1, c]:,}" for c in columns)
        text += ", and smaller changes in the rest." if np.count_nonzero(change) > len(columns) else "."
    return text


def _certainty(steadiness: tuple[float, float] | None, test: tuple[Scores, Scores] | None) -> str:
    if test:
        return (
            f"This is measured: on labelled test audio that steered nothing, F1 went from {test[0].class_mean_f1:.2f} "
            f"to {test[1].class_mean_f1:.2f}, where 1 is perfect."
        )
    text = "Nobody has checked these detections, so their accuracy is unknown."
    if steadiness:
        before, after = steadiness
        trend, sign = ("rose", "a good sign but no proof") if after > before else ("did not rise", "a bad sign")
        text += (
            f" Their steadiness, or how well they survive a simulated change of microphone, {trend}, from "
            f"{before:.2f} to {after:.2f} out of 1, which is {sign}."
        )
    return f"{text} Listen to each class below, then review some detections to get a figure."


def _cautions(classes: Sequence[str], history: dict[str, Any], seen: Comparison) -> list[str]:
    f1 = [history.get("classes", {}).get(name, {}).get("validation_f1", 1) for name in classes]
    before, after = seen.shares
    signs = {
        "Detected before and never after, so it may have been lost": (before > 0) & (after == 0),
        "Never detected, so either rare here or not recognised": (before == 0) & (after == 0),
        "On for over half of the time, which may be false alarms": after > _HALF,
        f"Weak even on the source (F1 under {_HALF}), so in need of more or better labels": [
            each is not None and each < _HALF for each in f1
        ],
        "Never checked, as the source's validation audio has none": [each is None for each in f1],
    }
    named = {sign: [name for name, shows in zip(classes, signs[sign], strict=True) if shows] for sign in signs}
    return [f"{sign}: {listing(names, 12)}." for sign, names in named.items() if names]


def _count(seen: Comparison) -> str:
    count = round(seen.per_hour[1].sum() * seen.seconds / 3600)
    return f"{count:,} detection{'s' * (count != 1)}"


def _sample(seen: Comparison) -> str:
    length = f"{seen.seconds / 60:.0f} minutes" if seen.seconds >= 120 else f"{seen.seconds:.0f} s"
    return f"{length} of the target"


def _argument(path: str) -> str:
    """A path that no command takes for an option."""
    return f"./{path}" if path.startswith("-") else path
