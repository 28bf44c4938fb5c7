"""The example schema that every builder shares."""

import abc
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from sedadapt.audio import walk
from sedadapt.data.domain import Recording
from sedadapt.data.folders import file_recording
from sedadapt.data.splitting import events_between
from sedadapt.data.truth import require_within
from sedadapt.errors import InputError
from sedadapt.events import Event, Mark
from sedadapt.formats import read_labels
from tfds_builders.sources import Sources, fingerprint

MAX_EXAMPLE_SAMPLES = 1 << 28
_STAMP = "manual_fingerprint.txt"


@dataclass(frozen=True)
class Example:
    """A recording with its events and marks, and the values of its builder's ``EXTRA_FEATURES``."""

    recording: Recording
    events: list[Event]
    marks: Sequence[Mark] = ()
    extra: Mapping[str, object] = field(default_factory=dict)


def file_example(audio: Path, labels: Path) -> Example:
    """An audio file with a label file of its own."""
    by_recording = read_labels(labels)
    if len(by_recording) > 1:
        raise InputError(f"{labels}: expected the events of {audio.name} alone, found {len(by_recording)} recordings")
    return Example(file_recording(audio, audio.name), next(iter(by_recording.values()), []))


class SedBuilder(tfds.core.GeneratorBasedBuilder):
    """A data set of recordings with timed events. A subclass states its facts and implements ``_splits``."""

    VERSION = tfds.core.Version("1.0.0")
    RELEASE_NOTES: ClassVar = {"1.0.0": "First version."}
    HOMEPAGE: ClassVar[str | None] = None
    LICENCE: ClassVar[str]
    TAKES_ANY_CONFIG: ClassVar[bool] = False
    EXTRA_FEATURES: ClassVar[Mapping[str, Any]] = {}

    sample_rate = 44_100
    """All audio is resampled to this."""
    classes: tuple[str, ...] | None = None
    """None if only the labels tell. ``_splits`` then calls ``_name_classes``."""
    manual_folder: str | None = None
    """The folder in ``manual_dir`` that holds the user's own files, which they may yet change."""

    @abc.abstractmethod
    def _splits(self, sources: Sources) -> Mapping[str, Iterable[Example]]:
        """The examples of each split."""

    def is_stale(self, manual_dir: Path) -> bool:
        """Whether the user's files have changed since they were prepared."""
        stamp = self.data_path / _STAMP
        if not (self.manual_folder and (manual_dir / self.manual_folder).is_dir() and stamp.exists()):
            return False
        return stamp.read_text() != fingerprint(walk(manual_dir / self.manual_folder))

    def _name_classes(self, classes: Collection[str]) -> None:
        for feature in ("events", "marks"):
            self.info.features[feature]["label"].names = sorted(classes)

    def _info(self) -> tfds.core.DatasetInfo:
        features = tfds.features
        # As bytes, because TFRecord stores every other float in 32 bits.
        exact = features.Tensor(shape=(), dtype=np.float64, encoding=features.Encoding.BYTES)
        event = {"onset_seconds": exact, "offset_seconds": exact, "label": features.ClassLabel(names=self.classes)}
        mark = {
            "start_seconds": exact,
            "end_seconds": exact,
            "label": features.ClassLabel(names=self.classes, doc="-1 for every class."),
            "value": exact,
            "tag": np.bool_,
        }
        marks_doc = (
            "Stretches where a class is not simply absent between events: it has a value from 0 to 1, or NaN for "
            "unknown. With tag, it is somewhere in the stretch. A later mark overrides an earlier one."
        )
        audio_doc = "Mono, with full scale at 1."
        example = {
            "audio": features.Tensor(shape=(None,), dtype=np.float32, encoding=features.Encoding.BYTES, doc=audio_doc),
            "sample_rate": features.Scalar(np.int32, doc="In Hz; the same throughout a config."),
            "events": features.Sequence(event, doc="Events of one class may overlap."),
            "marks": features.Sequence(mark, doc=marks_doc),
            "id": features.Text(doc="The recording's file name."),
            "domain": features.Text(doc="The config's name."),
            **self.EXTRA_FEATURES,
        }
        info = self.dataset_info_from_configs(
            features=features.FeaturesDict(example),
            supervised_keys=("audio", "events"),
            homepage=self.HOMEPAGE,
            license=self.LICENCE,
        )
        # TFDS's bucket has none of these, and each look there leaves an empty temporary folder behind.
        info.initialize_from_bucket = lambda: None
        return info

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator]:
        sources = Sources(dl_manager)
        splits = self._splits(sources)
        if empty := [split for split, examples in splits.items() if not examples]:
            raise InputError(f"{self.name}/{self.builder_config.name}: expected recordings for {empty[0]}, found none")
        if self.manual_folder and sources.manual_dir:
            (self.data_path / _STAMP).write_text(fingerprint(walk(sources.manual_dir / self.manual_folder)))
        return {split: self._generate_examples(examples) for split, examples in splits.items()}

    def _generate_examples(self, examples: Iterable[Example]) -> Iterator[tuple[str, dict[str, object]]]:
        classes = self.info.features["events"]["label"].names
        for example in examples:
            name, seconds = example.recording.name, example.recording.duration_seconds
            if unknown := sorted({event.label for event in example.events} - set(classes)):
                raise InputError(f"{self.name}: {name}: expected labels among {', '.join(classes)}, got {unknown[0]!r}")
            if seconds * self.sample_rate > MAX_EXAMPLE_SAMPLES:
                most = MAX_EXAMPLE_SAMPLES // self.sample_rate // 60
                raise InputError(f"{self.name}: {name}: a TFDS example holds at most {most} minutes at this rate")
            require_within(example.events, name, seconds, self.name)
            events = events_between(example.events, 0, seconds)
            features = {
                "audio": example.recording.read(self.sample_rate),
                "sample_rate": self.sample_rate,
                "events": {
                    "onset_seconds": [event.onset_seconds for event in events],
                    "offset_seconds": [event.offset_seconds for event in events],
                    "label": [classes.index(event.label) for event in events],
                },
                "marks": {
                    "start_seconds": [float(mark.start_seconds) for mark in example.marks],
                    "end_seconds": [float(mark.end_seconds) for mark in example.marks],
                    "label": [-1 if mark.label is None else classes.index(mark.label) for mark in example.marks],
                    "value": [math.nan if mark.value is None else float(mark.value) for mark in example.marks],
                    "tag": [mark.tag for mark in example.marks],
                },
                "id": name,
                "domain": self.builder_config.name,
            }
            yield name, {**features, **example.extra}


def configs(descriptions: Mapping[str, str]) -> list[tfds.core.BuilderConfig]:
    """A config for each name."""
    return [tfds.core.BuilderConfig(name=name, description=text) for name, text in descriptions.items()]
