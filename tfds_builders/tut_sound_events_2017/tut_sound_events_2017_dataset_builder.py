"""TUT Sound Events 2017, the data of DCASE 2017 task 3."""

from dataclasses import replace
from pathlib import PurePosixPath

from tfds_builders.base import Example, SedBuilder, configs, file_example
from tfds_builders.sources import Archive, Files, Sources, read_names

_DEVELOPMENT = "TUT-sound-events-2017-development"
_EVALUATION = "TUT-sound-events-2017-evaluation"
ARCHIVES = {
    f"{top}.{part}": Archive(f"https://zenodo.org/record/{record}/files/{top}.{part}.zip", top, md5)
    for record, top, part, md5 in [
        (814831, _DEVELOPMENT, "audio.1", "6f1cd31592b8240a14be3ee513db6a23"),
        (814831, _DEVELOPMENT, "audio.2", "adcff03341b84dc8d35f035b93c1efa0"),
        (814831, _DEVELOPMENT, "meta", "50e870b3a89ed3452e2a35b508840929"),
        (1040179, _EVALUATION, "audio", "1d3aa81896be0f142130ca9ca7a2b871"),
        (1040179, _EVALUATION, "meta", "a951598abaea87296ca409e30fb0b379"),
    ]
}
_NOT_IN_ACRNN = "brakes squeaking"
_ACRNN_CLASSES = ("car", "children", "large vehicle", "people speaking", "people walking")


class Builder(SedBuilder):
    """Street recordings with six classes."""

    HOMEPAGE = "https://zenodo.org/record/814831"
    LICENCE = "Tampere University of Technology's end-user licence: non-commercial use only."
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Optional: the zip files, or the two folders that they unpack to, save the download."
    BUILDER_CONFIGS = configs(
        {f"fold{fold}": f"Fold {fold} of the development set." for fold in range(1, 5)}
        | {
            "evaluation": "The development set for training, and the evaluation set for testing.",
            "acrnn": "A-CRNN's five classes: fold 1 for training and validation, and the evaluation set for testing.",
        }
    )

    @property
    def classes(self) -> tuple[str, ...]:  # type: ignore[override]
        return _ACRNN_CLASSES if self.builder_config.name == "acrnn" else (_NOT_IN_ACRNN, *_ACRNN_CLASSES)

    def _splits(self, sources: Sources) -> dict[str, list[Example]]:
        config = self.builder_config.name
        is_fold = config.startswith("fold")
        files = sources.fetch([each for each in ARCHIVES.values() if each.folder == _DEVELOPMENT or not is_fold])
        fold = config if is_fold else "fold1"
        held_out = _listed(files, f"street_{fold}_test.txt")
        development = self._examples(files, _DEVELOPMENT)
        for name in held_out:
            files.one(f"{_DEVELOPMENT}/audio/street/{name}")
        train = [example for example in development if example.recording.name not in held_out]
        rest = [example for example in development if example.recording.name in held_out]
        if is_fold:
            return {"train": train, "test": rest}
        test = self._examples(files, _EVALUATION)
        if config == "evaluation":
            return {"train": development, "test": test}
        return {"train": train, "validation": rest, "test": test, "adaptation": development}

    def _examples(self, files: Files, top: str) -> list[Example]:
        # Paths start at the top folder, as non_verified/meta/street holds other annotations of the same names.
        stems = {path.stem for path in files.inside(f"{top}/meta/street", ".ann")}
        stems |= {path.stem for path in files.inside(f"{top}/audio/street", ".wav")}
        examples = [
            file_example(files.one(f"{top}/audio/street/{stem}.wav"), files.one(f"{top}/meta/street/{stem}.ann"))
            for stem in sorted(stems)
        ]
        if _NOT_IN_ACRNN in self.classes:
            return examples
        return [replace(each, events=[e for e in each.events if e.label != _NOT_IN_ACRNN]) for each in examples]


def _listed(files: Files, name: str) -> set[str]:
    return {PurePosixPath(path).name for path in read_names(files.one(f"{_DEVELOPMENT}/evaluation_setup/{name}"))}
