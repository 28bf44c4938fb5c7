"""A run's folder: the record of what it was made from, and the versions of its detector."""

import json
import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import TypeAdapter

from sedadapt.data.tfds import is_tfds
from sedadapt.errors import InputError
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.outputs import new_file

if TYPE_CHECKING:
    from sedadapt.workflows.inputs import Data

RECORD_FILE, VERSIONS = "run.json", "earlier"

RESULTS = ("saved_model", "report.html", "detector.tflite", "model")
"""In the order of their replacement. ``model`` is last, as it says which answers have been applied."""


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """What ``run`` was given. Data is named by its absolute path, or is None if it was in memory."""

    source: str | None = None
    target: str | None = None
    validation: str | None = None
    audioset: tuple[str, ...] = ()
    label_options: LabelOptions = USUAL
    channel: int | None = None
    seed: int = 0
    report_audio: bool = True

    @classmethod
    def read(cls, run: Path) -> Self:
        """A folder that has no record gives an empty one."""
        path = run / RECORD_FILE
        try:
            return TypeAdapter(cls).validate_python(json.loads(path.read_bytes())) if path.is_file() else cls()
        except (ValueError, InputError):
            raise InputError(f"{path}: is damaged; mend it, or remove it and name the audio in the command") from None

    def write(self, run: Path) -> None:
        with new_file(run / RECORD_FILE, replace=True) as path:
            path.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="ascii")


def place_of(data: "Data | None") -> str | None:
    """Where data can be opened again, from any working folder."""
    if data is None:
        return None
    name = str(data) if isinstance(data, str | Path) else data.name
    if is_tfds(name):
        return name
    if isinstance(data, str | Path) or any(_is_on_disk(name, each.name) for each in data.recordings[:1]):
        return os.path.abspath(name)  # noqa: PTH100 (links keep their own names)
    return None


def _is_on_disk(domain: str, recording: str) -> bool:
    """A domain in memory may have the name of some folder."""
    return os.path.isfile(domain) or os.path.isfile(Path(domain, recording))  # noqa: PTH113 (any text is safe)


def run_of(model: object) -> Path:
    """The folder that keeps a detector's answers: a run's, or the one that holds its ``.tflite``."""
    if not isinstance(model, str | Path):
        raise InputError("expected a run's folder, to find the audio and keep the answers in, got a detector")
    path = Path(model)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    in_a_run = path.name == "model" and (path.parent / "detector.tflite").is_file()
    return path.parent if path.is_file() or in_a_run else path


def original_model(run: Path) -> Path:
    """The model folder that ``run`` wrote, before any answers."""
    first = run / VERSIONS / "0"
    return (first if first.is_dir() else run) / "model"


def replace_results(run: Path, new: Path) -> Path:
    """Put the results in ``new`` in place of the run's, and return the folder that keeps those.

    They are copied first, and each is then replaced by renaming. ``new``'s parent is used for scratch files.
    """
    (copy := new.parent / "copy").mkdir()
    for old in filter(Path.exists, (run / name for name in RESULTS)):
        (shutil.copytree if old.is_dir() else shutil.copy2)(old, copy / old.name)
    (versions := run / VERSIONS).mkdir(exist_ok=True)
    numbers = [int(each.name) for each in versions.iterdir() if each.name.isdecimal()]
    kept = copy.rename(versions / str(max(numbers, default=-1) + 1))
    for name in RESULTS:
        if (run / name).is_dir():
            (run / name).rename(new.parent / name)
        (new / name).replace(run / name)
    return kept
