"""VOICe's recipe for anyone's clips and backgrounds."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from sedadapt.audio import find_audio, probe, read_audio, write_wav
from sedadapt.data.domain import Recording
from sedadapt.data.memory import memory_recording
from sedadapt.data.splitting import SPLIT_SHARES
from sedadapt.errors import InputError
from sedadapt.formats import write_labels
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.mixing.backgrounds import find_backgrounds, split_backgrounds
from sedadapt.mixing.clips import find_clips, read_clips, split_clips
from sedadapt.mixing.mixer import Recipe, soundscapes
from sedadapt.outputs import new_folder, require_new
from sedadapt.progress import Progress, no_progress

MAX_MINUTES = 60_000
MAX_RESPONSE_SECONDS = 30
_CLEAN = "clean"
_THREADS = min(4, os.cpu_count() or 1)


@dataclass(frozen=True)
class MixedSplit:
    """One folder of soundscapes with its ``labels.tsv``, and the number of events and tags of each class in it."""

    category: str
    split: str
    folder: Path
    minutes: float
    events: dict[str, int]


@dataclass(frozen=True)
class MixResult:
    """What :func:`mix` wrote."""

    out: Path
    sample_rate: int
    splits: tuple[MixedSplit, ...]


def mix(
    clips: str | Path,
    *,
    out: str | Path,
    backgrounds: str | Path | None = None,
    minutes: float = 30.0,
    seconds: float = 30.0,
    snr_db: float = 0.0,
    gap_seconds: tuple[float, float] = (1.0, 5.0),
    room: str | Path | None = None,
    device: str | Path | None = None,
    sample_rate: int | None = None,
    seed: int = 0,
    label_options: LabelOptions = USUAL,
    progress: Progress = no_progress,
) -> MixResult:
    """Mix labelled soundscapes into ``OUT/CATEGORY/{train,validation,test}/``, in shares of 60, 20 and 20%.

    Args:
        clips: A folder of class folders of clips, a labelled folder, or TUT Rare Sound Events.
        out: A new folder.
        backgrounds: A file, a folder, a folder of category folders, or TAU Urban Acoustic Scenes. There is always a
            ``clean`` category as well, with no background, room or device.
        minutes: The length of each category.
        seconds: The length of each soundscape.
        snr_db: Each event's power over its own length, against the background's over the soundscape.
        gap_seconds: The least and most time between events of one class.
        room: An impulse response for the events, or a folder of them.
        device: An impulse response for events and background, or a folder of them. With a response and no
            backgrounds, the second category is called ``filtered``.
        sample_rate: By default, the median rate of the clips.
        seed: The same seed gives the same files.
        label_options: How to read the labels, if ``clips`` has any.
        progress: Told of each clip and soundscape.
    """
    require_new(out := Path(out))
    if not 0 < minutes <= MAX_MINUTES:
        raise InputError(f"expected more than 0 and at most {MAX_MINUTES} minutes, got {minutes:g}")
    found = find_clips(Path(clips), label_options)
    recipe = Recipe(found.sample_rate if sample_rate is None else sample_rate, seconds, gap_seconds, snr_db)
    rooms, devices = (_responses(Path(path), recipe.sample_rate) if path else [] for path in (room, device))
    if backgrounds is not None:
        categories = find_backgrounds(Path(backgrounds))
    elif found.backgrounds:
        categories = {"background": found.backgrounds}
    else:
        categories = {"filtered": []} if rooms or devices else {}
    if _CLEAN in map(str.casefold, categories):
        raise InputError(f"{backgrounds}: the category {_CLEAN!r} is kept for soundscapes without a background")
    splits = split_clips(read_clips(found, recipe.sample_rate, progress), SPLIT_SHARES, seed=seed)

    written = []
    with new_folder(out) as result, ThreadPoolExecutor(_THREADS) as pool:
        for category, paths in {_CLEAN: [], **categories}.items():
            noise = split_backgrounds(paths, SPLIT_SHARES, recipe, minutes=minutes, seed=seed) if paths else {}
            done, total = 0, sum(recipe.count(minutes * share) for share in SPLIT_SHARES.values())
            for split, share in SPLIT_SHARES.items():
                domain = soundscapes(
                    f"{category}_{split}",
                    splits[split],
                    recipe,
                    minutes=minutes * share,
                    seed=seed,
                    backgrounds=noise.get(split, ()),
                    rooms=() if category == _CLEAN else rooms,
                    devices=() if category == _CLEAN else devices,
                )
                (folder := result / category / split).mkdir(parents=True)
                for _ in pool.map(partial(_write, folder), domain.recordings):
                    progress(f"Mixing {category}", done := done + 1, total)
                write_labels(folder / "labels.tsv", domain.labels, marks=domain.marks)
                counts = sorted(domain.examples().items())
                length = domain.unlabelled().duration_seconds / 60
                written.append(MixedSplit(category, split, out / category / split, length, dict(counts)))
        sources = {
            split: sorted({Path(clip.audio.name).relative_to(found.root).as_posix() for clip in own})
            for split, own in splits.items()
        }
        given = {"backgrounds": backgrounds, "room": room, "device": device, "minutes": minutes, "seed": seed}
        (result / "mix.json").write_text(json.dumps(asdict(recipe) | given | {"clips": sources}, indent=1, default=str))
    return MixResult(out, recipe.sample_rate, tuple(written))


def _responses(path: Path, sample_rate: int) -> list[Recording]:
    responses = []
    for file in find_audio(path) if path.is_dir() else [path]:
        if probe(file).duration_seconds > MAX_RESPONSE_SECONDS:
            raise InputError(f"{file}: expected an impulse response of at most {MAX_RESPONSE_SECONDS} s")
        if not (samples := read_audio(file, sample_rate)).any():
            raise InputError(f"{file}: expected an impulse response, found silence")
        responses.append(memory_recording(str(file), samples, sample_rate))
    if not responses:
        raise InputError(f"{path}: holds no audio files")
    return responses


def _write(folder: Path, recording: Recording) -> None:
    write_wav(folder / recording.name, recording.read(recording.sample_rate), recording.sample_rate)
