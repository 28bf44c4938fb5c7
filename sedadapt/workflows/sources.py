"""Turning what the user gives as MODEL and AUDIO into an engine and named sources of audio."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from sedadapt.data.domain import Domain, LabelledDomain, Recording
from sedadapt.data.folders import audio_by_name
from sedadapt.errors import ExportError, InputError
from sedadapt.formats.model_folder import require_model_folder
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.lite import load_lite
from sedadapt.workflows.resolve import Data, is_tfds, unlabelled

if TYPE_CHECKING:
    from sedadapt.models.detector import Detector

Model: TypeAlias = "str | Path | Detector | Engine"
"""A ``.tflite`` file, a model folder, a folder that ``export`` or ``run`` wrote, or a detector."""

Audio: TypeAlias = Data | Iterable[Data]
"""Files, folders, ``tfds:NAME/CONFIG:SPLIT`` or domains: one, or several."""

Source: TypeAlias = Path | Recording
"""A file is not opened until its turn, so that a bad one stops no other."""

_WORTH_EXPORTING_BYTES = 128 << 20


def engine_of(model: Model, thresholds: Mapping[str, float] | None = None, *, audio: Iterable[Source] = ()) -> Engine:
    """TensorFlow is imported only for a model that has not been exported.

    Such a model runs through Keras, unless there is enough ``audio`` to repay exporting it to a temporary folder.
    """
    if isinstance(model, Engine):
        return model.with_thresholds(thresholds)
    if isinstance(model, str | Path):
        exported = Path(model, "detector.tflite")
        if exported.is_file() or not Path(model).is_dir():
            return load_lite(exported if exported.is_file() else model).with_thresholds(thresholds)
        require_model_folder(Path(model))
        from sedadapt.models.store import load_detector

        model = load_detector(model)
    from sedadapt.deploy import export_detector, keras_engine

    engine = keras_engine(model).with_thresholds(thresholds)
    if sum(map(size_bytes, audio)) > _WORTH_EXPORTING_BYTES:
        with suppress(ExportError), tempfile.TemporaryDirectory() as folder:  # Keras runs what LiteRT cannot.
            lite = load_lite(export_detector(model, Path(folder)).tflite)
            return replace(lite, spec=engine.spec, digest=engine.digest)
    return engine


def size_bytes(source: Source) -> int:
    """The size of a file that can be found, and otherwise 0."""
    with suppress(OSError):
        return source.stat().st_size if isinstance(source, Path) else 0
    return 0


def named_sources(audio: Audio) -> dict[str, Source]:
    """Sources by their names relative to the folder given.

    Where two files would share a name, every file is named from the folder that holds them all.
    """
    found: dict[object, tuple[str, Source]] = {}
    for item in [audio] if isinstance(audio, str | Path | Domain | LabelledDomain) else audio:
        if not isinstance(item, str | Path) or is_tfds(item):
            found |= {id(each): (each.name, each) for each in unlabelled(item).recordings}
            continue
        path = Path(item)
        for name, file in ({path.name: path} if path.exists() and not path.is_dir() else audio_by_name(path)).items():
            file = Path(os.path.abspath(file))  # noqa: PTH100 (links keep their own names)
            found.setdefault(file, (name, file))
    if not found:
        raise InputError("expected at least one audio file or folder")
    uses = Counter(name for name, _ in found.values())
    if len(uses) == len(found):
        return dict(found.values())
    files = [source for _, source in found.values() if isinstance(source, Path)]
    if len(files) < len(found):
        raise InputError(f"two recordings are named {uses.most_common(1)[0][0]}; detect on each data set alone")
    root = os.path.commonpath(files)
    return {file.relative_to(root).as_posix(): file for file in files}
