"""Model folders: ``detector.keras`` holds the networks, and ``detector.json`` everything else."""

import json
import zipfile
from dataclasses import asdict, fields
from pathlib import Path

import keras

from sedadapt.errors import InputError
from sedadapt.models.detector import Detector
from sedadapt.models.frontend import FrontEnd

FORMAT_VERSION = 1


def save_detector(detector: Detector, folder: Path) -> None:
    """Write a detector into a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = {field.name: getattr(detector, field.name) for field in fields(detector) if field.name != "model"}
    settings = {"format_version": FORMAT_VERSION, **settings, "front_end": asdict(detector.front_end)}
    detector.model.save(folder / "detector.keras")
    (folder / "detector.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")


def load_detector(folder: str | Path) -> Detector:
    """Read a model folder. Nothing in it is run: there is no pickle, and Keras loads in safe mode."""
    folder = Path(folder)
    for name in ("detector.json", "detector.keras"):
        if not (folder / name).is_file():
            raise InputError(f"{folder}: not a model folder; it has no {name}")
    try:
        settings = json.loads((folder / "detector.json").read_bytes())
        if (version := settings.pop("format_version")) != FORMAT_VERSION:
            raise InputError(f"{folder}: has format version {version}; this sedadapt reads {FORMAT_VERSION}")
        settings |= {"front_end": FrontEnd(**settings["front_end"]), "classes": tuple(settings["classes"])}
        model = keras.saving.load_model(folder / "detector.keras", compile=False, safe_mode=True)
        return Detector(model=model, **settings)
    except (ValueError, TypeError, KeyError, AttributeError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: cannot be loaded: {str(error).strip().splitlines()[0][:300]}") from error
