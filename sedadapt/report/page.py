"""``report.html``: one file, with its pictures and audio inside."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import av
import jinja2
import numpy as np
from matplotlib.image import imsave

from sedadapt.data.domain import Domain
from sedadapt.diagnosis.findings import Diagnosis, hz_text, sample_text
from sedadapt.diagnosis.profile import Profile
from sedadapt.events import runs
from sedadapt.metrics import Scores
from sedadapt.models.detector import Detector
from sedadapt.outputs import new_file
from sedadapt.report import answers, plots
from sedadapt.report.comparison import Comparison
from sedadapt.report.conclusion import STAGES, Conclusion, Paths
from sedadapt.report.examples import Example
from sedadapt.report.spectrogram import COLOUR_MAP, Spectrogram

REPORT_FILE = "report.html"

_MOST_LANES = 8
_MP3_RATE, _AUDIBLE_RATE = 32_000, 48_000


@dataclass(frozen=True, kw_only=True)
class Report:
    """What the page shows.

    Attributes:
        classes, history: The adapted detector's.
        diagnosis: How the target differs from the source.
        comparison: What is detected in the target before and after adaptation.
        paths: For the commands that it suggests.
        audio: Whether it holds excerpts of the target, as sound and as spectrograms.
        has_source: False if its classes were only named, so that there is no source to compare the target with.
        synthetic: Whether to say that no audio was recorded.
        test_scores: Before and after adaptation, on 100 ms segments of labelled target audio that steered nothing.
    """

    classes: tuple[str, ...]
    history: dict[str, Any]
    diagnosis: Diagnosis
    comparison: Comparison
    paths: Paths = field(default_factory=Paths)
    audio: bool = True
    has_source: bool = True
    synthetic: bool = False
    test_scores: tuple[Scores, Scores] | None = None

    @classmethod
    def of(
        cls,
        before: Detector,
        after: Detector,
        source: Domain | None,
        target: Domain,
        *,
        out: str | Path | None = None,
        audio: bool = True,
    ) -> Self:
        """Measure a sample of each domain, and run both detectors on one of the target. ``out`` is the run's folder."""
        diagnosis = Diagnosis.of(
            *(Profile.of(each, max_hz=after.front_end.mel_max_hz) for each in (source or target, target))
        )
        comparison = Comparison.of(before, after, target)
        return cls(
            classes=after.classes,
            history=after.history,
            diagnosis=diagnosis,
            comparison=comparison,
            paths=Paths.of(out, target),
            audio=audio,
            has_source=source is not None,
        )

    @property
    def conclusion(self) -> Conclusion:
        return Conclusion.of(self.classes, self.history, self.comparison, self.test_scores)

    def html(self) -> str:
        loader = jinja2.PackageLoader("sedadapt.report", ".")
        pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        pages.filters |= {"sample": sample_text, "hz": hz_text, "data": _data_address}
        overview = self.comparison.overview
        return pages.get_template("page.html").render(
            **vars(self),
            spectra=plots.spectra(self.diagnosis),
            curves=[(each["name"], plots.curve(each["rounds"])) for each in self.history.get("curves", [])],
            conclusion=self.conclusion,
            answers=answers,
            stage_meanings=STAGES,
            overview=self._drawn(overview, _busiest(overview), pixels=1000),
            examples={
                name: {why: self._drawn(example, [column], pixels=330) for why, example in chosen.items()}
                for column, (name, chosen) in enumerate(zip(self.classes, self.comparison.examples, strict=True))
            },
        )

    def write(self, out: Path, *, replace: bool = False) -> None:
        with new_file(out, replace=replace) as path:
            path.write_text(self.html(), encoding="utf-8", errors="replace")

    def _drawn(self, example: Example, columns: Sequence[int], *, pixels: int) -> dict[str, Any]:
        """Lanes are HTML and not part of the picture, so that names are legible on a phone and in any script."""
        excerpt, active = example.excerpt, example.active
        drawn = {
            "excerpt": excerpt,
            "lanes": {self.classes[c]: [100 * runs(side[:, c]) / len(side) for side in active] for c in columns},
            "hidden": np.count_nonzero(active.any((0, 1))) - len(columns),
        }
        if not self.audio:  # Speech can be recovered from a spectrogram, so that goes too.
            return drawn
        picture = Spectrogram.of([excerpt.samples], excerpt.sample_rate, excerpt.seconds, most_columns=pixels)
        imsave(image := BytesIO(), picture.shades, 0, 1, COLOUR_MAP, "jpeg", pil_kwargs={"quality": 85})
        slowed = -(-excerpt.sample_rate // _MP3_RATE) if excerpt.sample_rate > _AUDIBLE_RATE else 1
        sound = _playable(excerpt.samples, excerpt.sample_rate // slowed)
        return drawn | {"image": image.getvalue(), "ticks": picture.ticks(), "audio": sound, "slowed": slowed}


def _busiest(example: Example) -> list[int]:
    totals = example.active.sum((0, 1))
    return sorted(column for column in np.argsort(-totals, stable=True)[:_MOST_LANES] if totals[column])


def _data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _playable(samples: np.ndarray, sample_rate: int) -> bytes:
    """An MP3, raised to a level at which a quiet recording can be heard."""
    samples = samples - samples.mean()
    samples *= 0.7 / max(np.abs(samples).max(), 1e-3)
    samples = np.pad(samples, (0, sample_rate // 6))  # Silence pushes the end out, as LAME's flush now and then fails.
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
    frame.sample_rate = sample_rate
    with av.open(file := BytesIO(), "w", "mp3") as container:
        stream = container.add_stream("mp3", _MP3_RATE, layout="mono", bit_rate=64_000)
        container.mux(stream.encode(frame))
    return file.getvalue()
