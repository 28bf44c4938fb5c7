"""A folder of class folders, or TUT Rare Sound Events' sources, as isolated events."""

import logging
import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sedadapt.audio import AudioInfo, find_audio, probe, read_audio
from sedadapt.data.domain import LabelledDomain
from sedadapt.data.folders import has_labels, labelled_folder
from sedadapt.data.memory import Spool
from sedadapt.data.splitting import split_groups
from sedadapt.errors import InputError
from sedadapt.events import Event, Mark
from sedadapt.formats.annotations import span_of
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.mixing.mixer import Clip
from sedadapt.progress import Progress, no_progress

logger = logging.getLogger(__name__)

BACKGROUND_FOLDERS = ("background", "backgrounds", "background_noise", "noise", "silence")
MAX_CLIP_FILE_SECONDS = 1_800
LONGEST_EVENT_SECONDS = 6
"""A longer stretch that trimming leaves is a tag. Collections of single events have clips of up to 5 s."""

_NOT_CLASSES = {"audio", "wav", "wavs", "clips", "recordings", "data", "events", "validation", "test", "unlabelled"}
_FRAME_SECONDS = 0.01
_EDGE_DB = 30
_CORE_DB = 20
_PAUSE_SECONDS = 0.5
_FADE_SECONDS = 0.001
_SOURCE_NAMES = (
    re.compile(r"\d-(\d+)-[A-Z]-\d+"),  # ESC-50
    re.compile(r"(\d+)-\d+-\d+-\d+"),  # UrbanSound8K
    re.compile(r"(.+)[_-]\d+"),
)


@dataclass(frozen=True)
class ClipFolder:
    """A folder's audio files, those in its background folders, and its ``labels`` if its folders are not classes."""

    root: Path
    files: dict[Path, AudioInfo]
    backgrounds: list[Path]
    labels: LabelledDomain | None = None

    @property
    def sample_rate(self) -> int:
        """The median rate of the clips."""
        return statistics.median_high(info.sample_rate for info in self.files.values())


def find_clips(folder: Path, options: LabelOptions = USUAL) -> ClipFolder:
    """Look through a folder of class folders, a labelled folder, or TUT Rare Sound Events at any depth."""
    paths = find_audio(folder)
    if rare := [path for path in paths if path.parent.parent.name == "events" and _sidecar(path).is_file()]:
        folder = rare[0].parent.parent
        paths = [path for path in paths if path.is_relative_to(folder)]
    elif paths and has_labels(folder, options):
        labels = labelled_folder(folder, replace(options, checked=options.checked or "all"))  # Only events are used.
        return ClipFolder(folder, _probed(folder / name for name in labels.labels), [], labels)
    if loose := [path for path in paths if path.parent == folder]:
        raise InputError(f"{loose[0]}: expected clips in a folder per class, such as {folder / 'dog' / loose[0].name}")
    if outer := [name for path in paths if (name := path.relative_to(folder).parts[0]).lower() in _NOT_CLASSES]:
        raise InputError(f"{folder}: expected label files or a folder of clips per class, but {outer[0]}/ is no class")
    is_background = {path: path.relative_to(folder).parts[0].lower().strip("_") in BACKGROUND_FOLDERS for path in paths}
    if not (files := _probed(path for path in paths if not is_background[path])):
        raise InputError(f"{folder}: expected a folder of audio clips for each class, found none")
    return ClipFolder(folder, files, [path for path in paths if is_background[path]])


