"""The options of every command that reads labels."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from sedadapt.label_options import LabelOptions

_COLUMN = "A table's column of {}, if that is not plain: a heading, a number from 1, or none."
_OPTIONS = {
    "file_column": Annotated[str | None, Option(metavar="COLUMN", help=_COLUMN.format("recordings"))],
    "start_column": Annotated[str | None, Option(metavar="COLUMN", help="Likewise, its column of starts.")],
    "end_column": Annotated[str | None, Option(metavar="COLUMN", help="Likewise, its column of ends or durations.")],
    "label_column": Annotated[str | None, Option(metavar="COLUMN", help="Likewise, its classes; or Praat's tier.")],
    "class_name": Annotated[str | None, Option("--class", metavar="NAME", help="The class of events that have none.")],
    "checked": Annotated[
        str | None,
        Option(
            metavar="WHAT",
            help="What was labelled in each recording: all, seconds such as 0-60,300-360, to-last (up to its last "
            "event), or events (only some events are marked). The rest is unknown.",
        ),
    ],
    "min_confidence": Annotated[
        float | None, Option(metavar="X", help="Labels with a lower confidence are not events; by default 0.5.")
    ],
}


def reads_labels(command: Callable[..., None]) -> Callable[..., None]:
    """Put these options in place of a command's ``label_options`` parameter, which then gets their values."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        options = LabelOptions(**{name: arguments.pop(name, None) for name in _OPTIONS})
        command(**arguments, label_options=options)

    signature = inspect.signature(command)
    parameters = [each for each in signature.parameters.values() if each.name != "label_options"] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
