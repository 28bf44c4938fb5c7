"""How long jobs tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a task, the units done and the units in all."""


def no_progress(task: str, done: int, total: int) -> None:
    """The default: tell nobody."""