def read_clips(folder: ClipFolder, sample_rate: int, progress: Progress = no_progress) -> list[Clip]:
    """Trim each file to the isolated events in it. A clip's audio is named after its file."""
    clips, spool = [], Spool()
    for done, path in enumerate(folder.files, 1):
        samples = read_audio(path, sample_rate)
        if not (cuts := _cuts(folder, path, samples, sample_rate)):
            logger.warning("%s: holds no event%s, and is left out", path, " of one class alone" * bool(folder.labels))
        for label, start, end, tag in cuts:
            audio = spool.recording(str(path), _faded(samples[start:end], sample_rate), sample_rate)
            clips.append(Clip(label, _source(path), audio, tag))
        progress("Trimming clips", done, len(folder.files))
    classes = folder.labels.classes if folder.labels else {_class_folder(folder, path) for path in folder.files}
    if lost := set(classes) - {clip.label for clip in clips}:
        if folder.labels:
            raise InputError(f"{folder.root}: no stretch holds only {min(lost)}, so it gives no clips")
        raise InputError(f"{folder.root / min(lost)}: every clip is silent")
    if not clips:
        raise InputError(f"{folder.root}: its labels hold no events")
    if tags := sum(clip.tag for clip in clips):
        logger.info(
            "%s: %d of %d clips are over %d s even when trimmed, so they are tags: the class is somewhere in each",
            *(folder.root, tags, len(clips), LONGEST_EVENT_SECONDS),
        )
    return clips


def _cuts(folder: ClipFolder, path: Path, samples: np.ndarray, sample_rate: int) -> list[tuple[str, int, int, bool]]:
    """The class, the first sample and the end of each clip in a file, and whether it is only a tag."""
    if folder.labels:
        name = path.relative_to(folder.root).as_posix()
        events, tags = folder.labels.labels[name], [mark for mark in folder.labels.marks.get(name, []) if mark.tag]
        if events or len({tag.label for tag in tags}) != 1:
            spans = (
                (e.label, round(e.onset_seconds * sample_rate), round(e.offset_seconds * sample_rate))
                for e in _alone(events, tags)
            )
            return [(label, start, end, False) for label, start, end in spans if start + 2 < min(end, len(samples))]
        label = str(tags[0].label)
    else:
        label = _class_folder(folder, path)
        if _sidecar(path).is_file() and (stated := _stated_spans(path, len(samples), sample_rate)) is not None:
            return [(label, start, end, False) for start, end in stated]
    # In a long recording, what stands out of the noise may be any sound, so only silence is trimmed.
    longest = LONGEST_EVENT_SECONDS * sample_rate
    found = isolate(samples, sample_rate, from_noise=len(samples) <= longest)
    return [(label, start, end, end - start > longest) for start, end in found]


def _alone(events: list[Event], tags: list[Mark]) -> Iterator[Event]:
    """The events that overlap nothing else."""
    starts, ends = np.sort(np.reshape([*map(span_of, events), *map(span_of, tags)], (-1, 2)), axis=0).T
    for event in events:
        if np.searchsorted(starts, event.offset_seconds) - np.searchsorted(ends, event.onset_seconds, "right") == 1:
            yield event


def _class_folder(folder: ClipFolder, path: Path) -> str:
    return path.relative_to(folder.root).parts[0]


def _probed(paths: Iterable[Path]) -> dict[Path, AudioInfo]:
    files = {path: probe(path) for path in paths}
    for path, info in files.items():
        if info.duration_seconds > MAX_CLIP_FILE_SECONDS:
            raise InputError(f"{path}: expected a clip of at most {MAX_CLIP_FILE_SECONDS // 60} minutes")
    return files


def isolate(samples: np.ndarray, sample_rate: int, *, from_noise: bool = True) -> list[tuple[int, int]]:
    """The first sample of each event in a clip and the one after its last.

    An event comes within 20 dB of the clip's loudest 10 ms, and lasts until it has been 30 dB below that, or with
    ``from_noise`` down in the clip's steady noise, for half a second.
    """
    frame = max(2, round(_FRAME_SECONDS * sample_rate))
    if len(samples) < 2 or np.ptp(samples) < 1e-6:
        return []
    centred = np.pad(samples - np.median(samples), (0, -len(samples) % frame))
    level_db = 10 * np.log10(np.square(centred).reshape(-1, frame).mean(axis=1) + 1e-20)
    level_db -= level_db.max()
    edge_db = -float(_EDGE_DB)
    audible = level_db[level_db > -120]  # Padding with digital silence is not the clip's noise.
    if from_noise and len(audible) > 20:
        quietest, quiet = np.percentile(audible, [5, 30])
        if quiet - quietest < 4 and quiet < -12:
            edge_db = max(edge_db, quiet + 6)
    sounding = np.flatnonzero(level_db > edge_db)
    runs = np.split(sounding, np.flatnonzero(np.diff(sounding) > _PAUSE_SECONDS / _FRAME_SECONDS) + 1)
    return [
        (int(run[0]) * frame, min(len(samples), int(run[-1] + 1) * frame))
        for run in runs
        if level_db[run].max() > max(-_CORE_DB, edge_db + 3)
    ]


