"""Events by site, hour and class, beside the time that was recorded."""

import logging
import os
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise
from pathlib import Path, PurePosixPath

from sedadapt.events import Labels
from sedadapt.formats.names import listing
from sedadapt.formats.times import time_at
from sedadapt.formats.writing import write_grid
from sedadapt.scanning.workers import Source

log = logging.getLogger(__name__)

_RECORDERS_FOLDER = re.compile(
    r"Data\d?|(19|20)\d\d-?[01]\d-?[0-3]\d"
)  # A Song Meter's, and an AudioMoth's daily ones.
_OVERLAP_SECONDS = 2  # Names give whole seconds.
_COLUMNS = ("site", "date", "hour", "utc_offset", "minutes_recorded", "event_label", "events")


@dataclass
class Hour:
    """One hour of the clock at a site. With no ``start``, it is all of the site's audio that has no date.

    Attributes:
        seconds: How much was recorded in it.
        events: By class, those that begin in it.
    """

    site: str
    start: datetime | None
    seconds: float = 0
    events: Counter[str] = field(default_factory=Counter)


def sites_of(sources: Mapping[str, Source]) -> dict[str, str]:
    """Each recording's folder, named from the one above them all. Folders that recorders make are passed over."""
    folders = {}
    for name, source in sources.items():
        if isinstance(source, Path):
            folders[name] = next(each for each in source.parents if not _RECORDERS_FOLDER.fullmatch(each.name))
    distinct = set(folders.values())
    root = Path(os.path.commonpath(distinct or {Path()}))
    root = root.parent if root in distinct else root
    sites = {folder: folder.relative_to(root).as_posix() for folder in distinct}
    return {name: sites[folders[name]] if name in folders else str(PurePosixPath(name).parent) for name in sources}


def count_hours(
    labels: Labels, durations: Mapping[str, float], starts: Mapping[str, datetime], sites: Mapping[str, str]
) -> list[Hour]:
    """Every hour in which something was recorded, by site and time."""
    hours: dict[tuple, Hour] = {}
    for name, events in labels.items():
        parts = list(_by_hour(starts[name], durations[name])) if name in starts else [(0, durations[name], None)]
        own = []
        for begin, end, start in parts:
            key = (sites[name], 0, _moment(start), _offset(start)) if start else (sites[name], 1)
            own.append(hours.setdefault(key, Hour(sites[name], start)))
            own[-1].seconds += end - begin
        begins = [begin for begin, *_ in parts]
        for event in events:
            own[bisect_right(begins, event.onset_seconds) - 1].events[event.label] += 1
    if overlapping := _overlapping(durations, starts, sites):
        log.warning("%s: cover the same time as another recording in their folder; both count", listing(overlapping))
    return [hours[key] for key in sorted(hours)]


def write_counts(path: Path, hours: Sequence[Hour], classes: Sequence[str]) -> None:
    """A row for every class in every hour, so that 0 means none was heard, and no row means no audio."""

    def rows() -> Iterator[Sequence[str]]:
        yield _COLUMNS
        for hour in hours:
            when = [str(hour.start.date()), str(hour.start.hour), _offset(hour.start)] if hour.start else ["", "", ""]
            for label in classes:
                yield [hour.site, *when, f"{hour.seconds / 60:.3f}", label, str(hour.events[label])]

    write_grid(path, rows(), format="tsv" if path.suffix.lower() == ".tsv" else "csv")


def _offset(time: datetime) -> str:
    """Such as ``UTC+02:00``: a spreadsheet would take a bare ``+02:00`` for a formula."""
    return "" if (offset := time.utcoffset()) is None else str(timezone(offset))


def _moment(time: datetime) -> float:
    """For ordering. A clock with no zone is not read in this machine's, whose summer time is not the recorder's."""
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _by_hour(start: datetime, seconds: float) -> Iterator[tuple[float, float, datetime]]:
    """Where in a recording each hour of the clock begins and ends, and that hour."""
    start = time_at(start.replace(microsecond=0), start.microsecond / 1e6)
    begin = 0.0
    while not begin or begin < seconds - 0.001:
        now = time_at(start, begin)
        hour = now.replace(minute=0, second=0, microsecond=0)
        end = round(begin + (timedelta(hours=1) - (now - hour)).total_seconds(), 3)
        yield begin, min(end, seconds), hour
        begin = end


def _overlapping(durations: Mapping[str, float], starts: Mapping[str, datetime], sites: Mapping[str, str]) -> list[str]:
    clocks = defaultdict(list)
    for name, start in starts.items():
        clocks[sites[name], not start.tzinfo].append(name)
    moments = {name: _moment(start) for name, start in starts.items()}
    pairs = (pair for names in clocks.values() for pair in pairwise(sorted(names, key=moments.__getitem__)))
    return [b for a, b in pairs if moments[b] < moments[a] + durations[a] - _OVERLAP_SECONDS]
