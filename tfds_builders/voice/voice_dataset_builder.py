"""VOICe (Gharib et al., 2019)."""

import re

from sedadapt.audio import walk
from sedadapt.errors import InputError
from tfds_builders.archives import ARCHIVE_SUFFIXES
from tfds_builders.base import Example, SedBuilder, configs, file_example
from tfds_builders.sources import Archive, Files, Sources, read_names

ARCHIVES = {
    "clean": Archive(
        "https://zenodo.org/records/3514950/files/VOICe_clean.7z",
        "voice/clean",
        "511838a9a2036ebfdc430dba85700a88",
        md5_is_sure=False,
    )
}
_LISTS = {"train": "training", "validation": "validation", "test": "test"}


class Builder(SedBuilder):
    """Baby cries, breaking glass and gunshots, clean and over three kinds of scene."""

    HOMEPAGE = "https://zenodo.org/records/3514950"
    LICENCE = "See the homepage. It is made from TUT and TAU data for non-commercial use, so treat it as such."
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    The clean domain is downloaded. For the others, get the archives from the homepage and put them, packed or
    unpacked, in manual_dir/voice/3dB/ and manual_dir/voice/9dB/.
    """
    BUILDER_CONFIGS = configs(
        {"clean": "No background."}
        | {
            f"{scene}-{snr}db": f"Over {scene} scenes, at an SNR of -{snr} dB."
            for scene in ("vehicle", "outdoor", "indoor")
            for snr in (3, 9)
        }
    )
    classes = ("babycry", "glassbreak", "gunshot")

    def _splits(self, sources: Sources) -> dict[str, list[Example]]:
        scene, _, snr = self.builder_config.name.removesuffix("db").partition("-")
        prefix, files = (scene, _noisy(sources, snr)) if snr else ("synthetic", sources.fetch([ARCHIVES["clean"]]))
        splits = {
            split: [
                file_example(files.one(name), files.one(name.removesuffix(".wav") + ".txt"))
                for name in read_names(files.one(f"{prefix}_source_{word}.txt"))
            ]
            for split, word in _LISTS.items()
        }
        return splits | {"adaptation": splits["train"] + splits["validation"]}


def _noisy(sources: Sources, snr: str) -> Files:
    """Both SNRs use the same file names, so the name of a folder or archive has to tell them apart."""
    expected = f"a folder {snr}dB/ that holds the -{snr} dB archives from {Builder.HOMEPAGE}, packed or unpacked"
    folder = sources.manual("voice", expected)
    entries = [path for path in sorted(folder.iterdir()) if re.match(rf"(?!\.)(.*\D)?0?{snr}[ _]?db", path.name, re.I)]
    if not entries:
        raise InputError(f"{folder}: expected {expected}")
    folders = [path for path in entries if path.is_dir()]
    loose = entries + [path for each in folders for path in walk(each)]
    # An archive that lies beside its own unpacked content would double every file.
    if any(path.suffix == ".wav" for path in loose):
        return Files(folders)
    archives = [path for path in loose if path.name.lower().endswith(ARCHIVE_SUFFIXES) and path.is_file()]
    return Files(folders + [sources.unpacked(path) for path in archives])