def split_clips(clips: Sequence[Clip], shares: Mapping[str, float], *, seed: int) -> dict[str, list[Clip]]:
    """Divide each class's clips by source recording. A class with fewer sources than splits is divided more finely."""
    by_class = defaultdict(list)
    for clip in clips:
        by_class[clip.label].append(clip)
    clips = [clip for own in by_class.values() for clip in _with_enough_sources(own, len(shares))]
    groups: dict[str, Counter] = defaultdict(Counter)
    for clip in clips:
        groups[clip.source][clip.label] += 1
    homes = split_groups(groups, shares, seed=seed)
    splits = {split: [clip for clip in clips if homes[clip.source] == split] for split in shares}
    for split, own in splits.items():
        if not own:
            raise InputError(f"{Path(clips[0].audio.name).parent}: expected at least {len(shares)} clips of a class")
        if missing := sorted(set(by_class) - {clip.label for clip in own}):
            logger.warning("too few clips to put any in the %s split: %s", split, ", ".join(missing))
    return splits


def _with_enough_sources(clips: list[Clip], needed: int) -> Iterator[Clip]:
    if len({clip.source for clip in clips}) >= min(needed, len(clips)):
        yield from clips
        return
    by_file = len({clip.audio.name for clip in clips}) >= needed
    logger.warning(
        "%s: names show fewer than %d source recordings, so it is split by %s; splits may share a source",
        *(clips[0].label, needed, "file" if by_file else "event"),
    )
    for index, clip in enumerate(clips):
        name = f"{clip.label}/{Path(clip.audio.name).name}"
        yield replace(clip, source=name if by_file else f"{name}#{index}")


def _source(path: Path) -> str:
    return next((match[1] for pattern in _SOURCE_NAMES if (match := pattern.fullmatch(path.stem))), path.stem)


def _sidecar(path: Path) -> Path:
    return path.with_suffix(".yaml")


def _stated_spans(path: Path, length: int, sample_rate: int) -> list[tuple[int, int]] | None:
    """The ``valid_segments`` that TUT Rare Sound Events gives beside each recording."""
    import yaml

    try:
        # BaseLoader builds only strings, lists and dicts, whatever Python tags the file has.
        facts = yaml.load(_sidecar(path).read_bytes(), yaml.BaseLoader)
        if not isinstance(facts, dict) or "valid_segments" not in facts:
            return None
        spans = [(float(start), float(end)) for start, end in facts["valid_segments"]]
    except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{_sidecar(path)}: expected valid_segments, a list of [start, end] in seconds") from error
    for start, end in spans:
        if not (0 <= start < end < math.inf and start * sample_rate + 2 < min(length, end * sample_rate)):
            raise InputError(
                f"{_sidecar(path)}: {start:g} to {end:g} s is not within {length / sample_rate:g} s of audio"
            )
    return [(round(start * sample_rate), round(end * sample_rate)) for start, end in spans]


def _faded(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Without an offset or a click at either end, which a detector would learn in place of the sound."""
    sound = samples - samples.mean()
    ramp = np.linspace(0, 1, min(round(_FADE_SECONDS * sample_rate), len(sound) // 4), endpoint=False)
    sound[: len(ramp)] *= ramp
    sound[::-1][: len(ramp)] *= ramp
    return sound
