"""``report.html``: one file, with its pictures and audio inside."""

from base64 import b64encode
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import av
import jinja2
import numpy as np
from matplotlib.image import imsave

from sedadapt.data.domain import Domain
from sedadapt.data.sampling import Excerpt
from sedadapt.diagnosis.findings import Diagnosis, hz_text, sample_text
from sedadapt.diagnosis.profile import Profile
from sedadapt.metrics import Scores
from sedadapt.models.detector import Detector
from sedadapt.outputs import new_file
from sedadapt.report import plots
from sedadapt.report.comparison import Comparison, Example
from sedadapt.report.spectrogram import COLOUR_MAP, Spectrogram, runs

REPORT_FILE = "report.html"

_MOST_LANES = 8


@dataclass(frozen=True, kw_only=True)
class Report:
    """What the page shows.

    Attributes:
        classes, history: The adapted detector's.
        diagnosis: How the target differs from the source.
        comparison: What is detected in the target before and after adaptation.
        synthetic: Whether to say that no audio was recorded.
        test_scores: Before and after adaptation, on 100 ms segments of labelled target audio that steered nothing.
    """

    classes: tuple[str, ...]
    history: dict[str, Any]
    diagnosis: Diagnosis
    comparison: Comparison
    synthetic: bool = False
    test_scores: tuple[Scores, Scores] | None = None

    @classmethod
    def of(cls, before: Detector, after: Detector, source: Domain, target: Domain) -> Self:
        """Measure a sample of each domain, and run both detectors on one of the target."""
        diagnosis = Diagnosis.of(*(Profile.of(each, max_hz=after.front_end.mel_max_hz) for each in (source, target)))
        comparison = Comparison.of(before, after, target)
        return cls(classes=after.classes, history=after.history, diagnosis=diagnosis, comparison=comparison)

    def html(self) -> str:
        loader = jinja2.PackageLoader("sedadapt.report", ".")
        pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        pages.filters |= {"sample": sample_text, "hz": hz_text, "data": _data_address}
        return pages.get_template("page.html").render(
            **vars(self),
            spectra=plots.spectra(self.diagnosis),
            curves=[(each["name"], plots.curve(each["rounds"])) for each in self.history.get("curves", [])],
            examples={why: self._drawn(example) for why, example in self.comparison.examples.items()},
        )

    def write(self, out: Path, *, replace: bool = False) -> None:
        with new_file(out, replace=replace) as path:
            path.write_text(self.html(), encoding="utf-8", errors="replace")

    def _drawn(self, example: Example) -> dict[str, Any]:
        """Lanes are HTML and not part of the picture, so that names are legible on a phone and in any script."""
        excerpt, active = example.excerpt, example.active
        picture = Spectrogram.of([excerpt.samples], excerpt.sample_rate, excerpt.seconds, most_columns=1000)
        imsave(image := BytesIO(), picture.shades, 0, 1, COLOUR_MAP, "jpeg", pil_kwargs={"quality": 85})
        totals = active.sum((0, 1))
        columns = sorted(column for column in np.argsort(-totals, stable=True)[:_MOST_LANES] if totals[column])
        return {
            "excerpt": excerpt,
            "image": image.getvalue(),
            "ticks": picture.ticks(),
            "audio": _playable(excerpt),
            "lanes": {self.classes[c]: [100 * runs(side[:, c]) / len(side) for side in active] for c in columns},
            "hidden": np.count_nonzero(totals) - len(columns),
        }


def _data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _playable(excerpt: Excerpt) -> bytes:
    """An MP3, raised to a level at which a quiet recording can be heard."""
    samples = excerpt.samples - excerpt.samples.mean()
    samples *= 0.7 / max(np.abs(samples).max(), 1e-3)
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
    frame.sample_rate = excerpt.sample_rate
    with av.open(file := BytesIO(), "w", "mp3") as container:
        stream = container.add_stream("mp3", 32_000, layout="mono", bit_rate=64_000)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
