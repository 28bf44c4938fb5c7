"""Any folder of labelled audio."""

import re
import statistics
from typing import Any

import tensorflow_datasets as tfds

from sedadapt.audio import find_audio
from sedadapt.data.folders import labelled_folder
from sedadapt.data.splitting import SPLIT_SHARES, split_recordings
from sedadapt.errors import InputError
from tfds_builders.base import Example, SedBuilder, configs
from tfds_builders.sources import Sources


class Builder(SedBuilder):
    """The config is the name of a folder in ``manual_dir``."""

    LICENCE = "That of the folder's audio."
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    manual_dir/CONFIG/ holds audio with its labels, either directly or in the folders train, validation and test.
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
        folder = sources.manual(self.builder_config.name, "audio and its labels")
        if given := [split for split in SPLIT_SHARES if (folder / split).is_dir()]:
            if outside := [path for path in find_audio(folder) if path.relative_to(folder).parts[0] not in given]:
                raise InputError(f"{outside[0]}: expected all audio in the folders {', '.join(SPLIT_SHARES)}, or none")
            domains = {split: labelled_folder(folder / split, merge=False) for split in given}
        else:
            domains = split_recordings(labelled_folder(folder, merge=False), SPLIT_SHARES, seed=0)
        self._name_classes({label for domain in domains.values() for label in domain.classes})
        rates = [recording.sample_rate for domain in domains.values() for recording in domain.recordings]
        self.sample_rate = statistics.median_high(rates)
        return {split: [Example(*pair) for pair in domain] for split, domain in domains.items() if domain.recordings}
