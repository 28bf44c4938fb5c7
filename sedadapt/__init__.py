"""Sound event detectors that adapt to a new microphone or site, from unlabelled audio.

Each command of the ``sedadapt`` program is the function of the same name here. Names load on first use, so that
importing the package does not import TensorFlow.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Event": "events",
    "Listener": "workflows.listener",
    "SedadaptError": "errors",
    "convert": "workflows.convert",
    "detect": "workflows.detect",
    "evaluate": "workflows.evaluate",
    "export": "workflows.export",
    "frame_scores": "workflows.detect",
    "listen": "workflows.listen",
    "mix": "workflows.mix",
    "read_labels": "formats",
    "write_labels": "formats",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sedadapt' has no attribute {name!r}")
    return getattr(import_module(f"sedadapt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
