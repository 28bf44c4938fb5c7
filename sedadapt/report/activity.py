"""``detect --activity``: when each class is heard at each site, by date and time of day."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.patches import Patch

from sedadapt.formats.names import listing
from sedadapt.report.figures import new_figure, shortened
from sedadapt.scanning.counts import Hour

log = logging.getLogger(__name__)

MOST_SITES, MOST_CLASSES = 12, 6

_LONGEST_GAP_DAYS = 30
_NO_AUDIO = "#d0d5dd"
_CELLS = {"aspect": "auto", "origin": "lower", "interpolation": "nearest"}


def plot_activity(file: Path, hours: Sequence[Hour], classes: Sequence[str]) -> None:
    """A panel for each site and class. Colour is a rate, so that duty cycles do not matter, with one scale a class."""
    dated = [(hour, hour.start) for hour in hours if hour.start]
    if not dated:  # The only files with dates could not be read. The other results are still worth having.
        with new_figure(file, 7, 1) as figure:
            figure.suptitle("No recording that could be read has a date")
        return
    by_site: Counter[str] = Counter()
    by_class = Counter(dict.fromkeys(classes, 0))
    for hour, _ in dated:
        by_site[hour.site] += hour.events.total()
        by_class.update(hour.events)
    sites, labels = _busiest(by_site, MOST_SITES, "sites"), _busiest(by_class, MOST_CLASSES, "classes")
    days = _days({start.date() for _, start in dated})
    seconds = np.zeros((len(sites), 24, len(days)))
    events = np.zeros((*seconds.shape, len(labels)))
    for hour, start in dated:
        if hour.site in sites:
            cell = sites.index(hour.site), start.hour, days[start.date()]
            seconds[cell] += hour.seconds
            events[cell] += [hour.events[label] for label in labels]
    rates = events * 3600 / np.where(seconds > 0, seconds, np.nan)[..., None]
    # A few seconds of audio can give any rate, so each hour weighs in the scale by its length.
    tops = [_top(rates[..., column][seconds > 0], seconds[seconds > 0]) for column in range(len(labels))]
    ticks = list(days)[:: -(-len(days) // 4)]
    colours = matplotlib.colormaps["YlGnBu"].with_extremes(bad=_NO_AUDIO)
    with new_figure(file, max(7, 1 + 3.8 * len(labels)), 1.8 + 1.9 * len(sites)) as figure:
        panels = figure.subplots(len(sites), len(labels), squeeze=False)
        for (row, column), axes in np.ndenumerate(panels):
            extent = -0.5, len(days) - 0.5, 0, 24
            image = axes.imshow(rates[row, ..., column], colours, vmin=0, vmax=tops[column], extent=extent, **_CELLS)
            axes.set_yticks(range(0, 25, 6), [f"{hour:02}:00" * (column == 0) for hour in range(0, 25, 6)])
            axes.set_xticks([days[day] for day in ticks], [f"{day.day} {day:%b}\n{day.year}" for day in ticks])
            axes.tick_params(labelbottom=row == len(sites) - 1)
            axes.set_ylabel(shortened(sites[row], 20) * (column == 0))
            axes.set_title(shortened(labels[column]) * (row == 0))
            if row == len(sites) - 1:
                scale = axes.inset_axes((0, -0.42, 1, 0.06))
                figure.colorbar(image, scale, orientation="horizontal", extend="max", label="Events per hour recorded")
        figure.legend(handles=[Patch(color=_NO_AUDIO, label="no audio")], loc="outside upper right")
        notes = [_clock(dated), f"{len(sites)} of {len(by_site)} sites" * (len(sites) < len(by_site))]
        notes.append(f"{len(labels)} of {len(by_class)} classes" * (len(labels) < len(by_class)))
        notes.append("long gaps shortened" * (len(days) <= (max(days) - min(days)).days))
        figure.suptitle("; ".join(filter(None, notes)), x=0.01, ha="left", fontsize=10)


def _busiest(counts: Counter[str], most: int, kind: str) -> list[str]:
    ranked = [name for name, _ in counts.most_common()]
    if left_out := ranked[most:]:
        log.warning(
            "the activity plot has the %d %s with most events, and leaves out %s", most, kind, listing(left_out)
        )
    return sorted(ranked[:most])


def _days(recorded: Collection[date]) -> dict[date, int]:
    """A column for every day, but a gap between deployments, or to a wrong clock's date, is cut short."""
    ends = [*sorted(recorded), max(recorded) + timedelta(1)]
    days = [a + timedelta(n) for a, b in pairwise(ends) for n in range(min((b - a).days, _LONGEST_GAP_DAYS))]
    return {day: column for column, day in enumerate(days)}


def _top(rates: np.ndarray, seconds: np.ndarray) -> float:
    if not rates.any():
        return 1
    return float(np.quantile(rates[rates > 0], 0.98, weights=seconds[rates > 0], method="inverted_cdf"))


def _clock(dated: Sequence[tuple[Hour, datetime]]) -> str:
    zones = {start.tzinfo for _, start in dated}
    zone = zones.pop() if len(zones) == 1 else None
    return f"Time of day in {zone}" if zone else "Time of day on the recorders' clocks"
