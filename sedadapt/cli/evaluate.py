"""``sedadapt evaluate``."""

import json
import math
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sedadapt
from sedadapt.cli.labels import reads_labels
from sedadapt.cli.terminal import printable, progress_bars
from sedadapt.label_options import USUAL, LabelOptions

if TYPE_CHECKING:
    from sedadapt.metrics import EventCounts, Score, Scores
    from sedadapt.workflows.evaluate import ClipEvaluation, Evaluation


@reads_labels
def evaluate(
    reference: Annotated[
        str, typer.Argument(help="The true labels: a label file, a folder, or tfds:NAME/CONFIG:SPLIT.")
    ],
    detections: Annotated[Path, typer.Argument(help="The detected events: a label file, or a folder of them.")],
    scores: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder from detect --scores, for PSDS and the best thresholds."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --scores, a .png, .svg or .pdf of precision and recall.")
    ] = None,
    audio: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The recordings' folder, if not beside the reference.")
    ] = None,
    segment: Annotated[float, typer.Option(metavar="SECONDS", help="The length of a segment.")] = 1.0,
    collar: Annotated[float, typer.Option(metavar="SECONDS", help="How far an event's onset may be off.")] = 0.2,
    offset_fraction: Annotated[
        float,
        typer.Option(metavar="SHARE", help="An offset may be off by the collar or this share of the event, if more."),
    ] = 0.2,
    onset_only: Annotated[bool, typer.Option("--onset-only", help="Match events by their onsets alone.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure and setting as JSON.")] = False,
    recording: Annotated[
        str | None, typer.Option(metavar="NAME", help="The recording of a label file that names none.")
    ] = None,
    label_options: LabelOptions = USUAL,
) -> None:
    """Score detections against the true labels.

    Prints the events found and the false alarms, and precision, recall, F1 and error rates by segment, by event and by
    intersection. Clip tags are scored by clip.
    """
    with progress_bars() as progress:
        result = sedadapt.evaluate(
            reference,
            detections,
            scores=scores,
            plot=plot,
            audio=audio,
            segment_seconds=segment,
            collar_seconds=collar,
            offset_fraction=None if onset_only else offset_fraction,
            recording=recording,
            label_options=label_options,
            progress=progress,
        )
    print(json.dumps(result.as_dict(), indent=2) if as_json else _summary(result))
    if plot and not as_json:
        print(printable(f"Wrote {plot} (precision and recall)"))


def _summary(result: "Evaluation | ClipEvaluation") -> str:
    from sedadapt.workflows.evaluate import ClipEvaluation

    if isinstance(result, ClipEvaluation):
        return f"{_clips(result.clip)}\n\nRecordings: {result.recordings}. The reference has tags and no times."
    settings = result.settings
    metrics = {
        f"{settings['segment_seconds']:g} s segments": result.segment,
        f"{settings['fine_segment_seconds']:g} s segments": result.fine_segment,
        "events": result.event,
        "intersection": result.intersection,
    }
    overall = [["All classes", "precision", "recall", "F1 (always on)", "95% interval", "class mean", "error rate"]]
    overall[0] += ["subst.", "del.", "ins."]
    overall += [[name, *_overall(scores)] for name, scores in metrics.items()]
    classes = [["F1 (always on)", *metrics, f"error rate, {settings['segment_seconds']:g} s"]]
    for label, score in result.segment.per_class.items():
        cells = [_f1(scores.per_class[label]) for scores in metrics.values()]
        classes.append([printable(label), *cells, _figure(score.error_rate)])
    parts = _aligned(_found(result)), _aligned(overall), _aligned(classes), _notes(result), _thresholds(result)
    return "\n\n".join(filter(None, [*parts, _clips(result.clip) if result.clip else ""]))


def _clips(scores: "Scores") -> str:
    rows = [["By clip", "clips found", "precision", "recall", "F1 (always on)"]]
    for label, score in (*scores.per_class.items(), ("All", scores.micro)):
        rates = _figure(score.precision), _figure(score.recall), _f1(score)
        rows.append([printable(label), f"{score.hits} of {score.references}", *rates])
    return f"{_aligned(rows)}\nClass mean: {scores.class_mean_f1:.3f} ({scores.class_mean_always_on_f1:.3f})"


