"""Turning what the user gives as DATA into domains."""

from pathlib import Path
from typing import TypeAlias

from sedadapt.audio import find_audio
from sedadapt.data.clip_domains import clip_domains
from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.data.folders import has_labels, labelled_folder, unlabelled_folder
from sedadapt.data.splitting import TRAINING_SHARES, set_aside
from sedadapt.errors import InputError
from sedadapt.quiet import import_tensorflow

Data: TypeAlias = str | Path | Domain | LabelledDomain
"""A folder of audio with its labels, a folder of class folders of clips, ``tfds:NAME/CONFIG:SPLIT``, or a domain."""

_TFDS = "tfds:"


def labelled(data: Data) -> LabelledDomain:
    """The recordings with their events. Class folders of clips are mixed into soundscapes."""
    if isinstance(data, LabelledDomain):
        return data
    if isinstance(data, Domain):
        raise InputError(f"{data.name}: has no labels")
    if is_tfds(data):
        return _from_tfds(str(data))
    if _is_clip_folder(data):
        return clip_domains(Path(data), {"all": 1.0}, seed=0)[0]
    return labelled_folder(Path(data))


def unlabelled(data: Data) -> Domain:
    """The recordings alone. A folder's label files are not opened."""
    if isinstance(data, Domain):
        return data
    if isinstance(data, LabelledDomain) or is_tfds(data):
        return labelled(data).unlabelled()
    return unlabelled_folder(Path(data))


def source_and_validation(
    data: Data, validation: Data | None = None, *, seed: int
) -> tuple[LabelledDomain, LabelledDomain]:
    """Training and validation data. Without ``validation``, about a fifth of ``data`` is set aside."""
    if validation is not None:
        return labelled(data), labelled(validation)
    if isinstance(data, str | Path) and _is_clip_folder(data):
        training, held_out = clip_domains(Path(data), TRAINING_SHARES, seed=seed)
        return training, held_out
    return set_aside(labelled(data), seed=seed)


def opened(data: Data | None, *, labels: bool) -> Data | None:
    """A domain if that needs neither TensorFlow nor a seed, and otherwise ``data`` as it is."""
    if not isinstance(data, str | Path) or is_tfds(data) or (labels and _is_clip_folder(data)):
        return data
    return labelled(data) if labels else unlabelled(data)


def is_tfds(data: object) -> bool:
    """Whether this names a TFDS data set. A command line's argument may have been made into a path."""
    return isinstance(data, str | Path) and str(data).startswith(_TFDS)


def _is_clip_folder(data: str | Path) -> bool:
    folder = Path(data)
    if is_tfds(data) or not folder.is_dir():
        return False
    paths = find_audio(folder)
    return bool(paths) and all(path.parent != folder for path in paths) and not has_labels(folder)


def _from_tfds(name: str) -> LabelledDomain:
    import_tensorflow()
    from tfds_builders.domains import load_domain

    return load_domain(name)
