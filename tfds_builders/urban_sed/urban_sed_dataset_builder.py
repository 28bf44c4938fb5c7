"""URBAN-SED 2.0.0 (Salamon et al., 2017)."""

from tfds_builders.base import Example, SedBuilder, configs, file_example
from tfds_builders.sources import Archive, Sources

ARCHIVES = {
    "urban": Archive(
        "https://zenodo.org/record/1324404/files/URBAN-SED_v2.0.0.tar.gz",
        "URBAN-SED_v2.0.0",
        "a2d24a2148ece7c021fcc079ee87c2dc",
    )
}
_FOLDERS = {"train": "train", "validation": "validate", "test": "test"}


class Builder(SedBuilder):
    """Ten-second soundscapes of ten urban classes over brown noise."""

    HOMEPAGE = "https://zenodo.org/record/1324404"
    LICENCE = "CC BY 4.0"
    MANUAL_DOWNLOAD_INSTRUCTIONS = (
        "Optional: URBAN-SED_v2.0.0.tar.gz, or the folder URBAN-SED_v2.0.0, saves the download."
    )
    BUILDER_CONFIGS = configs({"urban": "The whole data set."})
    classes = (
        *("air_conditioner", "car_horn", "children_playing", "dog_bark", "drilling"),
        *("engine_idling", "gun_shot", "jackhammer", "siren", "street_music"),
    )

    def _splits(self, sources: Sources) -> dict[str, list[Example]]:
        files = sources.fetch([ARCHIVES["urban"]])
        return {
            split: [
                file_example(audio, files.one(f"annotations/{folder}/{audio.stem}.txt"))
                for audio in files.inside(f"audio/{folder}", ".wav")
            ]
            for split, folder in _FOLDERS.items()
        }
