"""What there is to ask about: a detector's detections in some audio, and its near misses."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import tee
from pathlib import Path

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.formats.clips import BEFORE_SECONDS, LONGEST_SECONDS, file_name
from sedadapt.progress import Progress
from sedadapt.reviewing.answers import Question
from sedadapt.reviewing.hearing import Hearing
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.loop import decide, follow
from sedadapt.scanning.workers import Source

log = logging.getLogger(__name__)

CONTEXT_SECONDS = 3
"""A question's clip has up to so much on either side of the stretch, where the recording does."""

LONGEST_QUESTION_SECONDS = 6
"""Of a longer detection, the middle is asked about."""

NEAR_MISS_SHARE = 0.25
"""A near miss reaches this share of its class's threshold, and not the threshold."""


def find_candidates(engine: Engine, sources: Mapping[str, Source], progress: Progress) -> tuple[list[Question], int]:
    """Every question that could be asked, and how many of the sources are clips that were saved for one event.

    A recording that cannot be read is left out with a warning, and one of several copies is kept.
    """
    found: dict[str, list[Question]] = {}
    clips = 0
    for done, (name, source) in enumerate(sources.items()):
        progress("Finding detections", done, len(sources))
        try:
            digest, questions, is_clip = _questions(engine, name, source)
        except InputError as error:
            if len(sources) == 1:
                raise
            log.warning("left out: %s", error)
            continue
        found.setdefault(digest, questions)
        clips += is_clip
    progress("Finding detections", len(sources), len(sources))
    if not found:
        raise InputError(f"none of the {len(sources)} recordings could be read")
    if clips:
        log.info("%d files are short and in a class's folder, so each is taken as the clip of one event", clips)
    return [question for questions in found.values() for question in questions], clips


def _questions(engine: Engine, name: str, source: Source) -> tuple[str, list[Question], bool]:
    spec, hearing = engine.spec, Hearing(name, source, engine.spec.sample_rate)
    events = _events(engine, hearing.blocks())
    seconds, thresholds = hearing.seconds, dict(zip(spec.classes, spec.thresholds, strict=True))
    saved_for = _class_saved_for(source, spec.classes) if seconds <= LONGEST_SECONDS else None
    if saved_for:
        events = [_saved_event([each for each in events if each.label == saved_for], saved_for, seconds)]
    questions, audio_digest = [], hearing.audio_digest
    for event in events:
        excess = max(0, event.offset_seconds - event.onset_seconds - LONGEST_QUESTION_SECONDS) / 2
        onset, offset = round(event.onset_seconds + excess, 6), min(round(event.offset_seconds - excess, 6), seconds)
        # A clip starts with a frame, so that the detector hears it again as it heard the recording.
        start = spec.timing.seconds(spec.timing.frames(spec.timing.samples(max(0, onset - CONTEXT_SECONDS))))
        if onset < offset:
            question = Question(
                recording=name,
                audio_digest=audio_digest,
                label=event.label,
                onset_seconds=onset,
                offset_seconds=offset,
                clip_start_seconds=min(onset, round(start, 6)),
                clip_end_seconds=min(seconds, round(offset + CONTEXT_SECONDS, 6)),
                confidence=event.confidence,
                detected=bool(saved_for or (event.confidence or 0) > np.float32(thresholds[event.label])),
                detector_digest=engine.digest,
            )
            questions.append(question)
    return audio_digest, questions, saved_for is not None


def _events(engine: Engine, blocks: Iterator[np.ndarray]) -> list[Event]:
    """Detections and near misses, in one pass."""
    spec, (frames, same_frames) = engine.spec, tee(decide(engine, blocks))
    thresholds = np.array(spec.thresholds, np.float32)
    lenient = (replace(each, active=each.scores > NEAR_MISS_SHARE * thresholds) for each in same_frames)
    threshold_of, events = dict(zip(spec.classes, thresholds, strict=True)), []
    for detected, near in zip(follow(spec, frames), follow(spec, lenient), strict=True):
        events += detected.events + [each for each in near.events if each.confidence <= threshold_of[each.label]]
    return events


def _class_saved_for(source: Source, classes: tuple[str, ...]) -> str | None:
    folder = source.absolute().parent.name if isinstance(source, Path) else None
    return next((label for label in classes if file_name(label) == folder), None)


def _saved_event(events: list[Event], label: str, seconds: float) -> Event:
    """The event that a clip was saved for. The others in it have clips of their own.

    A detector that starts at the clip, or has changed since, may not hear it again; then the question is
    about all that follows the lead-in.
    """
    unheard = Event(min(BEFORE_SECONDS, seconds / 2), seconds, label)
    early = (event for event in events if event.onset_seconds < 2 * BEFORE_SECONDS)
    return min(early, key=lambda event: abs(event.onset_seconds - BEFORE_SECONDS), default=unheard)
