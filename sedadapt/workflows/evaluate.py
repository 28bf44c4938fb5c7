"""Score detections against a reference."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sedadapt import metrics
from sedadapt.audio import find_audio, probe
from sedadapt.data.domain import LabelledDomain
from sedadapt.data.folders import audio_for, labelled_folder, require_within
from sedadapt.errors import InputError
from sedadapt.events import Event, Labels
from sedadapt.formats import FrameScores, read_labels, read_scores
from sedadapt.formats.names import Recordings, listing, recording_of
from sedadapt.formats.reading import find_label_files, read_label_folder
from sedadapt.formats.tidy import merge_overlaps, one_spelling
from sedadapt.metrics.scores import classes_of
from sedadapt.outputs import new_file, require_new
from sedadapt.progress import Progress, no_progress
from sedadapt.report.pictures import require_picture
from sedadapt.workflows.inputs import is_tfds, labelled

log = logging.getLogger(__name__)

_FINE_SEGMENT_SECONDS = 0.1
_INTERSECTION_TOLERANCE = 0.5


@dataclass(frozen=True)
class Evaluation:
    """Every score of one set of detections.

    Attributes:
        segment: On segments of the length asked for.
        fine_segment: On 100 ms segments.
        event: On whole events, by their onsets and offsets.
        intersection: On whole events, by their overlap.
        found: For each class, how many of its events a detection overlaps.
        false_alarms: None unless every recording's length is known.
        psds: For DCASE's scenarios 1 and 2; None without frame scores.
        psds_floor: What scores that never change would get.
        best_thresholds: With frame scores, each class's threshold for the best segment F1 on this reference.
        recordings: How many the reference has.
        duration_seconds: Their length in all, if it is known.
        unlisted: The reference's recordings that the detections do not mention, scored as having none.
        settings: What the scores depend on, with sedadapt's version.
    """

    segment: metrics.Scores
    fine_segment: metrics.Scores
    event: metrics.Scores
    intersection: metrics.Scores
    found: dict[str, metrics.EventCounts]
    false_alarms: metrics.FalseAlarms | None
    psds: tuple[float, ...] | None
    psds_floor: tuple[float, ...] | None
    best_thresholds: dict[str, metrics.OperatingPoint]
    recordings: int
    duration_seconds: float | None
    unlisted: tuple[str, ...]
    settings: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        """JSON values, with each metric's micro average at its top: ``["segment"]["f1"]``."""
        return asdict(self) | {
            name: scores.as_dict() for name, scores in vars(self).items() if isinstance(scores, metrics.Scores)
        }


def evaluate(
    reference: str | Path,
    detections: str | Path,
    *,
    scores: str | Path | None = None,
    plot: str | Path | None = None,
    audio: str | Path | None = None,
    segment_seconds: float = 1.0,
    collar_seconds: float = 0.2,
    offset_fraction: float | None = 0.2,
    progress: Progress = no_progress,
) -> Evaluation:
    """Score detections by segment, by event and by intersection.

    Args:
        reference: A label file in any format, a folder of label files with or without its audio, or ``tfds:`` data.
        detections: A label file in any format, or a folder of them.
        scores: The folder that ``detect --scores`` wrote, for PSDS and the best thresholds.
        plot: With ``scores``, a picture to make, of each class's precision against its recall.
        audio: The folder of the recordings, for their lengths, if they are not beside the reference.
        segment_seconds: The length of a segment.
        collar_seconds: How far an event's onset may be off.
        offset_fraction: Its offset may be off by the larger of the collar and this share of the reference's length.
            None compares onsets only.
        progress: Told of each file of scores.
    """
    if plot:
        if not scores:
            raise InputError("--plot needs --scores, the folder that detect --scores writes")
        require_picture(Path(plot))
        require_new(Path(plot))
    path = Path(detections)
    found = read_label_folder(path) if path.is_dir() else read_labels(path, recording="")
    truth, durations = _reference(reference, found, Path(audio) if audio else None)
    found = one_spelling(_matched(found, path, truth, reference), path, known=classes_of(truth))
    if unlisted := tuple(name for name in truth if name not in found):
        log.warning("%s does not mention %s; scored as nothing detected", path, listing(unlisted))
    if strangers := sorted(set(classes_of(found)) - set(classes_of(truth))):
        log.warning("%s has no events of %s, so every such detection is false", reference, listing(strangers))
    merge_overlaps(truth, f"{reference}, for intersection scores")

    shared: dict[str, Any] = {"durations": durations, "bootstrap": True}
    collars: dict[str, Any] = {"collar_seconds": collar_seconds, "offset_fraction": offset_fraction}
    tolerances: dict[str, Any] = dict.fromkeys(["detection_tolerance", "reference_tolerance"], _INTERSECTION_TOLERANCE)
    seconds = sum(durations.values()) if len(durations) == len(truth) else None
    sweep = metrics.SegmentSweep(truth, segment_seconds=segment_seconds, durations=durations)
    psds = floor = None
    if scores:
        frames = _swept(_scores(Path(scores), truth, progress), sweep)
        psds, floor = metrics.psds_and_floor(truth, frames, durations=durations)
    curves = sweep.curves()
    result = Evaluation(
        segment=metrics.segment_scores(truth, found, segment_seconds=segment_seconds, **shared),
        fine_segment=metrics.segment_scores(truth, found, segment_seconds=_FINE_SEGMENT_SECONDS, **shared),
        event=metrics.event_scores(truth, found, **collars, **shared),
        intersection=metrics.intersection_scores(truth, found, **tolerances, **shared),
        found=metrics.event_counts(truth, found),
        false_alarms=metrics.false_alarms(truth, found, durations) if seconds else None,
        psds=psds,
        psds_floor=floor,
        best_thresholds={label: curve.best for label, curve in curves.items() if curve.best},
        recordings=len(truth),
        duration_seconds=seconds,
        unlisted=unlisted,
        settings={
            "version": version("sedadapt"),
            "segment_seconds": segment_seconds,
            "fine_segment_seconds": _FINE_SEGMENT_SECONDS,
            **collars,
            **tolerances,
            "psds": [asdict(scenario) for scenario in metrics.DCASE_SCENARIOS] if scores else None,
        },
    )
    if plot:
        from sedadapt.report.plots import plot_precision_recall  # Matplotlib is slow to import.

        with new_file(Path(plot)) as file:
            plot_precision_recall(file, curves, result.segment.per_class, segment_seconds)
    return result


