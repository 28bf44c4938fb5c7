"""What every command shows on standard error: notices, progress bars and the one-line error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sedadapt.progress import Progress


def printable(text: str) -> str:
    """Users' text with control characters escaped, so that it cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def fail(message: str) -> int:
    """Print an error and return the exit code."""
    print(f"error: {printable(message)}", file=sys.stderr)
    return 1


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def show_notices() -> None:
    """Print what the library logs."""
    logger = logging.getLogger("sedadapt")
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [_Notices()], False


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar per task on a terminal; elsewhere, a line as each task starts."""
    import rich.console
    import rich.markup
    import rich.progress

    console = rich.console.Console(stderr=True)
    tasks: dict[str, rich.progress.TaskID] = {}
    with rich.progress.Progress(console=console, disable=not console.is_terminal, redirect_stdout=False) as bars:

        def update(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(rich.markup.escape(printable(task)))
                if not console.is_terminal:
                    print(f"{printable(task)} ...", file=sys.stderr)
            bars.update(tasks[task], completed=done, total=total)

        yield update
