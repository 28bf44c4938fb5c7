"""``review``: a person checks a detector's detections, in the browser or in Audacity."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sedadapt.errors import InputError, OutputError
from sedadapt.outputs import new_folder, require_new
from sedadapt.progress import Progress, no_progress
from sedadapt.reviewing.answers import FOLDER, Pick, load_answers
from sedadapt.reviewing.audacity import write_clips
from sedadapt.reviewing.choosing import PICKS
from sedadapt.reviewing.handouts import Clip, collect, hand_out
from sedadapt.reviewing.round import Round
from sedadapt.scanning.workers import Source
from sedadapt.workflows.inputs import Audio, Model, engine_of, named_sources

_TFLITE, _RECORD = "detector.tflite", "run.json"


def review(
    model: Model,
    target: Audio | None = None,
    *,
    out: str | Path,
    minutes: float = 2.0,
    clip_seconds: float = 4.0,
    progress: Progress = no_progress,
) -> list[Clip]:
    if not 0 < minutes <= 600 or not 0.1 <= clip_seconds <= 600:
        raise InputError(f"expected up to 600 minutes in clips of 0.1 to 600 s, got {minutes:g} and {clip_seconds:g}")
    require_new(Path(out))
    run = _run_of(model) if isinstance(model, str | Path) and (_run_of(model) / _RECORD).is_file() else None
    sources, engine = _sources(model, target), engine_of(model)
    answers = load_answers(run) + [a for each in collect(run) for a in each.answers(engine.spec.classes)] if run else []
    with new_folder(Path(out)) as folder:
        clips = write_clips(
            folder,
            engine,
            sources,
            count=max(1, round(60 * minutes / clip_seconds)),
            clip_seconds=clip_seconds,
            answered=[answer.question for answer in answers],
            progress=progress,
        )
        if run:
            hand_out(run, Path(out), clips)
    return clips


@contextmanager
def review_round(
    run: str | Path,
    target: Audio | None = None,
    *,
    picks: Sequence[Pick] = PICKS,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Iterator[Round]:
    """Yield the page's questions, for a program to answer. One round at a time can write to a run.

    Args:
        run: A folder that ``run`` wrote, or the detector in it.
        target: Recordings or saved clips; by default, the run's own target.
        picks: The kinds of question, which take turns. ``["random"]`` asks only about a random sample.
        seed: Of the random sample.
        progress: Told of each recording.
    """
    folder = _run_of(run)
    engine, sources = engine_of(run), _sources(run, target)
    (folder / FOLDER).mkdir(exist_ok=True)
    try:
        lock = FileLock(folder / FOLDER / ".lock").acquire(blocking=False)
    except Timeout:
        raise OutputError(f"{folder}: another review is open here; use its page, or stop it") from None
    with lock:
        yield Round(folder, engine, sources, picks=picks, seed=seed, progress=progress)


def _run_of(model: Model) -> Path:
    """The folder that keeps a detector's answers."""
    if not isinstance(model, str | Path):
        raise InputError("expected a run's folder, to find the audio and keep the answers in, got a detector")
    path = Path(model)
    return path.parent if path.is_file() or (path.name == "model" and (path.parent / _TFLITE).is_file()) else path


def _sources(model: Model, target: Audio | None) -> dict[str, Source]:
    """Names are made valid text, as they are stored and shown."""
    sources = named_sources(_target_of(_run_of(model)) if target is None else target)
    return {os.fsencode(name).decode(errors="backslashreplace"): source for name, source in sources.items()}


def _target_of(run: Path) -> Audio:
    record = run / _RECORD
    try:
        target = json.loads(record.read_bytes())["target"] if record.is_file() else None
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{record}: is damaged; name the audio to review") from None
    if not target:
        raise InputError(f"{run}: does not say where its target is; name the audio to review")
    return target
