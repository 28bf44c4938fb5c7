"""The date and time of a moment in a recording."""

from datetime import UTC, datetime, timedelta


def time_at(start: datetime, seconds: float) -> datetime:
    """So much real time after ``start``, to the millisecond, even if the clocks change in between."""
    later = timedelta(milliseconds=round(1000 * seconds))
    return (start.astimezone(UTC) + later).astimezone(start.tzinfo) if start.tzinfo else start + later


def iso_text(time: datetime) -> str:
    """ISO 8601, with an offset from UTC only if that is known."""
    return time.isoformat(timespec="milliseconds")
