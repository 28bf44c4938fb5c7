"""The ``--channel`` option, for every command that reads audio."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Channel = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="Read this channel alone, counted from 1; by default, those with sound are mixed."
    ),
]


def with_channel(command: Callable[..., None]) -> Callable[..., None]:
    """The command with one more option."""

    @functools.wraps(command)
    def run(*, channel: int | None, **options: Any) -> None:
        from sedadapt.audio import using_channel

        with using_channel(channel):
            command(**options)

    signature = inspect.signature(command)
    option = inspect.Parameter("channel", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Channel)
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), option])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | {"channel": Channel}
    return run
