"""The clips that a run handed out to be labelled in Audacity, and the labels that came back."""

import hashlib
import logging
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError

from sedadapt.data.folders import labelled_folder
from sedadapt.errors import InputError
from sedadapt.events import Event, Mark
from sedadapt.formats.guesses import is_unconfirmed
from sedadapt.outputs import new_file
from sedadapt.reviewing.answers import FOLDER, Answer, Question, Verdict, clip_path

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clip:
    """A written clip: its file's name, and where in which recording it comes from."""

    file: str
    recording: str
    start_seconds: float
    end_seconds: float
    audio_digest: str = ""

    @property
    def id(self) -> str:
        return hashlib.sha256(repr((self.audio_digest, self.start_seconds, self.end_seconds)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Handout:
    """A clip, the folder it went to and, once they are confirmed, its labels, timed from its own start."""

    clip: Clip
    folder: Path | None
    events: tuple[Event, ...] | None = None
    marks: tuple[Mark, ...] = ()

    def answers(self, classes: Iterable[str]) -> list[Answer]:
        """What its labels would answer: no to each class for the whole clip, and yes to each event."""
        clip = self.clip
        start, end = clip.start_seconds, clip.end_seconds

        def answer(label: str, onset: float, offset: float, verdict: Verdict) -> Answer:
            question = Question(
                recording=clip.recording,
                audio_digest=clip.audio_digest,
                label=label,
                onset_seconds=onset,
                offset_seconds=offset,
                clip_start_seconds=start,
                clip_end_seconds=end,
                pick="missed",
            )
            return Answer(question, verdict)

        spans = ((e.label, start + e.onset_seconds, min(end, start + e.offset_seconds)) for e in self.events or ())
        heard = [answer(label, onset, offset, "yes") for label, onset, offset in spans if onset < offset]
        return [answer(label, start, end, "unsure" if self.marks else "no") for label in classes] + heard


_HANDOUTS = TypeAdapter(list[Handout], config=ConfigDict(ser_json_inf_nan="strings"))


def hand_out(run: Path, folder: Path, clips: Sequence[Clip]) -> None:
    """Note where some clips went, so that their labels are found. An earlier folder of that name is gone."""
    folder, before = folder.absolute(), _load(run)
    others = [each for each in before if each.folder != folder]
    namesakes = [replace(each, folder=None) for each in before if each.folder == folder and each.events is not None]
    _save(run, namesakes + others + [Handout(clip, folder) for clip in clips])


def collect(run: Path) -> list[Handout]:
    """The clips whose labels are confirmed. The run keeps a copy of each, so their folder can then be removed."""
    before, found = _load(run), {}
    for folder in dict.fromkeys(each.folder for each in before if each.folder):
        handouts = [each for each in before if each.folder == folder]
        files = [folder / each.clip.file for each in handouts]
        if any(file.is_file() and not is_unconfirmed(file) for file in files):
            found[folder] = labelled_folder(folder)
        elif all(each.events is None for each in handouts):
            state = "holds no confirmed labels yet" if folder.is_dir() else "is gone, and no labels came back from it"
            log.warning("%s: %s", folder, state)
    after = []
    for each in before:
        if (where := each.folder) and where in found and (name := each.clip.file) in (domain := found[where]).labels:
            each = replace(each, events=tuple(domain.labels[name]), marks=tuple(domain.marks.get(name, ())))
            if not (copy := clip_path(run, each.clip.id)).is_file():
                with new_file(copy) as path:
                    shutil.copyfile(where / name, path)
        after.append(each)
    if after != before:
        _save(run, after)
    return list({each.clip.id: each for each in after if each.events is not None}.values())


def _load(run: Path) -> list[Handout]:
    try:
        return _HANDOUTS.validate_json(_path(run).read_bytes()) if _path(run).exists() else []
    except (ValidationError, InputError):
        raise InputError(f"{_path(run)}: is damaged; mend it, or remove it to forget the clips for Audacity") from None


def _save(run: Path, handouts: list[Handout]) -> None:
    with new_file(_path(run), replace=True) as path:
        path.write_bytes(_HANDOUTS.dump_json(handouts, indent=1))


def _path(run: Path) -> Path:
    return run / FOLDER / "audacity.json"
