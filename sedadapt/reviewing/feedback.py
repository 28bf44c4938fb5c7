"""All that a person has said about a run's detections, as data to learn from."""

from dataclasses import dataclass
from pathlib import Path

from sedadapt.data.domain import LabelledDomain
from sedadapt.data.folders import file_recording
from sedadapt.events import Labels
from sedadapt.reviewing.answers import FOLDER, Answer, clip_path, load_answers
from sedadapt.reviewing.handouts import Handout, collect


@dataclass(frozen=True)
class Feedback:
    """The answers of every round.

    Attributes:
        clips: A recording for each answer but "not sure", named by its question's ``id``, with marks and no events;
            and one for each clip labelled in Audacity, named by its ``id``, with its labels.
        answers: From the page, oldest first, with "not sure".
        handouts: The clips labelled in Audacity.
    """

    clips: LabelledDomain
    answers: list[Answer]
    handouts: list[Handout]

    @property
    def groups(self) -> list[list[str]]:
        """The names of ``clips``, with those that share audio together. A split must keep each group on one side."""
        asked = (answer.question for answer in self.answers)
        places = [(each.audio_digest, each.clip_start_seconds, each.clip_end_seconds, each.id) for each in asked]
        handed = (handout.clip for handout in self.handouts)
        places += [(each.audio_digest, each.start_seconds, each.end_seconds, each.id) for each in handed]
        groups: list[list[str]] = []
        reach = "", 0.0
        for digest, start, end, name in sorted(place for place in places if place[3] in self.clips.labels):
            if (digest, start) >= reach:
                groups.append([])
            groups[-1].append(name)
            reach = max(reach, (digest, end))
        return groups


def load_feedback(run: str | Path) -> Feedback:
    """What is in a run's folder, and in the folders that ``review --out`` wrote for it. It needs no other audio."""
    answers, handouts = load_answers(run), collect(Path(run))
    marks = {answer.question.id: answer.marks for answer in answers if answer.verdict != "unsure"}
    labels: Labels = {name: [] for name in marks} | {each.clip.id: list(each.events or ()) for each in handouts}
    marks |= {each.clip.id: list(each.marks) for each in handouts if each.marks}
    recordings = tuple(file_recording(clip_path(run, name), name) for name in labels)
    return Feedback(LabelledDomain(str(Path(run, FOLDER)), recordings, labels, marks), answers, handouts)