def _reference(reference: str | Path, found: Labels, audio: Path | None) -> tuple[Labels, dict[str, float]]:
    """The true events, and the length of each recording whose audio is at hand."""
    path = Path(reference)
    if is_tfds(reference):
        return _with_durations(labelled(str(reference)))
    if path.is_dir() and audio is None and find_audio(path):
        return _with_durations(labelled_folder(path, merge=False))
    labels = read_label_folder(path) if path.is_dir() else read_labels(path, recording="")
    if labels.keys() <= {""}:
        labels = _named(labels.get("", []), path, found)
    durations = {name: probe(file).duration_seconds for name, file in audio_for(labels, path, audio).items()}
    for name, seconds in durations.items():
        require_within(labels[name], name, seconds, path)
    return labels, durations


def _with_durations(domain: LabelledDomain) -> tuple[Labels, dict[str, float]]:
    return domain.labels, {recording.name: recording.duration_seconds for recording in domain.recordings}


def _named(events: list[Event], path: Path, found: Labels) -> Labels:
    """A reference that names no recording is of the audio that it is named after, or else of the detections'."""
    own = recording_of(path.name)
    if found.keys() <= {""} or audio_for([own], path) or (events and len(found) > 1):
        return {own: events}
    return {name: list(events) for name in found}


def _matched(found: Labels, path: Path, truth: Labels, reference: object) -> Labels:
    """The detections under the reference's names."""
    if "" in found:
        own, events = recording_of(path.name), found[""]
        if len(truth) == 1 or not events:
            return {name: list(events) for name in truth}
        found = {own: events}
    return Recordings(truth).rename(found, source=path, among=f"recording in {reference}")


def _scores(folder: Path, truth: Labels, progress: Progress) -> Iterator[tuple[str, FrameScores]]:
    if not folder.is_dir():
        raise InputError(f"{folder}: expected a folder of frame scores, as detect --scores writes")
    tables = (file for file in find_label_files(folder) if file.suffix == ".tsv")
    files = {file.relative_to(folder).as_posix().removesuffix(".tsv"): file for file in tables}
    matched = Recordings(files).rename({name: [name] for name in truth}, source=folder, among="file of frame scores")
    for done, (file, names) in enumerate(matched.items(), 1):
        yield from ((name, read_scores(files[file])) for name in names)
        progress("Scoring every threshold", done, len(matched))


def _swept(scores: Iterable[tuple[str, FrameScores]], sweep: metrics.SegmentSweep) -> Iterator[tuple[str, FrameScores]]:
    """Show each recording's scores to ``sweep`` as they pass, so that they are read once."""
    for name, frames in scores:
        sweep.add(name, frames)
        yield name, frames
