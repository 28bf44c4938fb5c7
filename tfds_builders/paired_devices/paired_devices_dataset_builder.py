"""Scenes recorded by two devices at once, like A-CRNN's SG-high and SG-low (Wei et al., 2020)."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from sedadapt.data.domain import LabelledDomain, Recording
from sedadapt.data.folders import labelled_folder, unlabelled_folder
from sedadapt.data.spans import excerpt
from sedadapt.data.splitting import SPLIT_SHARES, events_between, marks_between, split_recordings
from sedadapt.errors import InputError
from sedadapt.formats.names import Recordings, listing
from tfds_builders.base import Example, SedBuilder, configs
from tfds_builders.paired_devices.alignment import lag_seconds
from tfds_builders.sources import Sources, read_names

_LAYOUT = "high/ (audio and its labels), low/ (audio of the same names) and rain.txt (the rainy ones, one a line)"
_VARIANTS = {
    "": "every scene",
    "_unpaired": "training and validation scenes that the other device's unpaired config lacks, and every test scene",
    "_dry": "scenes without rain",
    "_rain": "scenes with rain",
}


class Builder(SedBuilder):
    """Twin recordings are aligned, cut to the time that they share, and always in the same split."""

    LICENCE = "That of the recordings given."
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"manual_dir/paired_devices/ holds {_LAYOUT}."
    BUILDER_CONFIGS = configs(
        {
            f"{device}{variant}": f"The {device}-quality device: {scenes}."
            for variant, scenes in _VARIANTS.items()
            for device in ("high", "low")
        }
    )
    EXTRA_FEATURES: ClassVar = {"rain": np.bool_}
    manual_folder = "paired_devices"

    def _splits(self, sources: Sources) -> dict[str, list[Example]]:
        folder = sources.manual(self.manual_folder, _LAYOUT)
        if missing := [name for name in ("high", "low", "rain.txt") if not (folder / name).exists()]:
            raise InputError(f"{folder}: expected {_LAYOUT}, found no {missing[0]}")
        high = labelled_folder(folder / "high", merge=False)
        self._name_classes(high.classes)
        twins, rainy = _twins(high, folder / "low"), _listed(folder / "rain.txt", high)
        device, _, variant = self.builder_config.name.partition("_")
        splits = {}
        for split, names in _split(high, folder).items():
            if variant == "unpaired" and split != "test":
                names = names[device == "low" :: 2]
            elif variant in ("dry", "rain"):
                names = [name for name in names if (name in rainy) == (variant == "rain")]
            examples = (_aligned(*twins[name], high, device) for name in names)
            splits[split] = [
                replace(each, extra={"rain": name in rainy}) for name, each in zip(names, examples, strict=True)
            ]
        splits["adaptation"] = splits["train"] + splits["validation"]
        return {split: examples for split, examples in splits.items() if examples} or splits


def _twins(high: LabelledDomain, low_folder: Path) -> dict[str, tuple[Recording, Recording]]:
    """Both devices' recordings by the high one's name. Names match without case or suffix."""
    highs, lows = _by_scene(high.recordings, high.name), _by_scene(unlabelled_folder(low_folder).recordings, low_folder)
    if single := sorted(highs.keys() ^ lows.keys()):
        raise InputError(f"{low_folder.parent}: expected each recording in both high/ and low/: {listing(single)}")
    return {recording.name: (recording, lows[scene]) for scene, recording in highs.items()}


def _by_scene(recordings: Iterable[Recording], folder: object) -> dict[str, Recording]:
    scenes: dict[str, Recording] = {}
    for recording in recordings:
        if (first := scenes.setdefault(recording.name.rpartition(".")[0].casefold(), recording)) is not recording:
            raise InputError(f"{folder}: expected one recording of a scene, found {first.name} and {recording.name}")
    return scenes


def _listed(path: Path, high: LabelledDomain) -> set[str]:
    names: dict[str, list] = {name: [] for name in read_names(path)}
    return set(Recordings(high.labels).rename(names, source=path, among="recording in high/"))


def _split(high: LabelledDomain, folder: Path) -> dict[str, list[str]]:
    """The scenes of each split: those in validation.txt and test.txt and the rest, or else 60/20/20."""
    lists = [folder / "validation.txt", folder / "test.txt"]
    if not any(path.exists() for path in lists):
        return {split: sorted(own.labels) for split, own in split_recordings(high, SPLIT_SHARES, seed=0).items()}
    validation, test = (_listed(path, high) for path in lists)
    if both := validation & test:
        raise InputError(f"{folder}: in both validation.txt and test.txt: {listing(sorted(both))}")
    train = high.labels.keys() - validation - test
    return {"train": sorted(train), "validation": sorted(validation), "test": sorted(test)}


def _aligned(high: Recording, low: Recording, labelled: LabelledDomain, device: str) -> Example:
    lag = lag_seconds(high, low)
    start, end = max(0.0, -lag), min(high.duration_seconds, low.duration_seconds - lag)
    shared = excerpt(high, start, end) if device == "high" else excerpt(low, start + lag, end + lag)
    events, marks = labelled.labels[high.name], labelled.marks.get(high.name, [])
    return Example(
        replace(shared, name=high.name), events_between(events, start, end), marks_between(marks, start, end)
    )
