"""``tfds:NAME/CONFIG:SPLIT`` as a domain."""

import contextlib
import io
import logging
import os
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from sedadapt.data.domain import LabelledDomain
from sedadapt.data.memory import checksum, computed_recording
from sedadapt.errors import InputError
from sedadapt.events import Event
from sedadapt.formats.tidy import merge_overlaps
from tfds_builders.base import SedBuilder

logger = logging.getLogger("sedadapt.tfds")

_NAME = re.compile(r"tfds:(?P<name>\w+)(?:[/\\](?P<config>[^:]+))?:(?P<split>.+)")


def load_domain(spec: str) -> LabelledDomain:
    """One split, prepared first if need be. ``TFDS_DATA_DIR`` and ``TFDS_MANUAL_DIR`` say where things are.

    The split may be any TFDS expression, such as ``train+validation`` or ``test[:10]``.
    """
    if not (match := _NAME.fullmatch(spec)):
        raise InputError(f"{spec}: expected tfds:NAME/CONFIG:SPLIT, such as tfds:voice/clean:train")
    builder = _prepared(spec, match["name"], match["config"])
    try:
        shards = builder.info.splits[match["split"]].file_instructions
    except (KeyError, ValueError, AssertionError):
        shards = []
    if not shards:
        raise InputError(f"{spec}: expected a split among {', '.join(builder.info.splits)}, got {match['split']!r}")
    classes, recordings, labels = builder.info.features["events"]["label"].names, {}, {}
    for shard in shards:
        for record in list(_records(Path(shard.filename)))[shard.skip :][: shard.take if shard.take >= 0 else None]:
            example = _example(builder.info.features, *record)
            name, audio, events = example["id"].decode(), example["audio"], example["events"]
            read = partial(_audio, builder.info.features, *record)
            recordings[name] = computed_recording(name, read, len(audio), int(example["sample_rate"]), checksum(audio))
            columns = zip(events["onset_seconds"], events["offset_seconds"], events["label"], strict=True)
            labels[name] = [Event(float(onset), float(offset), classes[label]) for onset, offset, label in columns]
    names = sorted(recordings)
    return LabelledDomain(
        spec, tuple(map(recordings.__getitem__, names)), merge_overlaps({n: labels[n] for n in names})
    )


def _prepared(spec: str, name: str, config: str | None) -> SedBuilder:
    builders: dict[str, Any] = {builder.name: builder for builder in SedBuilder.__subclasses__()}
    if name not in builders:
        raise InputError(f"{spec}: expected a data set among {', '.join(sorted(builders))}, got {name!r}")
    known = [each.name for each in builders[name].BUILDER_CONFIGS]
    if config not in known and (config or len(known) > 1) and not builders[name].TAKES_ANY_CONFIG:
        raise InputError(f"{spec}: expected a config among {', '.join(known)}, got {config!r}")
    data_dir = Path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser().absolute()
    manual_dir = Path(os.environ.get("TFDS_MANUAL_DIR") or data_dir / "downloads/manual").expanduser()
    builder = builders[name](config=config, data_dir=data_dir)
    stale = builder.is_stale(manual_dir)
    if stale:
        builder.data_path.rmtree()
        builder = builders[name](config=config, data_dir=data_dir)
    if not builder.is_prepared():
        logger.info("%s: preparing it in %s%s", spec, data_dir, ", as its files have changed" if stale else "")
        if not sys.stderr.isatty():
            tfds.disable_progress_bar()
        with contextlib.redirect_stdout(io.StringIO()):
            options = tfds.download.DownloadConfig(manual_dir=manual_dir, try_download_gcs=False)
            builder.download_and_prepare(download_config=options)
    if builder.info.file_format != tfds.core.FileFormat.TFRECORD:
        raise InputError(f"{builder.data_dir}: expected TFRecord files, got {builder.info.file_format.value}")
    return builder


def _records(path: Path) -> Iterator[tuple[Path, int, int]]:
    """The place and size of each record in a TFRecord file. TFDS reads only in order; a domain is read in any."""
    with path.open("rb") as file:
        while header := file.read(12):
            size = int.from_bytes(header[:8], "little")
            yield path, file.tell(), size
            if file.seek(size + 4, os.SEEK_CUR) > path.stat().st_size:
                raise InputError(f"{path}: is truncated; delete its folder to have it prepared again")


def _example(features: tfds.features.FeaturesDict, path: Path, start: int, size: int) -> dict[str, Any]:
    with path.open("rb") as file:
        file.seek(start)
        return tfds.as_numpy(features.deserialize_example(file.read(size)))


def _audio(features: tfds.features.FeaturesDict, path: Path, start: int, size: int) -> np.ndarray:
    return _example(features, path, start, size)["audio"]
