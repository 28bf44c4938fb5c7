"""Events in recordings."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from importlib import import_module
from itertools import permutations
from pathlib import Path

import numpy as np

from sedadapt.audio import chosen_channel
from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.errors import InputError, OutputError
from sedadapt.events import Labels
from sedadapt.formats import AudioFile, FrameScores, format_of, require_format, score_files, write_labels
from sedadapt.formats.names import listing
from sedadapt.outputs import STANDARD_OUTPUT, file_or_standard_output, new_file, new_folder, require_new, work_folder
from sedadapt.progress import Progress, no_progress
from sedadapt.report.pictures import draw, new_pictures, require_picture
from sedadapt.runtime.loop import stream_scores
from sedadapt.scanning.clips import save_clips
from sedadapt.scanning.counts import count_hours, sites_of, write_counts
from sedadapt.scanning.dates import Clocks, time_in_name
from sedadapt.scanning.resuming import FinishedScans, clear_if_published, note_publishing
from sedadapt.scanning.workers import Outcome, Task, opened, run_tasks, stated_start
from sedadapt.workflows.inputs import Audio, Data, Model, Source, engine_of, named_sources

log = logging.getLogger(__name__)

_TELLING_SUFFIXES = (".txt", ".csv", ".jsonl")  # A name that ends in one promises something other than a TSV.


@dataclass(frozen=True)
class Detections:
    """What a detector found.

    Attributes:
        labels: Events by recording name. An event's confidence is its highest frame score.
        classes: What the detector listens for.
        durations_seconds: The length of each recording.
        starts: When each recording began, for those whose name or header says.
    """

    labels: Labels
    classes: tuple[str, ...]
    durations_seconds: dict[str, float]
    starts: dict[str, datetime] = field(default_factory=dict)


class UnreadableAudioError(InputError):
    """Some recordings could not be read. The others' results are written, and are in ``detections``."""

    def __init__(self, failures: dict[str, str], detections: Detections) -> None:
        total = len(failures) + len(detections.labels)
        super().__init__(
            f"{len(failures)} of {total} recordings could not be read and are left out: {listing(failures)}"
        )
        self.failures, self.detections = failures, detections


