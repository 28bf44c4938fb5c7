"""A name for all that decides a result, by which finished work is found again.

Hashes of pickles, such as joblib's and Dask's, will not do: they name a user's class without its code, so an edited
method would get the results of the old one.
"""

import hashlib
import inspect
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

import keras

from sedadapt.data.domain import Domain, LabelledDomain, Recording
from sedadapt.models.detector import Detector


def source_digest(package: Path) -> str:
    """Changes when any of a package's code does."""
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(package.rglob("*.py")))).hexdigest()


_OWN_CODE = source_digest(Path(__file__).parents[1])  # Now, as later edits are not in the code that runs.


def key_of(inputs: object) -> str:
    """The same in every process that has these inputs and the same code of sedadapt."""
    return hashlib.sha256((_OWN_CODE + _text(inputs)).encode()).hexdigest()[:20]


def _text(value: Any, within: tuple[int, ...] = ()) -> str:
    """Like ``repr``, but the same in every process. Code from outside the package counts with its file's text."""
    if id(value) in within:
        return "..."
    text = partial(_text, within=(*within, id(value)))
    if isinstance(value, Detector):
        settings = [getattr(value, each.name) for each in fields(value) if each.name not in ("model", "history")]
        layers = [_settings(layer) for layer in value.model._flatten_layers()]
        return text([settings, layers, value.model.get_weights()])
    if isinstance(value, Domain | LabelledDomain):
        known = [getattr(value, each.name) for each in fields(value) if each.name not in ("name", "recordings")]
        return text(value.recordings) + repr(known)
    if isinstance(value, Recording):
        return repr((value.name, value.duration_seconds, value.fingerprint))
    if isinstance(value, Set):
        return repr(sorted(map(text, value)))
    if isinstance(value, list | tuple):
        return f"[{','.join(map(text, value))}]"
    if isinstance(value, Mapping):
        return text(list(value.items()))
    if isinstance(value, partial):
        return text([value.func, value.args, value.keywords])
    if inspect.isfunction(value):
        return text([_code(value), value.__defaults__, [each.cell_contents for each in value.__closure__ or ()]])
    if inspect.isclass(value):
        return _code(value)
    if is_dataclass(value):
        return text([type(value), {each.name: getattr(value, each.name) for each in fields(value)}])
    if hasattr(value, "tobytes"):
        return hashlib.sha256(value.tobytes()).hexdigest()
    return text([type(value), vars(value)]) if type(value).__repr__ is object.__repr__ else repr(value)


def _settings(layer: keras.Layer) -> dict[str, float]:
    """Those that are numbers, such as a dropout rate. Names count up within a process, so they would not do."""
    return {name: value for name, value in layer.get_config().items() if isinstance(value, int | float)}


def _code(code: Any) -> str:
    name = f"{code.__module__}:{code.__qualname__}"
    if code.__module__.partition(".")[0] == "sedadapt":
        return name
    try:
        # A class from a notebook has no file, but its methods know their cell.
        lines, first = inspect.findsource(next(filter(inspect.isfunction, vars(code).values()), code))
    except (OSError, TypeError):
        return name
    return f"{name}:{first}:{''.join(lines)}"
