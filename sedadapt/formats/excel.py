"""Excel's ``.xlsx`` workbooks, whose sheets are then read like any table."""

import csv
import datetime
import io
import warnings
import zipfile
from pathlib import Path

from sedadapt.errors import InputError
from sedadapt.formats.text import MAX_LABEL_BYTES, MAX_LABEL_LINES, NotLabelsError

_MOST_COLUMNS = 2000


def sheet_texts(path: Path) -> dict[str, str]:
    """Each visible sheet as tab-separated text, with a line for each row, by its title."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 4 * MAX_LABEL_BYTES:
                raise InputError(f"{path}: a workbook may unpack to at most {4 * MAX_LABEL_BYTES >> 20} MiB")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            texts = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs state them wrongly.
                    rows = sheet.iter_rows(max_row=MAX_LABEL_LINES, values_only=True)
                    writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
                    writer.writerows(map(_cell, row[:_MOST_COLUMNS]) for row in rows)
                    texts[sheet.title] = text.getvalue()
            return texts
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML readers raise.
        raise NotLabelsError(f"{path}: not a readable Excel workbook ({error}); save it as .xlsx or as CSV") from None


def _cell(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    return "" if value is None else " ".join(str(value).split())
