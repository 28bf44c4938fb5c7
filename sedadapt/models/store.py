"""Model folders: ``detector.keras`` holds the networks, and ``detector.json`` everything else."""

import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import keras

from sedadapt.errors import InputError
from sedadapt.formats.model_folder import NETWORKS_FILE, SETTINGS_FILE, require_model_folder
from sedadapt.models import classes  # noqa: F401 (a folder may name its layer)
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import FrontEnd
from sedadapt.outputs import require_new

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 1 << 30

# Arguments that Colab's Keras 3.13 lacks.
_NEWER_DEFAULTS = [
    *(("input_axes", None), ("output_axes", None)),
    *(("renorm", False), ("renorm_clipping", None), ("renorm_momentum", 0.99)),
]
_PLAIN_VALUES = {"__keras_tensor__", "__tensor__", "__numpy__", "__tuple__", "__slice__", "__ellipsis__"}
_BUILDING_BLOCKS = (
    r"keras:(DTypePolicy|Sequential)|keras\.src\.models\.functional:Functional"
    r"|keras\.(layers|activations|initializers|regularizers|constraints|ops|src\.(ops|activations)[.\w]+):[A-Za-z]\w*"
)
_READS_CODE_OR_FILES = {
    *("TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"),
    *("IntegerLookup", "StringLookup", "TextVectorization"),
}


def _whole(least: int, most: int) -> tuple[str, Callable[[Any], bool]]:
    return f"a whole number from {least} to {most}", lambda value: type(value) is int and least <= value <= most


_CHECKS: list[tuple[str, str, Callable[[Any], bool]]] = [
    ("sample_rate", *_whole(1000, 1_000_000)),
    ("window_samples", *_whole(2, 2**16)),
    ("hop_samples", *_whole(1, 2**16)),
    ("sequence_frames", *_whole(1, 10_000)),
    ("look_ahead_frames", "null or from 0 to 1000", lambda value: value is None or _whole(0, 1000)[1](value)),
    ("learning_rate", "a positive number", lambda value: type(value) in (int, float) and 0 < value < 1e6),
    ("architecture", "a name", lambda value: isinstance(value, str)),
    ("history", "an object", lambda value: isinstance(value, dict) and type(value.get("seed", 0)) is int),
    (
        "classes",
        "a list of different names",
        lambda names: isinstance(names, list) and len({n for n in names if isinstance(n, str) and n}) == len(names),
    ),
]


def save_detector(detector: Detector, folder: str | Path) -> None:
    """Write a model folder, without any optimiser. One that holds a detector already is refused."""
    require_new(path := (folder := Path(folder)) / NETWORKS_FILE)
    folder.mkdir(parents=True, exist_ok=True)
    model = detector.model
    keras.Model(model.input, model.output, name=model.name).save(path)
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.infolist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            is_config = member.filename == "config.json"
            archive.writestr(member, json.dumps(json.loads(content, object_hook=_portable)) if is_config else content)
    (folder / SETTINGS_FILE).write_text(_settings_text(detector), encoding="utf-8")


def require_loadable(detector: Detector) -> None:
    """Refuse a detector that :func:`load_detector` would, while no training can yet be lost."""
    with _naming(f"the architecture {detector.architecture}"), warnings.catch_warnings(action="ignore"):
        _settings(_settings_text(detector).encode())
        config = json.dumps(keras.saving.serialize_keras_object(detector.model))
        keras.saving.deserialize_keras_object(json.loads(config, object_hook=_require_harmless), safe_mode=True)


def _settings_text(detector: Detector) -> str:
    settings = {field.name: getattr(detector, field.name) for field in fields(detector) if field.name != "model"}
    settings = {"format_version": FORMAT_VERSION, **settings, "front_end": asdict(detector.front_end)}
    return json.dumps(settings, indent=2) + "\n"


def _portable(entry: dict[str, Any]) -> dict[str, Any]:
    """Keras writes every argument, and refuses one that it does not know even if it has its default value."""
    if str(entry.get("module")).startswith("keras.") and isinstance(config := entry.get("config"), dict):
        entry["config"] = {key: value for key, value in config.items() if (key, value) not in _NEWER_DEFAULTS}
    return entry


def load_detector(folder: str | Path) -> Detector:
    """Read a model folder. Nothing in it is run: there is no pickle, and it may name only layers and their parts."""
    require_model_folder(folder := Path(folder))
    with _naming(path := folder / SETTINGS_FILE):
        settings = _settings(path.read_bytes())
    with _naming(path := folder / NETWORKS_FILE):
        with zipfile.ZipFile(path) as archive:
            if extra := sorted(set(archive.namelist()) - {"config.json", "metadata.json", "model.weights.h5"}):
                raise InputError(f"holds more than layers and weights: {extra[0]:.200}")
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise InputError(f"expands to more than {MAX_MODEL_BYTES >> 20} MB")
            json.loads(archive.read("config.json"), object_hook=_require_harmless)
        with warnings.catch_warnings(action="ignore"):
            detector = Detector(model=keras.saving.load_model(path, compile=False, safe_mode=True), **settings)
        sizes = detector.log_mel.mean.shape[0], len(detector.thresholds), detector.classifier.output_shape[-1]
        if sizes != (detector.front_end.bands, *[len(detector.classes)] * 2) or not detector.timing:
            raise InputError("does not have the bands and classes that detector.json gives")
    return detector


def _settings(text: bytes) -> dict[str, Any]:
    settings = json.loads(text)
    if not isinstance(settings, dict) or "format_version" not in settings:
        raise InputError("has no format version")
    if (version := settings.pop("format_version")) != FORMAT_VERSION:
        raise InputError(f"has format version {version!r:.40}; this sedadapt reads {FORMAT_VERSION}")
    names = {field.name for field in fields(Detector)} - {"model"}
    if odd := sorted(names ^ set(settings)):
        raise InputError(f"{'lacks' if odd[0] in names else 'has the unknown setting'} {odd[0]}")
    for name, expected, valid in _CHECKS:
        if not valid(value := (settings["front_end"] | settings).get(name)):
            raise InputError(f"expected {expected} for {name}, got {value!r:.40}")
    return settings | {"front_end": FrontEnd(**settings["front_end"]), "classes": tuple(settings["classes"])}


def _require_harmless(entry: dict[str, Any]) -> dict[str, Any]:
    """Keras's safe mode lets a file call any of Keras's functions but those on a list. This names what it may use."""
    if "class_name" not in entry or entry["class_name"] in _PLAIN_VALUES:
        return entry
    if entry["class_name"] == "__lambda__":
        raise InputError("uses a Python lambda, which a model folder may not hold; use Keras's operations or layers")
    function = entry["class_name"] == "function"
    name = entry.get("config") if function else entry["class_name"]
    registered = name if function else entry.get("registered_name")
    known = re.fullmatch(_BUILDING_BLOCKS, f"{entry.get('module')}:{name}")
    if not (known or keras.saving.get_registered_object(registered)) or name in _READS_CODE_OR_FILES:
        raise InputError(f"uses {name!s:.60}, which is neither a plain layer nor registered with Keras by your code")
    return entry


@contextmanager
def _naming(path: Path | str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # Keras passes on whatever a layer makes of its settings.
        cause = str(error).strip().partition("\n")[0][:300] or type(error).__name__
        raise InputError(f"{path}: cannot be loaded: {cause}") from error
