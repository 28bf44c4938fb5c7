"""What differs between two domains, in plain words."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from sedadapt.diagnosis.profile import BANDS_PER_OCTAVE, CENTRES_HZ, EDGES_HZ, SILENCE_DB, Profile

LEVEL_DB = 4
BANDWIDTH_DB = 20
COLOUR_DB = 8
NOISE_FLOOR_DB = 5
OCTAVE_NOISE_DB = 9
CLIPPED_SHARE = 1e-4
"""The smallest differences that are reported."""

_FAINT_DB = 30
_AUDIBLE_DB = 55
"""Sound this far below a domain's loudest is as good as none."""


@dataclass(frozen=True)
class Finding:
    """One aspect of the comparison.

    Attributes:
        differs: Whether the difference is large enough to matter.
        text: A sentence or two for the user.
        figures: The numbers in it, with their units in their names.
    """

    differs: bool
    text: str
    figures: dict[str, float]


@dataclass(frozen=True)
class Diagnosis:
    """Two domains' measurements, and findings on ``level``, ``bandwidth``, ``colour``, ``noise floor``, ``clipping``.

    If either is digital silence, there is only ``level``.
    """

    source: Profile
    target: Profile
    findings: dict[str, Finding]

    @classmethod
    def of(cls, source: Profile, target: Profile) -> Self:
        if silent := [name for name, each in (("source", source), ("target", target)) if each.silent]:
            text = f"The {' and the '.join(silent)} {'is' if len(silent) == 1 else 'are'} digital silence."
            return cls(source, target, {"level": Finding(len(silent) == 1, text, {})})
        bandwidth, shared = _bandwidth(source, target)
        findings = {
            "level": _level(source, target, shared),
            "bandwidth": bandwidth,
            "colour": _colour(source, target, shared),
            "noise floor": _noise_floor(source, target, shared),
            "clipping": _clipping(source, target),
        }
        return cls(source, target, findings)

    @property
    def differences(self) -> list[str]:
        return [aspect for aspect, finding in self.findings.items() if finding.differs]

    @property
    def summary(self) -> str:
        if not self.differences:
            return "The target does not clearly differ from the source in what is measured here."
        *others, last = self.differences
        return f"The target differs from the source in {', '.join(others)}{' and ' * bool(others)}{last}."

    @property
    def basis(self) -> str:
        """How much audio the findings rest on."""
        ours = sample_text(self.source.measured_seconds, self.source, "source")
        theirs = sample_text(self.target.measured_seconds, self.target, "target")
        short = min(self.source.measured_seconds, self.target.measured_seconds) < 120
        return f"Measured on {ours} and {theirs}." + " With so little audio, differences can be chance." * short

    def as_dict(self) -> dict[str, Any]:
        findings = {aspect: asdict(finding) for aspect, finding in self.findings.items()}
        return {"summary": self.summary, "basis": self.basis, "findings": findings}


def sample_text(seconds: float, whole: Profile, role: str) -> str:
    """Says what part of a domain a sample is."""
    part, total = _duration_text(seconds), _duration_text(whole.duration_seconds)
    return f"all {total} of the {role}" if part == total else f"{part} of the {role}'s {total}"


def _duration_text(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.0f} h"


def hz_text(hz: float) -> str:
    hz = float(f"{hz:.2g}")
    return f"{hz:g} Hz" if hz < 1000 else f"{hz / 1000:g} kHz"


