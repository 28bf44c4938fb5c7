"""Figures, drawn without pyplot, so that no window opens and the caller's own figures are left alone."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

COLOURS = ("#2563eb", "#ea580c", "#0d9488", "#9333ea", "#db2777", "#65a30d", "#0891b2", "#a16207")

_STYLE = {
    "text.parse_math": False,  # A name with dollar signs is no formula.
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c5cbd6",
    "grid.color": "#edf0f5",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sedadapt",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), "#475467"),
}


@contextmanager
def new_figure(file: Path | BytesIO, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure, in inches, and save it: as its ending says, or to memory as SVG."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield (figure := Figure((width, height), dpi=150))
        if isinstance(file, Path):
            figure.savefig(file)
        else:
            figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})


def shortened(text: str, most: int = 30) -> str:
    """Users' text on one line, with its middle left out if it is long."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