def detect(
    model: Model,
    audio: Audio,
    *,
    out: str | Path | None = None,
    format: str | None = None,
    scores: str | Path | None = None,
    plot: str | Path | None = None,
    counts: str | Path | None = None,
    activity: str | Path | None = None,
    clips: str | Path | None = None,
    timezone: str | tzinfo | None = None,
    recorder_timezone: str | tzinfo | None = None,
    thresholds: Mapping[str, float] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Detections:
    """Find events in audio of any length.

    Args:
        model: A ``.tflite``, a model folder or a detector.
        audio: Files, folders, ``tfds:NAME/CONFIG:SPLIT`` or domains: one, or several.
        out: A label file to write, or ``-`` to print it. With a file, the same call resumes after an interruption.
        format: ``tsv``, ``csv``, ``audacity``, ``raven`` or ``jsonl``; by default, from the ending of ``out``, or else
            ``tsv``. CSV, Raven and JSON Lines carry events' dates and times.
        scores: A folder to make, with each recording's frame scores.
        plot: A folder to make, with a picture of each recording and its events; for one recording, also a ``.png``,
            ``.jpg``, ``.svg`` or ``.pdf`` file.
        counts: A CSV file to make, with the events of each site folder, hour and class, and the minutes recorded.
        activity: A picture to make, of those by date and time of day.
        clips: A folder to make, with each event's audio in a folder for its class.
        timezone: The zone to give times in, such as ``Europe/Oslo`` or ``+01:00``; by default, each file's own.
        recorder_timezone: What the recorder's clock was set to, for files that do not say; by default, ``timezone``.
        thresholds: From 0 to 1, by class, in place of the detector's own. Lower finds more.
        workers: How many processes to scan in; by default, one for each core.
        scheduler: The address of a Dask scheduler whose workers see the same paths.
        progress: Told of hundredths of a recording.

    Raises:
        UnreadableAudioError: After everything else is written, if only some recordings can be read.
    """
    paths = [None if path is None else Path(path) for path in (out, scores, plot, counts, activity, clips)]
    out, scores, plot, counts, activity, clips = paths
    piped, clocks = out == STANDARD_OUTPUT, Clocks.of(timezone, recorder_timezone)
    outputs = [path for path in paths[piped:] if path]
    _require_new_and_apart(outputs)
    format = format or (format_of(out) if out and out.suffix.lower() in _TELLING_SUFFIXES else "tsv")
    require_format(format)
    if workers is not None and workers < 1:
        raise InputError(f"expected at least 1 worker, got {workers}")
    given = [audio] if isinstance(audio, str | Path | Domain | LabelledDomain) else list(audio)
    if clips:
        _require_outside(clips, given)
    sources = named_sources(given)
    if activity:
        require_picture(activity)
        _require_a_date(sources)
    if plot or activity:
        import_module("sedadapt.report.figures")  # An install that cannot draw says so before a long scan.
    engine = engine_of(model, thresholds, audio=sources.values())
    with ExitStack() as stack:
        settings = [engine.digest, engine.spec.to_json(), chosen_channel(), scores and scores.absolute()]
        job = settings if out and not piped else None
        work = stack.enter_context(work_folder(out, job=job)) if out and job else None
        pictures = stack.enter_context(new_pictures(plot, sources)) if plot else None
        folder = stack.enter_context(new_folder(scores, job=job)).absolute() if scores else None
        clip_folder = stack.enter_context(new_folder(clips)) if clips else None
        counts_file, activity_file = (path and stack.enter_context(new_file(path)) for path in (counts, activity))
        files = {name: folder / file for name, file in score_files(sources).items()} if folder else {}
        tasks = [Task(name, source, files.get(name)) for name, source in sources.items()]
        finished = FinishedScans(work / "done.jsonl", tasks) if work else None
        done = finished.done if finished else {}
        if done:
            log.info("Resuming: %d of %d recordings are done", len(done), len(tasks))
        if folder:
            _keep_only(folder, {files[name] for name in done})
        failures: dict[str, str] = {}

        def advance(share: float) -> None:
            progress("Detecting", round(100 * (len(done) + len(failures) + share)), 100 * len(tasks))

        todo = [task for task in tasks if task.name not in done]
        outcomes = run_tasks(engine, todo, workers=workers, scheduler=scheduler, advance=advance)
        for outcome in stack.enter_context(closing(outcomes)):
            if outcome.error is None:
                done[outcome.name] = outcome
                if finished:
                    finished.record(outcome)
            elif len(tasks) == 1:
                raise InputError(outcome.error)
            else:
                failures[outcome.name] = outcome.error
                log.warning("%s", outcome.error)
            advance(0)
        if not done:
            raise InputError(f"none of the {len(tasks)} recordings could be read")
        if folder and not all(files[name].exists() for name in done):
            raise OutputError(f"{scores}: the workers do not share this folder, so their scores did not arrive")
        done = {name: done[name] for name in sources if name in done}
        labels = {name: outcome.events for name, outcome in done.items()}
        starts = clocks.starts({name: outcome.recorded_at for name, outcome in done.items()})
        durations = {name: outcome.duration_seconds for name, outcome in done.items()}
        result = Detections(labels, engine.spec.classes, durations, starts)
        if counts or activity:
            _write_hours(result, sources, counts_file, activity_file)
        if clip_folder:
            save_clips(clip_folder, sources, labels, progress)
        if pictures:
            draw(pictures, sources, labels, engine.spec.sample_rate, progress)
        if work:
            note_publishing(work, outputs)
        if out:
            with file_or_standard_output(out) as file:
                write_labels(file, labels, format=format, audio=_audio_files(sources, done, starts))
    if failures:
        raise UnreadableAudioError(dict(sorted(failures.items())), result)
    return result


def frame_scores(model: Model, audio: Audio) -> dict[str, FrameScores]:
    """Each recording's probabilities, frame by frame, in memory. ``model`` and ``audio`` are as in :func:`detect`."""
    sources, engine = named_sources(audio), engine_of(model)
    spec, results = engine.spec, {}
    for name, source in sources.items():
        scores = stream_scores(engine, opened(name, source, spec.sample_rate)[1])
        boundaries = np.array([spec.timing.seconds(frame) for frame in range(len(scores) + 1)])
        results[name] = FrameScores(spec.classes, boundaries, scores)
    return results


def _require_new_and_apart(outputs: list[Path]) -> None:
    if outputs:
        clear_if_published(outputs)
    for path in outputs:
        require_new(path)
    for first, second in permutations(outputs, 2):
        if first.resolve().is_relative_to(second.resolve()):
            raise InputError(f"{first} and {second}: one lies in the other; give each a file or folder of its own")


def _require_outside(clips: Path, audio: Iterable[Data]) -> None:
    for each in audio:
        if isinstance(each, str | Path) and clips.resolve().is_relative_to(Path(each).resolve()):
            raise InputError(f"{clips}: lies in {each}, where its clips would be taken for recordings; choose another")


def _require_a_date(sources: Mapping[str, Source]) -> None:
    if not any(time_in_name(name) or stated_start(source) for name, source in sources.items()):
        raise InputError(
            "--activity needs dates, and no recording has one in its header, or a name like 20240412_053000"
        )


def _write_hours(found: Detections, sources: Mapping[str, Source], counts: Path | None, activity: Path | None) -> None:
    hours = count_hours(found.labels, found.durations_seconds, found.starts, sites_of(sources))
    if counts:
        write_counts(counts, hours, found.classes)
        if not found.starts:
            log.warning("no recording's name or header gives its date, so the counts are totals for each site")
    if activity:
        from sedadapt.report.activity import plot_activity  # Matplotlib is slow to import.

        plot_activity(activity, hours, found.classes)


def _audio_files(
    sources: Mapping[str, Source], done: Mapping[str, Outcome], starts: Mapping[str, datetime]
) -> dict[str, AudioFile]:
    return {
        name: AudioFile(source, outcome.duration_seconds, outcome.sample_rate, starts.get(name))
        for name, outcome in done.items()
        if isinstance(source := sources[name], Path)
    }


def _keep_only(folder: Path, keep: set[Path]) -> None:
    for path in list(folder.rglob("*")):
        if path.is_file() and path not in keep:
            path.unlink()
