"""The share of a class's detections that are right, from a random sample of them."""

from dataclasses import dataclass

from scipy.special import betaincinv

CONFIDENCE = 0.95


@dataclass(frozen=True, kw_only=True)
class Precision:
    """How many ``detections`` of a class there are, and what was said of those in the sample."""

    detections: int
    right: int
    wrong: int
    unsure: int

    @property
    def checked(self) -> int:
        return self.right + self.wrong + self.unsure

    @property
    def estimate(self) -> float | None:
        return self.right / (self.right + self.wrong) if self.right + self.wrong else None

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's, with "not sure" counted as wrong for the low end and as right for the high one.

        It is the interval of the detector on more audio like this, so it stays open when every detection is checked.
        """
        tail = (1 - CONFIDENCE) / 2
        low = betaincinv(self.right, self.wrong + self.unsure + 1, tail) if self.right else 0
        high = betaincinv(self.right + self.unsure + 1, self.wrong, 1 - tail) if self.wrong else 1
        return float(low), float(high)
