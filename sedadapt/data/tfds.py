"""``tfds:NAME/CONFIG:SPLIT`` as a domain: any TFDS data set with the features that docs/datasets.md lists.

A package makes its builders known with an entry point in the group ``sedadapt.tfds_builders``.
"""

import contextlib
import io
import logging
import math
import os
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sedadapt.audio.channels import chosen_channel, require_channel, using_channel
from sedadapt.data.domain import Domain, LabelledDomain, Recording
from sedadapt.data.memory import checksum, computed_recording
from sedadapt.errors import InputError
from sedadapt.events import Event, Mark
from sedadapt.formats.tidy import merge_overlaps
from sedadapt.quiet import import_tensorflow

if TYPE_CHECKING:
    from tensorflow_datasets.core import DatasetBuilder

log = logging.getLogger(__name__)

_NAME = re.compile(r"tfds:(?P<name>\w+)(?:[/\\](?P<config>[^:]+))?:(?P<split>.+)")
_FEATURES = ("audio", "sample_rate", "events", "id")
_READING = threading.Lock()  # Threads that want the same page read it once.


def is_tfds(data: object) -> bool:
    """Whether this names a TFDS data set. A command line's argument may have been made into a path."""
    return isinstance(data, str | Path) and str(data).startswith("tfds:")


def tfds_domain(spec: str) -> LabelledDomain | Domain:
    """A split, prepared first if need be, with its labels if it has any.

    The split may be any TFDS expression, such as ``train+validation`` or ``test[:10]``. Recordings keep TFDS's order,
    in which they are quickest to read. ``TFDS_DATA_DIR`` and ``TFDS_MANUAL_DIR`` say where things are.
    """
    if not (match := _NAME.fullmatch(spec)):
        raise InputError(f"{spec}: expected tfds:NAME/CONFIG:SPLIT, such as tfds:voice/clean:train")
    import_tensorflow()
    builder = _prepared(spec, match["name"], match["config"])
    classes = builder.info.features["events"]["label"].names
    pages = _pages(spec, builder, match["split"])
    examples = _named(spec, [example for page in pages for example in _examples(page, classes)])
    recordings = tuple(each.recording for each in examples)
    if all(each.marks == (Mark(),) and not each.events for each in examples):
        return Domain(spec, recordings)
    labels = merge_overlaps({each.recording.name: list(each.events) for each in examples})
    marks = {each.recording.name: list(each.marks) for each in examples if each.marks}
    return LabelledDomain(spec, recordings, labels, marks)


def _prepared(spec: str, name: str, config: str | None) -> "DatasetBuilder":
    import tensorflow_datasets as tfds

    data_dir = Path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser().absolute()
    manual_dir = Path(os.environ.get("TFDS_MANUAL_DIR") or data_dir / "downloads/manual").expanduser()
    require_channel(spec, chosen_channel(), 1)
    builder = _builder(spec, name, config, data_dir)
    if stale := hasattr(builder, "is_stale") and builder.is_stale(manual_dir):
        builder.data_path.rmtree()
        builder = _builder(spec, name, config, data_dir)
    if not builder.is_prepared():
        log.info("%s: preparing it in %s%s", spec, data_dir, ", as its files have changed" if stale else "")
        if not sys.stderr.isatty():
            tfds.disable_progress_bar()
        with contextlib.redirect_stdout(io.StringIO()), using_channel(None):  # What is stored serves every later job.
            options = tfds.download.DownloadConfig(manual_dir=manual_dir, try_download_gcs=False)
            builder.download_and_prepare(download_config=options)
    if builder.info.file_format != tfds.core.FileFormat.TFRECORD:
        raise InputError(f"{builder.data_dir}: expected TFRecord files, got {builder.info.file_format.value}")
    return builder


def _builder(spec: str, name: str, config: str | None, data_dir: Path) -> "DatasetBuilder":
    """The builder that is registered under a name, or else the data that one has prepared."""
    import tensorflow_datasets as tfds

    packages = [plugin.load() for plugin in entry_points(group="sedadapt.tfds_builders")]
    offered = [each for package in packages for each in getattr(package, "__all__", ())]
    among = f"a data set among {', '.join(sorted(offered))}, or another with the features {', '.join(_FEATURES)}"
    try:
        kind = tfds.builder_cls(name)
    except tfds.core.DatasetNotFoundError:
        try:
            builder = tfds.builder(f"{name}/{config}" if config else name, data_dir=data_dir)
        except (tfds.core.DatasetNotFoundError, ValueError):
            raise InputError(f"{spec}: expected {among}; got {name!r}") from None
    else:
        known = [each.name for each in kind.BUILDER_CONFIGS]
        if config not in known and (config or len(known) > 1) and not getattr(kind, "TAKES_ANY_CONFIG", False):
            raise InputError(f"{spec}: expected a config among {', '.join(known) or 'none'}, got {config!r}")
        builder = kind(config=config, data_dir=data_dir)
    if not all(feature in builder.info.features for feature in _FEATURES):
        raise InputError(f"{spec}: expected {among}; got {name!r}")
    return builder


