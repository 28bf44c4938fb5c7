"""What every label format shares: the file's text, times as people write them, and text that stays text."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from sedadapt.errors import InputError

MAX_LABEL_BYTES = 64 * 2**20
MAX_LABEL_LINES = 2_000_000
MAX_SECONDS = 10**8

_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,3})?) ?(?:s|sec)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"\d{1,3}(?:([,.' \u00a0\u202f])\d{3})(?:\1\d{3})*(?!\1)[.,]\d+", re.ASCII)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)", re.ASCII)
_FORMULA = re.compile(r"'*[=+\-@\s]")
_DASHED_NAME = re.compile(r"(?=.*(?:_|\.[A-Za-z]\w*$))-[\w ./-]+")


class NotLabelsError(InputError):
    """A file shows no sign of holding events, as opposed to holding them with a fault."""


class NotesError(NotLabelsError):
    """A file plainly holds something else, such as prose or a list of authors."""


def read_text(path: Path) -> str:
    """A label file's text: UTF-8, or UTF-16 with a byte order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_LABEL_BYTES + 1)
        if len(data) > MAX_LABEL_BYTES:
            raise InputError(f"{path}: a label file may hold at most {MAX_LABEL_BYTES >> 20} MiB")
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NotLabelsError(
            f"{path}, line {line}: not UTF-8 text; save it as UTF-8 (in Excel, as CSV UTF-8)"
        ) from None
    if "\0" in text:
        raise NotLabelsError(f"{path}: not UTF-8 text, nor another supported format; save it as UTF-8")
    if max(map(text.count, "\r\n")) > MAX_LABEL_LINES:
        raise InputError(f"{path}: a label file may hold at most {MAX_LABEL_LINES:,} lines")
    return text


@contextmanager
def located(path: Path, place: str) -> Iterator[None]:
    """Say where an :class:`InputError` raised in the block comes from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, {place}: {error}") from None


def number(cell: str) -> float | None:
    """The value of ``1.5``, ``1,5``, ``1,234.5``, ``1.5 s`` or ``1:02.5``, or None for any other text."""
    if len(cell) > 64:
        return None
    if match := _NUMBER.fullmatch(cell):
        return float(match[1].replace(",", "."))
    if match := _GROUPED.fullmatch(cell):
        return number(cell.replace(match[1], ""))
    if match := _CLOCK.fullmatch(cell):
        return round(int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", ".")), 9)
    return None


def seconds_text(seconds: float) -> str:
    """A time to the microsecond, with at least three decimals."""
    return f"{seconds:.6f}".removesuffix("000")


def class_name(text: str) -> str:
    """A class name with single spaces, and one spelling of each accented letter."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. :func:`from_cell` undoes it.

    A name such as DESED's ``-5xOcMJpTUk_70.000_80.000.wav`` can call nothing, and stays as other scorers need it.
    """
    return f"'{text}" if _FORMULA.match(text) and not _DASHED_NAME.fullmatch(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def shown(value: object) -> str:
    """A value from a file, quoted and short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
