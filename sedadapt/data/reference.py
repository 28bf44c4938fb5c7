"""The two sides of an evaluation, read and matched recording by recording."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path

from sedadapt.audio import find_audio, probe
from sedadapt.data.domain import LabelledDomain
from sedadapt.data.folders import audio_for, labelled_folder
from sedadapt.data.truth import require_within, truth_of
from sedadapt.errors import InputError
from sedadapt.events import Event, Labels, Mark, Marks
from sedadapt.formats.annotations import Annotations
from sedadapt.formats.names import Recordings, has_audio_suffix, listing, recording_of
from sedadapt.formats.reading import read_label_files
from sedadapt.formats.text import MAX_SECONDS
from sedadapt.label_options import USUAL, LabelOptions

log = logging.getLogger(__name__)

_ROLE = re.compile(
    r"label\w*|annot\w*|ref(erence)?s?|ground|truth|true|gt|gold|manual|track|det(s|ect\w*)?|pred\w*|est(imate\w*)?|"
    r"events?|found|out(put)?|results?|hyp\w*|system|model|audacity|raven|selections?|export(ed)?|empty"
)
"""Words that say what a label file is, and not which recording it is of."""


@dataclass(frozen=True)
class Matched:
    """True events and detections under the same names.

    Attributes:
        truth, marks: What is known of each recording.
        durations: The length of each recording whose audio is at hand.
        found: The detections in each recording that they mention.
    """

    truth: Labels
    marks: Marks
    durations: dict[str, float]
    found: Labels

    @property
    def has_tags(self) -> bool:
        return any(mark.tag for marks in self.marks.values() for mark in marks)

    @property
    def only_tags(self) -> bool:
        """Whether the reference has no times to compare with."""
        return self.has_tags and not any(self.truth.values())


def matched(
    reference: Path | LabelledDomain,
    detections: Path,
    options: LabelOptions = USUAL,
    *,
    audio: Path | None = None,
    recording: str | None = None,
) -> Matched:
    """Read both sides. ``recording`` is that of a file that names none, if it is not named after it.

    Raises:
        InputError: The sides are of different recordings, or detections lie past the end of the audio.
    """
    options = options.for_several()
    source = reference.name if isinstance(reference, LabelledDomain) else reference
    if isinstance(reference, Path) and reference.is_dir() and audio is None and find_audio(reference):
        reference = labelled_folder(reference, options, merge=False)
    found = read_label_files(detections, options, recording=recording or "", audio=audio)
    if isinstance(reference, LabelledDomain):
        truth, marks = reference.labels, reference.marks
        durations = {each.name: each.duration_seconds for each in reference.recordings}
    else:
        true = read_label_files(reference, options, recording=recording or "", audio=audio).announced(reference)
        true = _named(true, reference, found, audio)
        durations = {
            name: probe(file).duration_seconds for name, file in audio_for(true.items, reference, audio).items()
        }
        truth, marks = truth_of(true, durations, options, reference)
    sides = Matched(truth, marks, durations, {})
    classes = {item.label for side in (truth, marks) for own in side.values() for item in own if item.label}
    found = _under(found.announced(detections, known=sorted(classes)), detections, truth, source)
    if found.has_tags and not sides.only_tags:
        raise InputError(f"{detections}: has clip tags, which cannot be scored against the timed events in {source}")
    for name in found.items.keys() & durations.keys():
        require_within(found.items[name], name, durations[name], detections)
    events = found.labels
    for name, own in found.marks.items():
        events[name] += (_as_event(mark) for mark in own if mark.tag)
    return replace(sides, found=events)


def _named(true: Annotations, path: Path, found: Annotations, audio: Path | None) -> Annotations:
    """A reference that names no recording is of the audio that it is named after, or else of the detections' one."""
    if not true.items.keys() <= {""}:
        return true
    own, items, others = recording_of(path.name), true.items.get("", []), [name for name in found.items if name]
    if not audio_for([own], path) and not Recordings(others).find(own):
        if not items and others and (others[1:] or not true.items):
            return replace(true, items={name: [] for name in others})
        if len(others) == 1 and _may_be_of(own, others[0]):
            log.info("%s names no recording, and is taken to be of %s", path, own := others[0])
    return replace(true, items={own: items})


def _under(found: Annotations, path: Path, truth: Labels, reference: object) -> Annotations:
    """The detections under the reference's names."""
    items, recordings = found.items, Recordings(truth)
    if "" in items:
        own, only = recording_of(path.name), next(iter(truth), "")
        if not items[""] and not recordings.find(own):
            return replace(found, items={name: [] for name in truth})
        if len(truth) == 1 and not recordings.find(own) and not audio_for([own], path) and _may_be_of(own, only):
            log.info("%s names no recording, and is taken to be of %s", path, own := only)
        items = {own: items[""]}
    if len(truth) == len(items) == 1 and not recordings.find(*items):
        raise InputError(
            f"{reference} is of {listing(truth)}, but {path} is of {listing(items)}; if a file that names no "
            "recording is of the other's, say so with --recording NAME"
        )
    return replace(found, items=recordings.rename(items, source=path, among=f"recording in {reference}"))


def _may_be_of(file: str, recording: str) -> bool:
    """``truth`` and ``monday_truth`` may be of ``monday.wav``, and ``friday`` is not."""
    own, other = _subject(file), _subject(recording)
    return not own or own == other or not (other or has_audio_suffix(recording))


def _subject(name: str) -> list[str]:
    stem = Path(name).stem if has_audio_suffix(name) else Path(name).name
    return [word for word in re.findall(r"[^\W_]+", stem.casefold()) if not _ROLE.fullmatch(word)]


def _as_event(tag: Mark) -> Event:
    return Event(tag.start_seconds, min(tag.end_seconds, MAX_SECONDS), str(tag.label))
