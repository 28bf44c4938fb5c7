"""TFDS's own harness, on archives that stand in for the downloads."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import ClassVar
from unittest import mock

import tensorflow_datasets as tfds

import tfds_builders as builders
from tests.builders import miniatures


class Miniature:
    SKIP_CHECKSUMS = True  # TFDS's are SHA-256. The builders check the published MD5 themselves.
    OVERLAPPING_SPLITS: ClassVar = ["adaptation"]

    @classmethod
    def setUpClass(cls):
        cls.EXAMPLE_DIR = root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        if generate := getattr(miniatures, cls.DATASET_CLASS.name, None):
            generate(root)
        if archives := getattr(sys.modules[cls.DATASET_CLASS.__module__], "ARCHIVES", None):
            cls.enterClassContext(mock.patch.dict(archives, miniatures.publish(archives, root, root / "published")))
        super().setUpClass()

    def setUp(self):
        def download(url, file):
            file.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.EXAMPLE_DIR / "published" / file.name, file)

        self.enterContext(mock.patch("tfds_builders.sources.download", download))
        super().setUp()

    def test_states_its_citation_and_licence(self):
        info = self.builder.info
        assert info.citation.startswith("@") and info.description and info.redistribution_info.license


class TestVoice(Miniature, tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = builders.voice.Builder
    BUILDER_CONFIG_NAMES_TO_TEST: ClassVar = ["clean", "indoor-3db"]
    SPLITS: ClassVar = {"train": 2, "validation": 1, "test": 1, "adaptation": 3}


class TestTut(Miniature, tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = builders.tut_sound_events_2017.Builder
    BUILDER_CONFIG_NAMES_TO_TEST: ClassVar = ["acrnn"]
    SPLITS: ClassVar = {"train": 6, "validation": 2, "test": 2, "adaptation": 8}


class TestPairedDevices(Miniature, tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = builders.paired_devices.Builder
    BUILDER_CONFIG_NAMES_TO_TEST: ClassVar = ["low"]
    SPLITS: ClassVar = {"train": 6, "validation": 2, "test": 2, "adaptation": 8}


class TestDesedSynthetic(Miniature, tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = builders.desed.Builder
    BUILDER_CONFIG_NAMES_TO_TEST: ClassVar = ["synthetic"]
    SPLITS: ClassVar = {"train": 3, "validation": 2}


class TestDesedReal(TestDesedSynthetic):
    BUILDER_CONFIG_NAMES_TO_TEST: ClassVar = ["real"]
    SPLITS: ClassVar = {"adaptation": 4, "test": 4}


class TestUrbanSed(Miniature, tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = builders.urban_sed.Builder
    SPLITS: ClassVar = {"train": 2, "validation": 1, "test": 1}


class TestFolder(Miniature, tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = builders.sed_folder.Builder
    SPLITS: ClassVar = {"train": 3, "validation": 1, "test": 1}

    def _make_builder(self, config=None):
        return super()._make_builder("garden")


class TestSynthetic(Miniature, tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = builders.sed_synthetic.Builder
    BUILDER_CONFIG_NAMES_TO_TEST: ClassVar = ["site"]
    SPLITS: ClassVar = {"train": 1, "validation": 1, "test": 1, "adaptation": 2}

    def setUp(self):
        minutes = sys.modules[self.DATASET_CLASS.__module__]._MINUTES
        self.enterContext(mock.patch.dict(minutes, dict.fromkeys(minutes, 0.25)))
        super().setUp()
