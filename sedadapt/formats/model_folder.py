"""The files of a model folder, which can be looked for without TensorFlow."""

from pathlib import Path

from sedadapt.errors import InputError

SETTINGS_FILE, NETWORKS_FILE = "detector.json", "detector.keras"


def require_model_folder(folder: Path) -> None:
    if not folder.exists():
        raise InputError(f"{folder}: no such file or folder")
    for name in (SETTINGS_FILE, NETWORKS_FILE):
        if not (folder / name).is_file():
            hint = f"; try {folder / 'model'}" if (folder / "model" / name).is_file() else ""
            raise InputError(f"{folder}: not a model folder; it has no {name}{hint}")
