"""Background recordings, from plain folders, TAU Urban Acoustic Scenes or TUT Rare Sound Events, split in time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path

import numpy as np

from sedadapt.audio import find_audio, probe, stream_audio
from sedadapt.data.domain import Recording
from sedadapt.data.memory import Spool
from sedadapt.data.spans import whole_spans, within_spans
from sedadapt.errors import InputError
from sedadapt.mixing.mixer import Recipe, seeded

VOICE_CATEGORIES = {
    **dict.fromkeys(["bus", "tram", "metro"], "vehicle"),
    **dict.fromkeys(["park", "public_square", "street_pedestrian", "street_traffic"], "outdoor"),
    **dict.fromkeys(["airport", "metro_station", "shopping_mall"], "indoor"),
}
"""The category that VOICe gives each of TAU's scenes."""

_TAU_NAME = re.compile(rf"(?P<place>(?P<scene>{'|'.join(VOICE_CATEGORIES)})-\w+-\d+)-(?P<order>\d+)-(?P<device>\w+)")
_TUT_NAME = re.compile(r"(?P<place>[ab]\d{3})_(?P<order>\d+)_\d+")
_SHORT_SECONDS = 20

Place = list[tuple[Path, float]]
"""The files of one place in order of time, each with its length in seconds."""


def find_backgrounds(folder: Path) -> dict[str, list[Path]]:
    """Audio files by category: VOICe's for TAU's scenes, else the folder below ``folder``, else ``background``."""
    paths = [folder] if folder.is_file() else find_audio(folder)
    paths = [path for path in paths if path.parts[-3:-1] == ("bgs", "audio")] or paths
    if not paths:
        raise InputError(f"{folder}: holds no audio files")
    categories = defaultdict(list)
    for path in paths:
        below = path.relative_to(folder).parts[:-1]
        if tau := _TAU_NAME.fullmatch(path.stem):
            categories[VOICE_CATEGORIES[tau["scene"]]].append(path)
        else:
            categories[below[0] if below and not _TUT_NAME.fullmatch(path.stem) else "background"].append(path)
    return dict(sorted(categories.items()))


def split_backgrounds(
    paths: Sequence[Path], shares: Mapping[str, float], recipe: Recipe, *, minutes: float, seed: int
) -> dict[str, list[Recording]]:
    """Give each split its share of each place's time, in order, in stretches for ``minutes`` of soundscapes in all.

    Places take turns. Only the stretches that are needed are kept, and each file is decoded at most once.
    """
    places, rng = _places(paths), seeded(seed, "backgrounds")
    chosen: dict[int, list[tuple[float, float, str]]] = defaultdict(list)
    for split, (begin, end) in zip(shares, pairwise(accumulate(shares.values(), initial=0.0)), strict=True):
        offers = []
        for index in rng.permutation(len(places)):
            seconds = sum(length for _, length in places[index])
            count = max(1, int((end - begin) * seconds / recipe.seconds))
            edges = np.linspace(begin * seconds, end * seconds, count + 1)
            offers.append([(index, edges[at], edges[at + 1]) for at in rng.permutation(count)])
        in_turn = [offer for turn in zip_longest(*offers) for offer in turn if offer]
        for index, start, stop in in_turn[: recipe.count(minutes * shares[split])]:
            chosen[index].append((start, stop, split))
    spool, rate, heard = Spool(), recipe.sample_rate, False
    splits: dict[str, list[Recording]] = {split: [] for split in shares}
    for index, stretches in chosen.items():
        stretches.sort()
        for at, samples in whole_spans(_read(places[index], [stretch[:2] for stretch in stretches], rate)):
            heard = heard or bool(np.ptp(samples))
            splits[stretches[at][2]].append(spool.recording(str(places[index][0][0]), samples, rate))
    if not all(splits.values()):
        raise InputError(f"{paths[0]}: is too short for a background")
    if not heard:
        raise InputError(f"{paths[0]}: is silent, so no SNR can be set against it")
    return splits


def _places(paths: Sequence[Path]) -> list[Place]:
    """A data set's segments of one location are one place, and so are all short files. Any other file is its own."""
    places = defaultdict(list)
    for path in paths:
        seconds = probe(path).duration_seconds
        if match := _TAU_NAME.fullmatch(path.stem) or _TUT_NAME.fullmatch(path.stem):
            places[match["place"] + match.groupdict().get("device", "")].append((int(match["order"]), path, seconds))
        else:
            places["" if seconds < _SHORT_SECONDS else str(path)].append((0, path, seconds))
    return [[(path, seconds) for _, path, seconds in sorted(files)] for files in places.values()]


def _read(place: Place, stretches: list[tuple[float, float]], rate: int) -> Iterator[tuple[int, np.ndarray]]:
    """:func:`within_spans` across a place's files, with stretches in seconds."""
    offset = 0.0
    for path, seconds in place:
        inside = [at for at, (start, end) in enumerate(stretches) if start < offset + seconds and end > offset]
        spans = [
            (round((stretches[at][0] - offset) * rate), round((stretches[at][1] - offset) * rate)) for at in inside
        ]
        yield from ((inside[index], part) for index, part in within_spans(stream_audio(path, rate), spans))
        offset += seconds
