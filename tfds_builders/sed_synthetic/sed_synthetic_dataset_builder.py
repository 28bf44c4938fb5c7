"""The demo's synthetic domains."""

from sedadapt.mixing.synthetic import CLASSES, SAMPLE_RATE, synthetic_domain
from tfds_builders.base import Example, SedBuilder, configs
from tfds_builders.sources import Sources

_MINUTES = {"train": 6, "validation": 2, "test": 2}


class Builder(SedBuilder):
    """Alarms, barks and breaking glass, all synthesised."""

    LICENCE = "MIT"
    BUILDER_CONFIGS = configs(
        {"studio": "Nearly silent between events.", "site": "Noise, other sounds, a room and a poor microphone."}
    )
    sample_rate = SAMPLE_RATE
    classes = CLASSES

    def _splits(self, sources: Sources) -> dict[str, list[Example]]:
        splits = {
            split: [Example(*pair) for pair in synthetic_domain(self.builder_config.name, split, minutes=minutes)]
            for split, minutes in _MINUTES.items()
        }
        return splits | {"adaptation": splits["train"] + splits["validation"]}
