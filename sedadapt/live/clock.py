"""Wall-clock times for a live stream."""

import time
from datetime import UTC, datetime

_CHECK_SECONDS = 10
_FASTEST_LIVE = 1.5


class WallClock:
    """Says when a point of a stream was heard.

    A sound card's clock gains or loses seconds a day, buffers get dropped, and a board with no battery sets its clock
    after it starts. So the stream is pinned to the system's clock anew every few seconds, unless it arrives faster
    than it could be heard.
    """

    def __init__(self) -> None:
        self._origin = time.time()
        self._checked: tuple[float, float] | None = None

    def reached(self, seconds: float) -> None:
        """Note that the stream's first so many seconds have now arrived."""
        now = time.monotonic()
        if self._checked is None:
            self._origin = time.time() - seconds
        elif (elapsed := now - self._checked[0]) < _CHECK_SECONDS:
            return
        elif seconds - self._checked[1] < _FASTEST_LIVE * elapsed:
            self._origin = time.time() - seconds
        self._checked = now, seconds

    def time_of(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(self._origin + seconds, UTC).astimezone()
