"""Score detections against a reference."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sedadapt import metrics
from sedadapt.data.reference import matched
from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.formats import FrameScores, read_scores
from sedadapt.formats.names import Recordings, listing
from sedadapt.formats.reading import find_label_files
from sedadapt.formats.tidy import merge_overlaps
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.metrics.clip import clip_scores
from sedadapt.metrics.scores import classes_of
from sedadapt.metrics.unknown import Known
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
        clip: On whole recordings; None unless the reference has tags as well.
        found: For each class, how many of its events a detection overlaps.
        false_alarms: None unless every recording's length is known.
        psds: For DCASE's scenarios 1 and 2; None without frame scores.
        psds_floor: What scores that never change would get.
        best_thresholds: With frame scores, each class's threshold for the best segment F1 on this reference.
        recordings: How many the reference has.
        duration_seconds: Their length in all, if it is known.
        known_seconds: How much of that the reference speaks of. The rest is not scored.
        unlisted: The reference's recordings that the detections do not mention, scored as having none.
        settings: What the scores depend on, with sedadapt's version.
    """

    segment: metrics.Scores
    fine_segment: metrics.Scores
    event: metrics.Scores
    intersection: metrics.Scores
    clip: metrics.Scores | None
    found: dict[str, metrics.EventCounts]
    false_alarms: metrics.FalseAlarms | None
    psds: tuple[float, ...] | None
    psds_floor: tuple[float, ...] | None
    best_thresholds: dict[str, metrics.OperatingPoint]
    recordings: int
    duration_seconds: float | None
    known_seconds: float | None
    unlisted: tuple[str, ...]
    settings: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        """JSON values, with each metric's micro average at its top: ``["segment"]["f1"]``."""
        return asdict(self) | {
            name: scores.as_dict() for name, scores in vars(self).items() if isinstance(scores, metrics.Scores)
        }


@dataclass(frozen=True)
class ClipEvaluation:
    """The scores against a reference of clip tags, which has no times. Its fields are as in :class:`Evaluation`."""

    clip: metrics.Scores
    recordings: int
    unlisted: tuple[str, ...]
    settings: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"clip": self.clip.as_dict()}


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
    recording: str | None = None,
    label_options: LabelOptions = USUAL,
    progress: Progress = no_progress,
) -> Evaluation | ClipEvaluation:
    """Score detections by segment, by event and by intersection, or by clip if the reference has only tags.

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
        recording: The recording of a file that names none, if it is not named after it.
        label_options: How to read both sides, and what the reference covers.
        progress: Told of each file of scores.
    """
    if plot:
        if not scores:
            raise InputError("--plot needs --scores, the folder that detect --scores writes")
        require_picture(Path(plot))
        require_new(Path(plot))
    path, true = Path(detections), labelled(str(reference)) if is_tfds(reference) else Path(reference)
    sides = matched(true, path, label_options, audio=Path(audio) if audio else None, recording=recording)
    truth, found, durations = sides.truth, sides.found, sides.durations
    if unlisted := tuple(name for name in truth if name not in found):
        log.warning("%s does not mention %s; scored as nothing detected", path, listing(unlisted))
    clip = clip_scores(truth, sides.marks, found) if sides.has_tags else None
    if clip and sides.only_tags:
        if scores:
            raise InputError(f"{reference}: has clip tags and no times, which --scores needs")
        return ClipEvaluation(clip, len(truth), unlisted, {"version": version("sedadapt")})
    known = Known(truth, sides.marks)
    found = known.judged(found)
    if strangers := sorted(set(classes_of(found)) - set(classes_of(truth))):
        log.warning("%s has no events of %s, so every such detection is false", reference, listing(strangers))
    if label_options.checked == "events":
        log.warning("only the marked events are known, so recall holds, but not precision, F1 or false alarms")
    merge_overlaps(truth, f"{reference}, for intersection scores")

    shared: dict[str, Any] = {"durations": durations, "bootstrap": True}
    collars: dict[str, Any] = {"collar_seconds": collar_seconds, "offset_fraction": offset_fraction}
    tolerances: dict[str, Any] = dict.fromkeys(["detection_tolerance", "reference_tolerance"], _INTERSECTION_TOLERANCE)
    seconds = sum(durations.values()) if len(durations) == len(truth) else None
    sweep = metrics.SegmentSweep(truth, segment_seconds=segment_seconds, durations=durations)
    psds = floor = None
    if scores:
        frames = _swept(known.masked(_scores(Path(scores), truth, progress)), sweep)
        psds, floor = metrics.psds_and_floor(truth, frames, durations=known.durations(durations))
    alarms = known.per_known_hour(metrics.false_alarms(truth, found, durations), durations) if seconds else None
    curves = sweep.curves()
    result = Evaluation(
        segment=known.segment_scores(found, segment_seconds=segment_seconds, durations=durations),
        fine_segment=known.segment_scores(found, segment_seconds=_FINE_SEGMENT_SECONDS, durations=durations),
        event=metrics.event_scores(truth, found, **collars, **shared),
        intersection=metrics.intersection_scores(truth, found, **tolerances, **shared),
        clip=clip,
        found=metrics.event_counts(truth, found),
        false_alarms=alarms,
        psds=psds,
        psds_floor=floor,
        best_thresholds={label: curve.best for label, curve in curves.items() if curve.best},
        recordings=len(truth),
        duration_seconds=seconds,
        known_seconds=seconds and sum(known.durations(durations).values()),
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
