"""Any folder of audio, with timed labels, tags or neither."""

import re
import statistics
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds

from sedadapt.audio import find_audio
from sedadapt.data.domain import LabelledDomain
from sedadapt.data.folders import has_labels, labelled_folder, unlabelled_folder
from sedadapt.data.splitting import SPLIT_SHARES, split_recordings
from sedadapt.errors import InputError
from sedadapt.events import Mark
from tfds_builders.base import Example, SedBuilder, configs
from tfds_builders.sources import Sources, logger

_SPLITS = (*SPLIT_SHARES, "unlabelled")


class Builder(SedBuilder):
    """The config is the name of a folder in ``manual_dir``."""

    LICENCE = "That of the folder's audio."
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    manual_dir/CONFIG/ holds audio, with or without labels: directly, or in the folders train, validation, test and
    unlabelled.
    """
    BUILDER_CONFIGS = configs({"recordings": "The folder recordings. Any other folder's name is a config too."})
    TAKES_ANY_CONFIG = True

    def __init__(self, *, config: str | tfds.core.BuilderConfig | None = None, **options: Any) -> None:
        name = config if isinstance(config, str) else (config or self.BUILDER_CONFIGS[0]).name
        if not re.fullmatch(r"\w[\w+.-]*", name):
            raise InputError(
                f"sed_folder: expected a folder's name as the config, of letters, digits and _+.-; got {name!r}"
            )
        self.manual_folder = name
        own = tfds.core.BuilderConfig(name=name, description=f"The folder {name}.")
        super().__init__(config=self.builder_configs.get(name, own), **options)

    def _splits(self, sources: Sources) -> dict[str, list[Example]]:
        folder = sources.manual(self.builder_config.name, "audio")
        if given := [split for split in _SPLITS if (folder / split).is_dir()]:
            if outside := [path for path in find_audio(folder) if path.relative_to(folder).parts[0] not in given]:
                raise InputError(f"{outside[0]}: expected all audio in the folders {', '.join(_SPLITS)}, or none")
            splits = {split: _examples(_domain(folder / split)) for split in given}
        elif (whole := _domain(folder)).classes:
            parts = split_recordings(whole, SPLIT_SHARES, seed=0)
            splits = {split: _examples(part) for split, part in parts.items() if part.recordings}
        else:
            splits = {"train": _examples(whole)}
        every = [example for split in splits.values() for example in split]
        marked = {mark.label for example in every for mark in example.marks if mark.label}
        self._name_classes(marked | {event.label for example in every for event in example.events})
        self.sample_rate = statistics.median_high(example.recording.sample_rate for example in every)
        return splits


def _domain(folder: Path) -> LabelledDomain:
    """Audio with no label file is marked unknown throughout."""
    if has_labels(folder):
        return labelled_folder(folder, merge=False)
    logger.info("%s: has no label files; storing its audio as unlabelled", folder)
    audio = unlabelled_folder(folder)
    names = [recording.name for recording in audio.recordings]
    return LabelledDomain(
        audio.name, audio.recordings, {name: [] for name in names}, {name: [Mark()] for name in names}
    )


def _examples(domain: LabelledDomain) -> list[Example]:
    return [Example(recording, events, domain.marks.get(recording.name, ())) for recording, events in domain]
