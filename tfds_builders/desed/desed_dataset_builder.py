"""The parts of DESED (Turpault et al., 2019) whose audio can be downloaded."""

from collections import Counter, defaultdict

from sedadapt.data.folders import file_recording
from sedadapt.data.splitting import split_groups
from sedadapt.errors import InputError
from sedadapt.formats import read_labels
from sedadapt.formats.names import listing
from tfds_builders.base import Example, SedBuilder, configs
from tfds_builders.sources import Archive, Files, Sources, logger

ARCHIVES = {
    "synthetic": Archive("https://zenodo.org/record/6026841/files/dcase_synth.zip", "dcase_synth"),
    "real": Archive(
        "https://zenodo.org/record/4560759/files/DESED_public_eval.tar.gz",
        "DESED_public_eval",
        "c1bf328257523f7e93244f3c1b160eb4",
    ),
}


class Builder(SedBuilder):
    """Ten-second clips of ten domestic classes."""

    HOMEPAGE = "https://github.com/turpaultn/DESED"
    LICENCE = "The public evaluation set: CC BY 4.0. The synthetic set: see https://zenodo.org/record/6026841."
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    Optional: dcase_synth.zip and DESED_public_eval.tar.gz, or the folders dcase_synth and DESED_public_eval, save
    the download.
    """
    BUILDER_CONFIGS = configs(
        {
            "synthetic": "The synthetic training and validation soundscapes.",
            "public_eval": "The public evaluation set of real recordings, whole.",
            "real": "The public evaluation set, halved by video into adaptation and test. This split is sedadapt's.",
        }
    )
    sample_rate = 16_000
    classes = (
        *("Alarm_bell_ringing", "Blender", "Cat", "Dishes", "Dog"),
        *("Electric_shaver_toothbrush", "Frying", "Running_water", "Speech", "Vacuum_cleaner"),
    )

    def _splits(self, sources: Sources) -> dict[str, list[Example]]:
        if self.builder_config.name == "synthetic":
            files = sources.fetch([ARCHIVES["synthetic"]])
            folders = {split: f"{split}/synthetic21_{split}/soundscapes" for split in ("train", "validation")}
            return {split: _examples(files, f"audio/{at}", f"metadata/{at}.tsv") for split, at in folders.items()}
        files = sources.fetch([ARCHIVES["real"]])
        examples = _examples(files, "audio/eval/public", "eval/public.tsv", "eval/public.csv")
        if self.builder_config.name == "public_eval":
            return {"test": examples}
        videos: dict[str, Counter] = defaultdict(Counter)
        for example in examples:
            videos[_video(example)].update(event.label for event in example.events)
        shares = {"test": 0.5, "adaptation": 0.5}
        homes = split_groups(videos, shares, seed=0)
        return {split: [example for example in examples if homes[_video(example)] == split] for split in shares}


def _examples(files: Files, audio_folder: str, *tables: str) -> list[Example]:
    """The clips that have both audio and labels. Published counts of the two differ, so a few may lack one."""
    table = files.one(*tables)
    labels, audio = read_labels(table), {path.name: path for path in files.inside(audio_folder, ".wav")}
    both, unmatched = sorted(labels.keys() & audio.keys()), sorted(labels.keys() ^ audio.keys())
    if len(unmatched) > len(both) / 4:
        raise InputError(f"{table}: expected rows for the files in {audio_folder}; unmatched: {listing(unmatched)}")
    if unmatched:
        logger.warning("%s: leaving out clips that lack audio or labels: %s", table, listing(unmatched))
    return [Example(file_recording(audio[name], name), labels[name]) for name in both]


def _video(example: Example) -> str:
    """A clip is called ``VIDEO_START_END.wav``."""
    return example.recording.name.rsplit("_", 2)[0]
