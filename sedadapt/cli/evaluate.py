"""``sedadapt evaluate``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import sedadapt
from sedadapt.cli.terminal import printable, progress_bars

if TYPE_CHECKING:
    from sedadapt.metrics import Score, Scores
    from sedadapt.workflows.evaluate import Evaluation


def evaluate(
    reference: Annotated[
        str, typer.Argument(help="The true labels: a label file, a folder, or tfds:NAME/CONFIG:SPLIT.")
    ],
    detections: Annotated[Path, typer.Argument(help="The detected events: a label file, or a folder of them.")],
    scores: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder from detect --scores, for PSDS.")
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
) -> None:
    """Score detections against the true labels.

    Prints F1 and error rates by segment, by event and by intersection, overall and for each class.
    """
    with progress_bars() as progress:
        result = sedadapt.evaluate(
            reference,
            detections,
            scores=scores,
            audio=audio,
            segment_seconds=segment,
            collar_seconds=collar,
            offset_fraction=None if onset_only else offset_fraction,
            progress=progress,
        )
    print(json.dumps(result.as_dict(), indent=2) if as_json else _summary(result))


def _summary(result: "Evaluation") -> str:
    settings, alarms = result.settings, result.false_alarms
    metrics = {
        f"{settings['segment_seconds']:g} s segments": result.segment,
        f"{settings['fine_segment_seconds']:g} s segments": result.fine_segment,
        "events": result.event,
        "intersection": result.intersection,
    }
    overall = [["All classes", "F1 (always on)", "95% interval", "class mean", "error rate", "subst.", "del.", "ins."]]
    overall += [[name, *_overall(scores)] for name, scores in metrics.items()]
    classes = [["F1 (always on)", *metrics, f"error rate, {settings['segment_seconds']:g} s", "false alarms/h"]]
    for label, score in result.segment.per_class.items():
        cells = [_f1(scores.per_class[label]) for scores in metrics.values()]
        rates = _figure(score.error_rate), _figure(alarms.per_class[label] if alarms else None, 1)
        classes.append([printable(label), *cells, *rates])
    notes = [f"PSDS, scenario {number}: {value:.3f}" for number, value in enumerate(result.psds or (), 1)]
    if alarms:
        notes.append(f"False alarms per hour: {alarms.per_hour:.1f}")
        notes.append(f"Recordings: {result.recordings}, lasting {(result.duration_seconds or 0) / 60:.1f} min.")
    else:
        notes.append(f"Recordings: {result.recordings}. Give their folder with --audio for false alarms per hour;")
        notes.append("without its audio, a recording ends with its last event, which raises the always-on figures.")
    collar, fraction = f"{settings['collar_seconds']:g} s", settings["offset_fraction"]
    offset = "" if fraction is None else f", offset within max({collar}, {fraction * 100:g}% of the reference's length)"
    notes.append(f"Events: onset within {collar}{offset}.")
    notes.append(f"Intersection: DTC {settings['detection_tolerance']}, GTC {settings['reference_tolerance']}.")
    notes.append("The class mean is over every class with a reference or a detection.")
    return "\n\n".join([_aligned(overall), _aligned(classes), "\n".join(notes)])


def _overall(scores: "Scores") -> list[str]:
    micro, interval = scores.micro, scores.f1_interval
    return [
        _f1(micro),
        " to ".join(map(_figure, interval)) if interval else "-",
        f"{scores.class_mean_f1:.3f} ({scores.class_mean_always_on_f1:.3f})",
        _figure(micro.error_rate),
        *map(str, (micro.substitutions, micro.deletions, micro.insertions)),
    ]


def _f1(score: "Score") -> str:
    return f"{score.f1:.3f} ({score.always_on_f1:.3f})"


def _figure(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
