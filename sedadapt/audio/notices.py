"""Telling the user how a recording was read: once for each file, however often it is opened."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

log = logging.getLogger(__name__)

_NAMED_IN_A_FOLDER = 3


class Notice(NamedTuple):
    """``text % values`` is said of ``source``: a file, or the name of a live stream."""

    source: Path | str
    text: str
    values: tuple = ()


_held: ContextVar[list[Notice] | None] = ContextVar("held", default=None)
_named: dict[tuple[Path, str], set[str]] = defaultdict(set)


def say(notice: Notice) -> None:
    """Log a warning, unless it repeats one. One recorder gives every file the same trait, so only a few are named."""
    source, text, values = notice
    if (held := _held.get()) is not None:
        held.append(notice)
        return
    if isinstance(source, Path):
        names = _named[source.absolute().parent, text]
        if source.name in names or len(names) >= _NAMED_IN_A_FOLDER:
            return
        names.add(source.name)
        text += " (more such files in this folder are not named)" * (len(names) == _NAMED_IN_A_FOLDER)
    log.warning("%s: " + text, source, *values)


def notice(source: Path | str, text: str, *values: object) -> None:
    """Make a notice and :func:`say` it."""
    say(Notice(source, text, values))


@contextmanager
def held_notices() -> Iterator[list[Notice]]:
    """Collect notices in place of logging them, so that a worker can hand them to the process that the user sees."""
    notices: list[Notice] = []
    token = _held.set(notices)
    try:
        yield notices
    finally:
        _held.reset(token)
