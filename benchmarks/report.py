"""CPU seconds that ``diagnose``, the report and ``detect --plot`` take on short and long audio.

Usage: python benchmarks/report.py
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

import sedadapt
from sedadapt.audio import write_wav
from sedadapt.data.domain import Domain
from sedadapt.data.folders import file_recording
from sedadapt.report.page import Report
from sedadapt.report.plots import PLOT_COLUMNS, plot_events
from sedadapt.report.spectrogram import Spectrogram

RATE, SECONDS = 44_100, 600


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{name:36}{time.process_time() - start:6.1f} s")


def main(folder: Path) -> None:
    write_wav(folder / "a.wav", np.random.default_rng(0).normal(0, 0.05, SECONDS * RATE), RATE)
    one = file_recording(folder / "a.wav", "a.wav")
    short, long = (Domain("noise", tuple(replace(one, name=str(n)) for n in range(files))) for files in (2, 432))
    for name, domain in (("20 min", short), ("72 h", long)):
        with timed(f"diagnose, {name} each"):
            sedadapt.diagnose(domain, domain)
    history = {"adaptation": {"kept": "unadapted", "why": "nothing was trained", "stages": []}}
    for arch in ("compact", "acrnn", "voice"):
        detector = sedadapt.Detector.build(sedadapt.architecture(arch), ["a", "b", "c"]).noting(**history)
        with timed(f"report, {arch}, 72 h of target"):
            Report.of(detector, detector, short, long).html()
    with timed("plot, 1 h"):
        blocks = (block for _ in range(3600 // SECONDS) for block in one.blocks(16_000))
        plot_events(
            folder / "a.png", "a.wav", Spectrogram.of(blocks, 16_000, 3600, most_columns=PLOT_COLUMNS), 3600, []
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
