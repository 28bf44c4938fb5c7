"""The plots of spectra, training, events and precision against recall."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.ticker import MaxNLocator

from sedadapt.diagnosis.findings import Diagnosis, hz_text
from sedadapt.diagnosis.profile import CENTRES_HZ, SILENCE_DB
from sedadapt.events import Event, runs
from sedadapt.metrics import PrecisionRecall, Score
from sedadapt.report.figures import COLOURS, new_figure, shortened
from sedadapt.report.spectrogram import COLOUR_MAP, Spectrogram

PLOT_COLUMNS = 1600
MOST_LANES = 30
MOST_PANELS = 36


def spectra(diagnosis: Diagnosis) -> bytes:
    """An SVG of each domain's range from its background to its loud sounds."""
    profiles = {"Source": diagnosis.source, "Target": diagnosis.target}
    top = max(profile.loud_db.max() for profile in profiles.values())
    with new_figure(file := BytesIO(), 4.8, 3.7) as figure:
        axes = figure.subplots()
        for (name, profile), colour in zip(profiles.items(), COLOURS, strict=False):
            last = np.flatnonzero(profile.loud_db > SILENCE_DB).max(initial=1)  # This band is cut short.
            hz, loud, floor = CENTRES_HZ[:last], profile.loud_db[:last], profile.floor_db[:last]
            axes.fill_between(hz, floor, loud, color=colour, alpha=0.1, linewidth=0)
            axes.plot(hz, loud, color=colour, linewidth=2, label=f"{name}, loud sounds")
            axes.plot(hz, floor, ":", color=colour, label=f"{name}, background")
        axes.set(xscale="log", xmargin=0, ylim=(max(axes.get_ylim()[0], top - 100), top + 5))
        axes.set_ylabel("dBFS in a sixth of an octave")
        ticks = [hz for hz in (100, 300, 1e3, 3e3, 1e4, 3e4, 1e5) if hz < axes.get_xlim()[1]]
        axes.set_xticks(ticks, map(hz_text, ticks))
        axes.minorticks_off()
        axes.grid()
        figure.legend(loc="outside lower center", ncols=2)
    return file.getvalue()


def curve(rounds: Sequence[dict[str, float]]) -> bytes:
    """An SVG of a training curve, with a line for each figure that its rounds logged."""
    with new_figure(file := BytesIO(), 3.4, 2.6) as figure:
        axes = figure.subplots()
        for key, colour in zip((key for key in rounds[0] if key != "step"), cycle(COLOURS)):
            label = "source validation F1" if key == "validation_f1" else key.replace("_", " ")
            steps, values = ([each[name] for each in rounds] for name in ("step", key))
            axes.plot(steps, values, ".-", color=colour, label=shortened(label))
        axes.update_datalim([(0, 0)])
        axes.autoscale()
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set_xlabel("Step")
        axes.grid()
        axes.set_ylim(top=1.4 * axes.get_ylim()[1])  # Room for the legend.
        axes.legend(fontsize=9, loc="upper right", labelspacing=0.2)
    return file.getvalue()


def plot_events(file: Path, name: str, picture: Spectrogram, seconds: float, events: Sequence[Event]) -> None:
    """Draw a recording above a lane for each class found in it. An event is at least one column wide."""
    counts = Counter(event.label for event in events)
    lanes = {label: np.zeros(PLOT_COLUMNS, bool) for label, _ in sorted(counts.most_common(MOST_LANES))}
    for event in events:
        if event.label in lanes:
            first = min(int(event.onset_seconds / seconds * PLOT_COLUMNS), PLOT_COLUMNS - 1)
            lanes[event.label][first : max(first + 1, round(event.offset_seconds / seconds * PLOT_COLUMNS))] = True
    unit, size = ("Hours", 3600) if seconds > 7200 else ("Minutes", 60) if seconds > 300 else ("Seconds", 1)
    end, rows = seconds / size, max(1, len(lanes))
    with new_figure(file, 12, 3.7 + 0.3 * rows) as figure:
        above, below = figure.subplots(2, sharex=True, height_ratios=(3, 0.3 * rows))
        above.imshow(picture.shades, COLOUR_MAP, vmin=0, vmax=1, aspect="auto", extent=(0, end, 0, 1))
        above.set_yticks([height for _, height in picture.ticks()], [hz_text(hz) for hz, _ in picture.ticks()])
        above.set_title(shortened(name, 90), loc="left")
        hidden = f", {len(counts) - len(lanes)} rarer classes not drawn" * (len(counts) > len(lanes))
        above.set_title(f"events: {len(events):,}{hidden}", loc="right", fontsize=10)
        for row, active in enumerate(lanes.values()):
            bars = [(start, stop - start) for start, stop in runs(active) * end / PLOT_COLUMNS]
            below.broken_barh(bars, (row - 0.35, 0.7), color=COLOURS[row % len(COLOURS)], linewidth=0.3)
        below.set_yticks(range(len(lanes)), [f"{shortened(label)} ({counts[label]:,})" for label in lanes])
        below.set(xlim=(0, end), ylim=(rows - 0.5, -0.5), xlabel=unit)


def plot_precision_recall(
    file: Path, curves: Mapping[str, PrecisionRecall], now: Mapping[str, Score], segment_seconds: float
) -> None:
    """A panel for each class, with its curve, its best threshold, and where the detections are ``now``."""
    labels = sorted(sorted(curves, key=lambda label: -now[label].references)[:MOST_PANELS])
    columns = len(labels) if len(labels) <= 4 else math.ceil(math.sqrt(len(labels)))
    rows = math.ceil(len(labels) / columns)
    with new_figure(file, max(4.5, 0.5 + 3 * columns), 0.7 + 3 * rows) as figure:
        for number, label in enumerate(labels, 1):
            axes, curve = figure.add_subplot(rows, columns, number), curves[label]
            axes.plot(curve.recall, curve.precision, color=COLOURS[0], drawstyle="steps-pre")
            axes.plot(now[label].recall, now[label].precision, "o", color=COLOURS[1], label="these detections")
            if best := curve.best:
                axes.plot(best.recall, best.precision, "k+", markersize=11, label=f"best F1, at {best.threshold}")
            axes.set(title=shortened(label), xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel="Recall")
            axes.set_ylabel("Precision" if (number - 1) % columns == 0 else "")
            axes.grid()
            axes.legend(fontsize=9, loc="lower left")
        hidden = f"; {len(curves) - len(labels)} rarer classes not drawn" * (len(curves) > len(labels))
        figure.suptitle(f"Every threshold, on {segment_seconds:g} s segments{hidden}")
