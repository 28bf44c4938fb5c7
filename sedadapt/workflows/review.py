"""``review``: a person checks a detector's detections, in the browser or in Audacity."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sedadapt.audio import chosen_channel, using_channel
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
from sedadapt.workflows.run_folder import RECORD_FILE, RunRecord, run_of


def review(
    model: Model,
    target: Audio | None = None,
    *,
    out: str | Path | None = None,
    minutes: float = 2.0,
    clip_seconds: float = 4.0,
    port: int = 0,
    show: Callable[[str], object] = print,
    progress: Progress = no_progress,
) -> Round | list[Clip]:
    """Serve a page that asks about detections until it is finished or, with ``out``, write clips for Audacity.

    Args:
        model: A folder that :func:`run` wrote, which keeps the answers; or a ``.tflite`` or model folder.
        target: Recordings or saved clips; by default, the run's own target. All of it is scanned.
        out: The folder to make, of clips with the detector's guesses. It can be :func:`adapt`'s ``target_labels``.
        minutes: How much audio ``out`` gets.
        clip_seconds: The length of a clip there.
        port: The page's, on 127.0.0.1; 0 for any that is free.
        show: Told the page's address.
        progress: Told of each recording.

    Returns:
        The finished round; or with ``out``, the clips, most useful first.
    """
    if out is not None:
        return _for_audacity(model, target, Path(out), minutes, clip_seconds, progress)
    from sedadapt.reviewing.page.server import serve  # Only the page needs Matplotlib, which is slow to import.

    with review_round(model, target, progress=progress) as round:
        serve(round, port=port, show=show)
    return round


def run_keeping(model: Model) -> Path | None:
    """The folder that :func:`run` wrote, if this detector is in one."""
    return run_of(model) if isinstance(model, str | Path) and (run_of(model) / RECORD_FILE).is_file() else None


def _for_audacity(
    model: Model, target: Audio | None, out: Path, minutes: float, clip_seconds: float, progress: Progress
) -> list[Clip]:
    if not 0 < minutes <= 600 or not 0.1 <= clip_seconds <= 600:
        raise InputError(f"expected up to 600 minutes in clips of 0.1 to 600 s, got {minutes:g} and {clip_seconds:g}")
    require_new(out)
    run = run_keeping(model)
    sources, engine = _sources(model, target), engine_of(model)
    answers = load_answers(run) + [a for each in collect(run) for a in each.answers(engine.spec.classes)] if run else []
    with new_folder(out) as folder, using_channel(_channel(model, target)):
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
            hand_out(run, out, clips)
    return clips


@contextmanager
def review_round(
    run: Model,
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
    folder = run_of(run)
    sources, engine = _sources(run, target), engine_of(run)
    (folder / FOLDER).mkdir(exist_ok=True)
    try:
        lock = FileLock(folder / FOLDER / ".lock").acquire(blocking=False)
    except Timeout:
        raise OutputError(f"{folder}: another review is open here; use its page, or stop it") from None
    with lock, using_channel(_channel(run, target)):
        yield Round(folder, engine, sources, picks=picks, seed=seed, progress=progress)


def _channel(model: Model, target: Audio | None) -> int | None:
    """A run's own target is heard as the run heard it."""
    return chosen_channel() or (RunRecord.read(run_of(model)).channel if target is None else None)


def _sources(model: Model, target: Audio | None) -> dict[str, Source]:
    """Names are made valid text, as they are stored and shown."""
    if target is None and not (target := RunRecord.read(run := run_of(model)).target):
        raise InputError(f"{run}: does not say where its target is; name the audio to review")
    sources = named_sources(target)
    return {os.fsencode(name).decode(errors="backslashreplace"): source for name, source in sources.items()}
