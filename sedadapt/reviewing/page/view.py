"""What the page shows of a round. A question's score, and why it was picked, are left out: they would sway the ear."""

import io
from dataclasses import asdict
from typing import Any

import numpy as np
from matplotlib.image import imsave
from scipy.io import wavfile

from sedadapt.audio import resample_blocks
from sedadapt.report.spectrogram import COLOUR_MAP, Spectrogram
from sedadapt.reviewing.candidates import CONTEXT_SECONDS
from sedadapt.reviewing.round import Round

_COLUMNS = 800
_PLAYING_RATE = 48_000
_ULTRASONIC_RATE, _ULTRASONIC_SLOWING = 96_000, 10
_PEAK, _MOST_GAIN = 0.5, 1000


def state(round: Round) -> dict[str, Any]:
    """All but the question's picture and sound, as JSON values."""
    precision = [
        {"label": label, **asdict(each), "checked": each.checked, "estimate": each.estimate, "interval": each.interval}
        for label, each in round.precision().items()
    ]
    last = round.new_answers[-1] if round.new_answers else None
    return {
        "run": round.run.absolute().name,
        "classes": round.spec.classes,
        "answers": len(round.answers),
        "last": last and {"heard": list(last.heard.items()), "missed": last.question.pick == "missed"},
        "precision": precision,
        "caveats": round.caveats,
        "command": round.command,
        "question": _question(round),
    }


def picture(round: Round) -> bytes:
    """The clip's spectrogram, as a PNG."""
    imsave(file := io.BytesIO(), _spectrogram(round).shades, vmin=0, vmax=1, cmap=COLOUR_MAP, format="png")
    return file.getvalue()


def sound(round: Round) -> bytes:
    """The clip as a WAV that a browser can play and a person can hear, however faint or high it is."""
    rate = round.spec.sample_rate / _slowing(round)
    samples = np.concatenate(list(resample_blocks(iter([round.clip - round.clip.mean()]), int(rate), _PLAYING_RATE)))
    gain = _PEAK / max(np.abs(samples).max(initial=0), _PEAK / _MOST_GAIN)
    wavfile.write(file := io.BytesIO(), _PLAYING_RATE, np.rint(samples * gain * 32767).astype(np.int16))
    return file.getvalue()


def _question(round: Round) -> dict[str, Any] | None:
    if not (question := round.question):
        return None
    return {
        "id": question.id,
        "label": question.label,
        "recording": question.recording,
        "stretch": (question.onset_seconds, question.offset_seconds),
        "clip": (question.clip_start_seconds, question.clip_end_seconds),
        "view": (question.onset_seconds - CONTEXT_SECONDS, question.offset_seconds + CONTEXT_SECONDS),
        "ticks": _spectrogram(round).ticks(),
        "slowing": _slowing(round),
    }


def _slowing(round: Round) -> int:
    return _ULTRASONIC_SLOWING if round.spec.sample_rate > _ULTRASONIC_RATE else 1


def _spectrogram(round: Round) -> Spectrogram:
    rate = round.spec.sample_rate
    return Spectrogram.of([round.clip], rate, len(round.clip) / rate, most_columns=_COLUMNS)