@dataclass(frozen=True)
class _Page:
    """One of ``count`` even parts of a split, about a shard long. TFDS reads only in order; a domain is read in any."""

    folder: str
    prepared_ns: int
    split: str
    index: int
    count: int

    def examples(self) -> Iterator[dict[str, Any]]:
        import tensorflow as tf
        import tensorflow_datasets as tfds

        options = tf.data.Options()
        options.autotune.enabled = False  # Closing the data set would wait for that thread to wake.
        reading = tfds.ReadConfig(options=options, try_autocache=False, skip_prefetch=True, interleave_cycle_length=1)
        part = tfds.even_splits(self.split, self.count)[self.index]
        try:
            yield from (
                tfds.builder_from_directory(self.folder).as_dataset(part, read_config=reading).as_numpy_iterator()
            )
        except tf.errors.OpError as error:
            raise InputError(f"{self.folder}: is damaged; delete it to have it prepared again") from error


@dataclass(frozen=True)
class _Example:
    split: str
    recording: Recording
    events: tuple[Event, ...]
    marks: tuple[Mark, ...]


def _pages(spec: str, builder: "DatasetBuilder", expression: str) -> list[_Page]:
    splits, pages = builder.info.splits, []
    for part in splits if expression == "all" else map(str.strip, expression.split("+")):
        try:
            shards = len(splits[part].file_instructions)
        except (KeyError, ValueError, AssertionError):
            shards = 0
        if not shards:
            raise InputError(f"{spec}: expected a split among {', '.join(splits)}, got {part!r}")
        prepared_ns = Path(builder.data_dir, "dataset_info.json").stat().st_mtime_ns
        pages += [_Page(builder.data_dir, prepared_ns, part, index, shards) for index in range(shards)]
    return pages


def _examples(page: _Page, classes: list[str]) -> Iterator[_Example]:
    for index, example in enumerate(page.examples()):
        audio, rate = example["audio"], int(example["sample_rate"])
        if audio.ndim != 1 or audio.dtype != np.float32:
            raise InputError(f"{page.folder}: expected audio as float32 [samples], got {audio.dtype} {audio.shape}")
        read = partial(_audio, page, index)
        recording = computed_recording(example["id"].decode(), read, len(audio), rate, checksum(audio))
        events = (
            Event(row["onset_seconds"], row["offset_seconds"], classes[row["label"]])
            for row in _rows(example["events"])
        )
        marks = (
            Mark(
                row["start_seconds"],
                row["end_seconds"],
                None if row["label"] < 0 else classes[row["label"]],
                None if math.isnan(row["value"]) else row["value"],
                row["tag"],
            )
            for row in _rows(example.get("marks", {}))
        )
        yield _Example(page.split.partition("[")[0], recording, tuple(events), tuple(marks))


def _rows(columns: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _named(spec: str, examples: list[_Example]) -> list[_Example]:
    """Each example once. If different ones share a name, every name starts with its split."""
    distinct: dict[tuple, _Example] = {}
    for each in examples:
        distinct.setdefault((each.recording.name, each.recording.fingerprint, each.events, each.marks), each)
    if repeats := len(examples) - len(distinct):
        log.info("%s: its splits overlap; reading %d repeated recordings once", spec, repeats)
    examples = list(distinct.values())
    if len({each.recording.name for each in examples}) == len(examples):
        return examples
    log.info("%s: recordings share a name, so each is called SPLIT/NAME", spec)
    named: dict[str, _Example] = {}
    for each in examples:
        if (name := f"{each.split}/{each.recording.name}") in named:
            raise InputError(f"{spec}: expected one recording called {name}, found several")
        named[name] = replace(each, recording=replace(each.recording, name=name))
    return list(named.values())


def _audio(page: _Page, index: int) -> np.ndarray:
    with _READING:
        return _page_audio(page)[index]


@lru_cache(maxsize=2)
def _page_audio(page: _Page) -> list[np.ndarray]:
    return [example["audio"] for example in page.examples()]
