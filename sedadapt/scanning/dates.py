"""When each recording started, from its file's name and header. A file's modification time is never used."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sedadapt.errors import InputError
from sedadapt.formats.names import listing

log = logging.getLogger(__name__)

_FIRST_YEAR = 1981  # A clock that was never set counts from 1970 or 1980.
_SAME_TIME = timedelta(seconds=2)
_IN_NAME = re.compile(
    r"""(?<!\d) ((?:19|20)\d\d) [-_.]? (\d\d) [-_.]? (\d\d)
        (?:(?P<iso>T) | [-_$ ]?) (\d\d) [-_.:h]? (\d\d) [-_.:m]? (\d\d) (\.\d{3})? (?!\d)
        (?: (Z)(?![A-Za-z])
          | (?:[_(] | (?(iso) | (?=\+))) ([-+](?:0\d|1[0-4]) :? (?:00|30|45)) (?!\d) )?  # A bare -0100 may be a count.
    """,
    re.VERBOSE | re.ASCII,
)
_CLIP = re.compile(r"_\d+\.\d+s(?![A-Za-z])")  # A clip carries the name, but not the start, of its recording.
_AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4})(?: \((UTC[-+:\d]*)\))?")
_OFFSET = re.compile(r"(?:UTC|GMT)?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Clocks:
    """The zone to give times in, and that of recorders which do not state theirs. Either can be unknown."""

    zone: tzinfo | None = None
    recorder_zone: tzinfo | None = None

    @classmethod
    def of(cls, zone: str | tzinfo | None, recorder_zone: str | tzinfo | None) -> Self:
        return cls(_zone(zone), _zone(recorder_zone or zone))

    def starts(self, stated: Mapping[str, datetime | None]) -> dict[str, datetime]:
        """The start of each recording that has one, given what its header has ``stated``. Logs what it went by."""
        found, disputed = {}, []
        for name, in_header in stated.items():
            in_name, in_header = time_in_name(name), in_header if _was_set(in_header) else None
            if in_name and in_header and not _agree(in_name, in_header):
                disputed.append(name)
                in_header = None
            if start := next((each for each in (in_header, in_name) if each and each.tzinfo), in_header or in_name):
                found[name] = start
        if disputed:
            log.warning("the name and the header give different times, and the name's is used: %s", listing(disputed))
        starts = {name: placed for name, start in found.items() if (placed := self._placed(start))}
        if unclear := [name for name in found if name not in starts]:
            log.warning(
                "no date for %s: clocks in %s skip or repeat that time; give the recorder's own offset, such as "
                "--recorder-timezone +01:00",
                listing(unclear),
                self.recorder_zone,
            )
        if found and len(found) < len(stated):
            log.warning("no date in the name or header of %s", listing(name for name in stated if name not in found))
        if bare := sum(not start.tzinfo for start in found.values()):
            taken = f"taken to be in {self.recorder_zone}" if self.recorder_zone else "given as they stand"
            log.info("The times of %d of %d recordings state no time zone, and are %s", bare, len(stated), taken)
        return starts

    def _placed(self, start: datetime) -> datetime | None:
        if not start.tzinfo:
            start = start.replace(tzinfo=self.recorder_zone)
            if start.utcoffset() != start.replace(fold=1).utcoffset():
                return None
        return start.astimezone(self.zone) if self.zone else start


def time_in_name(name: str) -> datetime | None:
    """The one date and time in a file's name, from the year down to the second, with its offset if it has one."""
    stem, times = PurePath(name).name, set()
    for match in _IN_NAME.finditer(stem):
        year, month, day, _, hour, minute, second, fraction, utc, offset = match.groups("")
        with suppress(ValueError):
            times.add(datetime.fromisoformat(f"{year}-{month}-{day}T{hour}:{minute}:{second}{fraction}{utc}{offset}"))
    time = times.pop() if len(times) == 1 and not _CLIP.search(stem) else None
    return time if _was_set(time) else None


def time_in_header(metadata: Mapping[str, str]) -> datetime | None:
    """From GUANO, an AudioMoth's comment or BWF. Other formats' creation times may be of an edit, or of the end."""
    with suppress(ValueError):
        if len(stamp := metadata.get("Timestamp", "")) >= len("2024-04-12T05:30"):
            return datetime.fromisoformat(stamp)
    with suppress(ValueError, InputError):
        if match := _AUDIOMOTH.match(metadata.get("comment", "")):
            time, day, month, year, zone = match.groups()
            return datetime.fromisoformat(f"{year}-{month}-{day}T{time}").replace(tzinfo=_zone(zone))
    with suppress(ValueError, KeyError):  # BWF allows any separators.
        day, time = (re.sub(r"\D", "", metadata[key]) for key in ("origination_date", "origination_time"))
        return datetime.fromisoformat(f"{day}T{time}")
    return None


def _was_set(time: datetime | None) -> bool:
    return time is not None and _FIRST_YEAR <= time.year < 2100


def _agree(first: datetime, second: datetime) -> bool:
    if not (first.tzinfo and second.tzinfo):
        first, second = first.replace(tzinfo=None), second.replace(tzinfo=None)
    return abs(first - second) < _SAME_TIME


def _zone(zone: str | tzinfo | None) -> tzinfo | None:
    if not isinstance(zone, str):
        return zone
    if match := _OFFSET.fullmatch(zone.strip()):
        return timezone(int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3] or 0)))
    try:
        return UTC if zone.upper() == "UTC" else ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"expected a time zone such as Europe/Oslo, UTC or +01:00; got {zone!r:.60}") from None