def _bandwidth(source: Profile, target: Profile) -> tuple[Finding, np.ndarray]:
    """Look for half an octave or more, at either end, that one domain lacks. Also returns the bands that both have."""
    shapes = np.array([each.loud_db - each.loud_db.max() for each in (source, target)])
    bands = np.flatnonzero(shapes.max(0) > -_AUDIBLE_DB)
    strong = np.argsort(shapes.min(0)[bands])[-3 * BANDS_PER_OCTAVE :]
    gap = (target.loud_db - source.loud_db)[bands]
    gap -= np.median(gap[strong])
    shared, texts, figures = np.ones(len(bands), bool), [], {}
    for name, other, lacking in (("target", "source", gap < -BANDWIDTH_DB), ("source", "target", gap > BANDWIDTH_DB)):
        ends = []
        for word, key, step in (("below", "min_hz", 1), ("above", "max_hz", -1)):
            if (count := int(lacking[::step].argmin())) >= BANDS_PER_OCTAVE // 2:
                figures[f"{name}_{key}"] = edge = float(EDGES_HZ[bands[::step][count] + (step < 0)])
                ends.append(f"{word} {hz_text(edge)}")
                shared[::step][: count + BANDS_PER_OCTAVE // 2] = False  # With the slope that leads to the edge.
        if ends:
            texts.append(f"The {name} has next to nothing {' or '.join(ends)}, where the {other} has sound.")
    shared &= np.minimum(source.loud_db, target.loud_db)[bands] > SILENCE_DB
    finding = Finding(bool(texts), " ".join(texts) or "Both cover about the same frequencies.", figures)
    return finding, bands[shared] if shared.any() else bands


def _level(source: Profile, target: Profile, bands: np.ndarray) -> Finding:
    ours, theirs = source.level_db(bands), target.level_db(bands)
    differs = abs(gap := theirs - ours) >= LEVEL_DB
    verdict = f"{abs(gap):.0f} dB {'louder' if gap > 0 else 'quieter'}" if differs else "about as loud"
    text = f"The target is {verdict}: its loud sounds reach {theirs:.0f} dBFS, and the source's {ours:.0f}."
    return Finding(differs, text, {"source_db": ours, "target_db": theirs})


def _by_octave(db: np.ndarray, bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each run of bands that is an octave wide, and the frequency at its centre."""
    octave = np.ones(size := min(BANDS_PER_OCTAVE, len(bands))) / size
    return np.convolve(db[bands], octave, "valid"), np.exp(np.convolve(np.log(CENTRES_HZ[bands]), octave, "valid"))


def _colour(source: Profile, target: Profile, bands: np.ndarray) -> Finding:
    """Bands at either end where one domain is faint are left out: they tell of what sounded, not of the device."""
    faintest = np.minimum(*(each.loud_db[bands] - each.loud_db[bands].max() for each in (source, target)))
    clear = np.flatnonzero(faintest >= faintest.max() - _FAINT_DB)
    gap, hz = _by_octave(target.loud_db - source.loud_db, bands[clear[0] : clear[-1] + 1])
    spread, strong, weak = float(np.ptp(gap)), float(hz[gap.argmax()]), float(hz[gap.argmin()])
    text = "Where both are strong, low and high frequencies are in about the same balance."
    if differs := spread >= COLOUR_DB:
        text = (
            f"The target sounds {'brighter' if strong > weak else 'duller'}: it favours {hz_text(strong)} "
            f"over {hz_text(weak)} by {spread:.0f} dB more than the source does."
        )
    return Finding(differs, text, {"spread_db": spread, "strong_hz": strong, "weak_hz": weak})


def _noise_floor(source: Profile, target: Profile, bands: np.ndarray) -> Finding:
    """The floor counts from the loud sounds, band by band, so that neither a gain nor a filter moves it."""
    rises = [np.minimum(each.loud_db - each.floor_db, _AUDIBLE_DB) for each in (source, target)]
    ours, theirs = (float(np.median(rise[bands])) for rise in rises)
    gap, hz = _by_octave(rises[0] - rises[1], bands)
    overall, worst = abs(ours - theirs) >= NOISE_FLOOR_DB, np.abs(gap).argmax()
    verdict = ("noisier" if theirs < ours else "less noisy") if overall else "about as noisy"
    there, here = (f"{'over ' * (db == _AUDIBLE_DB)}{db:.0f} dB" for db in (theirs, ours))
    text = f"The target is {verdict}: its loud sounds rise {there} above the background, and the source's {here}."
    if local := not overall and bool(abs(gap[worst]) >= OCTAVE_NOISE_DB):
        text += f" But around {hz_text(hz[worst])} it is {abs(gap[worst]):.0f} dB "
        text += "noisier." if gap[worst] > 0 else "less noisy."
    figures = {"source_rise_db": ours, "target_rise_db": theirs, "octave_db": gap[worst], "octave_hz": hz[worst]}
    return Finding(overall or local, text, {name: float(value) for name, value in figures.items()})


def _clipping(source: Profile, target: Profile) -> Finding:
    less, more = sorted((source.clipped, target.clipped))
    differs = more >= CLIPPED_SHARE and more > 4 * less
    text = "Neither is clipped to speak of."
    if more >= CLIPPED_SHARE:
        verdict = f"The {'target' if target.clipped == more else 'source'} clips more" if differs else "Both clip"
        text = f"{verdict}: {target.clipped:.2%} of the target's samples, and {source.clipped:.2%} of the source's."
    return Finding(differs, text, {"source_share": source.clipped, "target_share": target.clipped})