def _found(result: "Evaluation") -> list[list[str]]:
    alarms, length = result.false_alarms, f"{result.settings['segment_seconds']:g} s"

    def row(name: str, counts: Sequence["EventCounts"], per_hour: float | None, score: "Score") -> list[str]:
        found, references, detections = (
            sum(getattr(each, key) for each in counts) for key in ("found", "references", "detections")
        )
        rates = _figure(per_hour, 1), _figure(score.precision), _figure(score.recall)
        return [name, f"{found} of {references}", str(detections), *rates]

    rows = [["Class", "events found", "detections", "false alarms/h", f"precision, {length}", f"recall, {length}"]]
    for label, score in result.segment.per_class.items():
        rows.append(row(printable(label), [result.found[label]], alarms.per_class[label] if alarms else None, score))
    return [*rows, row("All", list(result.found.values()), alarms.per_hour if alarms else None, result.segment.micro)]


def _notes(result: "Evaluation") -> str:
    settings, pairs = result.settings, zip(result.psds or (), result.psds_floor or (), strict=True)
    notes = [
        f"PSDS, scenario {number}: {psds:.3f} (scores that never change get {floor:.3f})"
        for number, (psds, floor) in enumerate(pairs, 1)
    ]
    if result.duration_seconds:
        notes.append(f"Recordings: {result.recordings}, lasting {result.duration_seconds / 60:.1f} min.")
        if (known := result.known_seconds or 0) < result.duration_seconds:
            notes.append(f"The reference covers {known / 60:.1f} min of that, and the rest is not scored.")
    else:
        notes.append(f"Recordings: {result.recordings}. Give their folder with --audio for false alarms per hour;")
        notes.append("without its audio, a recording ends with its last event, which raises the always-on figures.")
    if not result.segment.f1_interval:
        from sedadapt.metrics.scores import FEWEST_RECORDINGS

        notes.append(f"An interval needs at least {FEWEST_RECORDINGS} recordings with events, not all scoring alike.")
    notes.append("An event is found if a detection of its class overlaps it; a false alarm overlaps no such event.")
    collar, fraction = f"{settings['collar_seconds']:g} s", settings["offset_fraction"]
    offset = "" if fraction is None else f", offset within max({collar}, {fraction * 100:g}% of the reference's length)"
    notes.append(f"Events: onset within {collar}{offset}.")
    notes.append(f"Intersection: DTC {settings['detection_tolerance']}, GTC {settings['reference_tolerance']}.")
    notes.append("The class mean is over every class with a reference or a detection.")
    return "\n".join(notes)


def _thresholds(result: "Evaluation") -> str:
    if not (best := result.best_thresholds):
        return ""
    rows = [[f"Best F1, {result.settings['segment_seconds']:g} s", "threshold", "precision", "recall", "F1", "F1 now"]]
    for label, point in best.items():
        figures = point.precision, point.recall, point.f1, result.segment.per_class[label].f1
        rows.append([printable(label), str(point.threshold), *map(_figure, figures)])
    lines = [_aligned(rows), "These are chosen on this reference, so expect less of them on other audio."]
    if all(0 <= point.threshold <= 1 for point in best.values()):  # Another program's scores may be logits.
        options = (f"--threshold {shlex.quote(f'{label}={point.threshold}')}" for label, point in best.items())
        lines += ["For detect and listen:", f"  {printable(' '.join(options))}"]
    return "\n".join(lines)


def _overall(scores: "Scores") -> list[str]:
    micro, interval = scores.micro, scores.f1_interval
    return [
        _figure(micro.precision),
        _figure(micro.recall),
        _f1(micro),
        _interval(*interval) if interval else "-",
        f"{scores.class_mean_f1:.3f} ({scores.class_mean_always_on_f1:.3f})",
        _figure(micro.error_rate),
        *map(str, (micro.substitutions, micro.deletions, micro.insertions)),
    ]


def _interval(low: float, high: float) -> str:
    """Rounded outwards, so that it never looks narrower than it is."""
    return f"{math.floor(low * 1000) / 1000:.3f} to {math.ceil(high * 1000) / 1000:.3f}"


def _f1(score: "Score") -> str:
    return f"{score.f1:.3f} ({score.always_on_f1:.3f})"


def _figure(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
