"""The ``--threshold CLASS=X`` option."""

from typing import Annotated

import typer

from sedadapt.errors import InputError

Thresholds = Annotated[
    list[str] | None,
    typer.Option(metavar="CLASS=X", help="A class's threshold, from 0 to 1; lower finds more. Can be repeated."),
]


def parsed(texts: list[str] | None) -> dict[str, float]:
    thresholds = {}
    for text in texts or []:
        name, _, value = text.rpartition("=")
        try:
            thresholds[name.strip()] = float(value if name else "")
        except ValueError:
            raise InputError(f"expected --threshold CLASS=X, such as dog=0.3; got {text!r}") from None
    return thresholds
