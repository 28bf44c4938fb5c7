"""Clips to label in full in Audacity, each with the detector's guesses."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from sedadapt.audio import write_wav
from sedadapt.data.domain import Recording
from sedadapt.data.spans import read_spans, whole_spans
from sedadapt.data.splitting import events_between
from sedadapt.errors import InputError
from sedadapt.events import Event, Labels
from sedadapt.formats.guesses import write_guesses
from sedadapt.formats.names import files_for
from sedadapt.progress import Progress
from sedadapt.reviewing.answers import Question
from sedadapt.reviewing.handouts import Clip
from sedadapt.reviewing.hearing import Hearing
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.loop import updates
from sedadapt.scanning.workers import Source


def write_clips(
    folder: Path,
    engine: Engine,
    sources: Mapping[str, Source],
    *,
    count: int,
    clip_seconds: float,
    answered: Sequence[Question],
    progress: Progress,
) -> list[Clip]:
    """Write the ``count`` clips in which the detector hears most, and return them, most useful first.

    What was ``answered`` counts for nothing, and a clip in which every class was is left out.
    """
    spec, timing = engine.spec, engine.spec.timing
    frames = timing.frames_in(clip_seconds)
    places, activity, found = [], [], Labels()
    recordings: dict[str, Recording] = {}
    for done, (name, source) in enumerate(sources.items(), 1):
        hearing = Hearing(name, source, timing.sample_rate)
        results = list(updates(engine, hearing.blocks()))
        progress("Scanning the target", done, len(sources))
        if recordings.setdefault(digest := hearing.audio_digest, hearing.recording) is not hearing.recording:
            continue  # A copy.
        found[name] = [event for result in results for event in result.events]
        scores = np.concatenate([result.scores for result in results])
        stretches = (each for each in answered if each.audio_digest == digest and each.label in spec.classes)
        known = timing.roll(
            (Event(q.onset_seconds, q.offset_seconds, q.label) for q in stretches), spec.classes, len(scores)
        )
        for index, row in enumerate(clip_activity(np.where(known, 0, scores), np.array(spec.thresholds), frames)):
            start, end = timing.seconds(index * frames), min(timing.seconds((index + 1) * frames), hearing.seconds)
            if start < end and not known[index * frames : (index + 1) * frames].all():
                places.append((name, start, end, digest))
                activity.append(row)
    if not places:
        raise InputError("all of this audio is labelled already; name other recordings")
    clips = [_named(rank, *places[index]) for rank, index in enumerate(most_useful(np.array(activity), count), 1)]
    for digest, recording in recordings.items():
        _write_audio([clip for clip in clips if clip.audio_digest == digest], recording, folder)
    guesses = {c.file: sorted(events_between(found[c.recording], c.start_seconds, c.end_seconds)) for c in clips}
    write_guesses(folder, guesses)
    return clips


def clip_activity(scores: np.ndarray, thresholds: np.ndarray, clip_frames: int) -> np.ndarray:
    """For each clip of ``clip_frames``, the frames that each class seems to fill: ``[clips, classes]``.

    A frame at the threshold counts as half. A long detection is a real event or a stubborn false alarm, and either
    teaches more than a score that only touches the threshold.
    """
    chances = expit(logit(np.clip(scores, 1e-6, 1 - 1e-6)) - logit(thresholds))
    return np.add.reduceat(chances, np.arange(0, len(scores), clip_frames), 0) if len(scores) else chances


def most_useful(activity: np.ndarray, count: int) -> list[int]:
    """Rows of ``[clips, classes]``, best first. A class counts for less the more of it is already chosen."""
    chosen: list[int] = []
    held = np.zeros(activity.shape[1])
    for _ in range(min(count, len(activity))):
        gains = np.sqrt(held + activity).sum(1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        held += activity[chosen[-1]]
    return chosen


def _named(rank: int, recording: str, start_seconds: float, end_seconds: float, audio_digest: str) -> Clip:
    stem = files_for([recording], "")[recording].name[:100]
    return Clip(f"{rank:03d}_{stem}_{start_seconds:.0f}s.wav", recording, start_seconds, end_seconds, audio_digest)


def _write_audio(clips: list[Clip], recording: Recording, folder: Path) -> None:
    clips, rate = sorted(clips, key=lambda clip: clip.start_seconds), recording.sample_rate
    spans = [(round(clip.start_seconds * rate), round(clip.end_seconds * rate)) for clip in clips]
    for index, samples in whole_spans(read_spans(recording, rate, spans)):
        write_wav(folder / clips[index].file, samples, rate)
