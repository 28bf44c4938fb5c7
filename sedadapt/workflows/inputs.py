"""Turning what the user gives as DATA, AUDIO and MODEL into domains, named sources and engines."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from sedadapt.audio import find_audio
from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.data.folders import audio_by_name, has_labels, labelled_folder, unlabelled_folder
from sedadapt.data.tfds import is_tfds, tfds_domain
from sedadapt.errors import ExportError, InputError
from sedadapt.formats.model_folder import require_model_folder
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.mixing.clip_domains import ClipSource
from sedadapt.runtime.engine import Engine
from sedadapt.runtime.lite import load_lite
from sedadapt.scanning.workers import Source, size_bytes

if TYPE_CHECKING:
    from sedadapt.models.detector import Detector

Data: TypeAlias = str | Path | Domain | LabelledDomain
"""A folder of audio with its labels, a folder of class folders of clips, ``tfds:NAME/CONFIG:SPLIT``, or a domain."""

Model: TypeAlias = "str | Path | Detector | Engine"
"""A ``.tflite`` file, a model folder, a folder that ``export`` or ``run`` wrote, or a detector."""

Audio: TypeAlias = Data | Iterable[Data]
"""Files, folders, ``tfds:NAME/CONFIG:SPLIT`` or domains: one, or several."""

_WORTH_EXPORTING_BYTES = 128 << 20


def labelled(data: Data, options: LabelOptions = USUAL) -> LabelledDomain:
    """The recordings with their events. Class folders of clips are mixed into soundscapes."""
    if isinstance(data, LabelledDomain):
        return data
    if isinstance(data, Domain):
        raise InputError(f"{data.name}: has no labels")
    if is_tfds(data):
        return labelled(tfds_domain(str(data)))
    if is_clip_folder(data, options):
        return ClipSource.read(Path(data)).whole()
    return labelled_folder(Path(data), options)


def unlabelled(data: Data) -> Domain:
    """The recordings alone. A folder's label files are not opened."""
    if isinstance(data, Domain):
        return data
    if isinstance(data, LabelledDomain):
        return data.unlabelled()
    if is_tfds(data):
        return unlabelled(tfds_domain(str(data)))
    return unlabelled_folder(Path(data))


def opened(data: Data | None, *, labels: bool, options: LabelOptions = USUAL) -> Data | None:
    """A domain if that needs neither TensorFlow nor a seed, and otherwise ``data`` as it is."""
    if not isinstance(data, str | Path) or is_tfds(data) or (labels and is_clip_folder(data, options)):
        return data
    return labelled(data, options) if labels else unlabelled(data)


def detector_of(model: "str | Path | Detector") -> "Detector":
    from sedadapt.models.store import load_detector

    return load_detector(model) if isinstance(model, str | Path) else model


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
        model = detector_of(model)
    from sedadapt.deploy import export_detector, keras_engine

    engine = keras_engine(model).with_thresholds(thresholds)
    if sum(map(size_bytes, audio)) > _WORTH_EXPORTING_BYTES:
        with suppress(ExportError), tempfile.TemporaryDirectory() as folder:  # Keras runs what LiteRT cannot.
            lite = load_lite(export_detector(model, Path(folder)).tflite)
            return replace(lite, spec=engine.spec, digest=engine.digest)
    return engine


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


def is_clip_folder(data: str | Path, options: LabelOptions) -> bool:
    """Whether all of a folder's audio is in sub-folders, with no file that may hold labels."""
    folder = Path(data)
    if is_tfds(data) or not folder.is_dir():
        return False
    paths = find_audio(folder)
    return bool(paths) and all(path.parent != folder for path in paths) and not has_labels(folder, options)
