"""A container's timestamps, which say where audio was not recorded."""

from dataclasses import dataclass

TOLERANCE_SECONDS = 0.1
"""Timestamps are rounded, jitter, and count a codec's delay in different ways."""

_RESTART_SECONDS = 1


@dataclass
class Timeline:
    """Lays audio out so that none comes before its timestamp. None is dropped for coming after it.

    Attributes:
        origin_seconds: The timestamp of the start of the recording.
        seconds: The end of what has been laid out.
    """

    origin_seconds: float
    seconds: float = 0

    def gap_before(self, stamp_seconds: float) -> float:
        """The silence that belongs before audio with this timestamp. It is not yet counted in ``seconds``."""
        ahead = stamp_seconds - self.origin_seconds - self.seconds
        if ahead < -_RESTART_SECONDS:  # The clock started again, as where two recordings are joined.
            self.origin_seconds += ahead
        return ahead if ahead > TOLERANCE_SECONDS else 0
