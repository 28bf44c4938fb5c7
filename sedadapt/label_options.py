"""What a user can say about label files, where the files do not say it themselves."""

import re
from dataclasses import dataclass, replace

from sedadapt.errors import InputError

NO_COLUMN = "none"

_STRETCH = re.compile(r"(\d{1,8}(?:\.\d*)?)-(\d{1,8}(?:\.\d*)?)")


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """How to read labels. A column is given by its heading, by its place from 1, or as ``none``.

    Attributes:
        file_column, start_column, end_column, label_column: Where a table has each, if that is not plain.
        class_name: The class of events that have none.
        checked: What was listened to, in a recording with no row called ``checked``: ``all``, ``to-last`` (up to its
            last event), ``events`` (nothing else), or the same stretches of each, as in ``0-60,300-360``.
        min_confidence: A true label with a confidence is an event from this value up, and a soft label below it. By
            default, a half.
        shared: The options serve several sets of labels, so a table with DCASE's own heading may lack a named one.
    """

    file_column: str | None = None
    start_column: str | None = None
    end_column: str | None = None
    label_column: str | None = None
    class_name: str | None = None
    checked: str | None = None
    min_confidence: float | None = None
    shared: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.least_confidence <= 1:
            raise InputError(f"expected --min-confidence from 0 to 1, got {self.min_confidence}")
        self.checked_stretches()

    @property
    def least_confidence(self) -> float:
        return 0.5 if self.min_confidence is None else self.min_confidence

    def columns(self) -> dict[str, str]:
        """The columns that were given, by role."""
        given = self.file_column, self.start_column, self.end_column, self.label_column
        return {role: name for role, name in zip(("file", "start", "end", "label"), given, strict=True) if name}

    def checked_stretches(self) -> list[tuple[float, float]]:
        """The stretches that ``checked`` lists, in seconds."""
        if self.checked is None or self.checked in ("all", "to-last", "events"):
            return []
        stretches = []
        for text in self.checked.split(","):
            start, end = map(float, match.groups()) if (match := _STRETCH.fullmatch(text.strip())) else (0, 0)
            if start >= end:
                raise InputError(
                    f"expected --checked all, to-last, events, or seconds such as 0-60; got {self.checked!r}"
                )
            stretches.append((start, end))
        return stretches

    def for_several(self) -> "LabelOptions":
        return replace(self, shared=True)


USUAL = LabelOptions()
"""No options: the files speak for themselves."""
