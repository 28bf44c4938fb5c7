"""``review``: the target clips most worth labelling, with the detector's guesses to correct."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np

from sedadapt.audio import write_wav
from sedadapt.data.domain import Recording
from sedadapt.data.memory import read_spans
from sedadapt.data.splitting import events_between
from sedadapt.errors import InputError
from sedadapt.events import Event, Labels
from sedadapt.formats import write_labels
from sedadapt.formats.names import files_for
from sedadapt.outputs import new_folder, require_new
from sedadapt.progress import Progress, no_progress
from sedadapt.reviewing.choosing import clip_activity, most_useful
from sedadapt.runtime.loop import updates
from sedadapt.workflows.inputs import Data, Model, engine_of, unlabelled


@dataclass(frozen=True)
class Clip:
    """A written clip: its file's name, and where in which recording it comes from."""

    file: str
    recording: str
    start_seconds: float
    end_seconds: float


def review(
    model: Model,
    target: Data,
    *,
    out: str | Path,
    minutes: float = 2.0,
    clip_seconds: float = 4.0,
    progress: Progress = no_progress,
) -> list[Clip]:
    """Write the clips in which the detector hears most, each with its detections as Audacity labels.

    Once those are corrected, ``out`` is ready for :func:`adapt`'s ``target_labels``.

    Args:
        model: A ``.tflite``, a model folder or a detector; best, one that is already adapted.
        target: The audio to choose from. All of it is scanned.
        out: The folder to make.
        minutes: How much audio to write.
        clip_seconds: The length of a clip.
        progress: Told of each recording.

    Returns:
        The clips, most useful first.
    """
    if not 0 < minutes <= 600 or not 0.1 <= clip_seconds <= 600:
        raise InputError(f"expected up to 600 minutes in clips of 0.1 to 600 s, got {minutes:g} and {clip_seconds:g}")
    require_new(Path(out))
    recordings, engine = unlabelled(target).recordings, engine_of(model)
    timing, thresholds = engine.spec.timing, np.array(engine.spec.thresholds)
    frames = timing.frames_in(clip_seconds)
    with new_folder(Path(out)) as folder:
        places, activity, found = [], [], Labels()
        for done, recording in enumerate(recordings, 1):
            results = list(updates(engine, recording.blocks(timing.sample_rate)))
            found[recording.name] = [event for result in results for event in result.events]
            activity.append(clip_activity(np.concatenate([result.scores for result in results]), thresholds, frames))
            edges = [min(timing.seconds(n * frames), recording.duration_seconds) for n in range(len(activity[-1]) + 1)]
            places += [(recording.name, start, end) for start, end in pairwise(edges)]
            progress("Scanning the target", done, len(recordings))
        chosen = most_useful(np.concatenate(activity), max(1, round(60 * minutes / clip_seconds)))
        clips = [_named(rank, *places[index]) for rank, index in enumerate(chosen, 1)]
        for recording in recordings:
            _write(
                [clip for clip in clips if clip.recording == recording.name], recording, found[recording.name], folder
            )
    return clips


def _named(rank: int, recording: str, start_seconds: float, end_seconds: float) -> Clip:
    stem = files_for([recording], "")[recording].name[:100]
    return Clip(f"{rank:03d}_{stem}_{start_seconds:.0f}s.wav", recording, start_seconds, end_seconds)


def _write(clips: list[Clip], recording: Recording, events: list[Event], folder: Path) -> None:
    clips, rate = sorted(clips, key=lambda clip: clip.start_seconds), recording.sample_rate
    spans = [(round(clip.start_seconds * rate), round(clip.end_seconds * rate)) for clip in clips]
    for index, blocks in groupby(read_spans(recording, rate, spans), itemgetter(0)):
        path, start, end = folder / clips[index].file, clips[index].start_seconds, clips[index].end_seconds
        write_wav(path, np.concatenate([block for _, block in blocks]), rate)
        write_labels(
            path.with_suffix(".txt"), {path.name: sorted(events_between(events, start, end))}, format="audacity"
        )
