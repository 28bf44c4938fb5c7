"""A folder of class folders of clips as labelled domains, mixed in memory."""

import logging
import statistics
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sedadapt.data.domain import LabelledDomain
from sedadapt.errors import InputError
from sedadapt.mixing.backgrounds import split_backgrounds
from sedadapt.mixing.clips import find_clips, read_clips, split_clips
from sedadapt.mixing.mixer import MAX_SOUNDSCAPE_SECONDS, Clip, Recipe, soundscapes

logger = logging.getLogger(__name__)

_LEAST_MINUTES = 20
_LONGEST_USUAL_CLIP_SECONDS = 30
_VOICE_CLASSES = 3


def clip_domains(folder: Path, shares: Mapping[str, float], *, seed: int) -> list[LabelledDomain]:
    """A domain for each split, long enough to use each of its clips. Splits share no source recording."""
    found = find_clips(folder)
    if statistics.median(info.duration_seconds for info in found.files.values()) >= _LONGEST_USUAL_CLIP_SECONDS:
        raise InputError(
            f"{folder}: has no label files, and most of its audio is too long to be clips; "
            "add labels, or use `sedadapt mix` if each folder in it does hold one class"
        )
    clips = read_clips(found, found.sample_rate)
    counts = Counter(clip.label for clip in clips)
    listed = ", ".join(f"{label} ({count})" for label, count in counts.items())
    logger.info("%s: has no label files, so its folders are mixed as classes of clips: %s", folder, listed)
    # With more classes, longer gaps keep about as many sounding at once as in VOICe.
    crowding = max(1, len(counts) / _VOICE_CLASSES)
    seconds = min(MAX_SOUNDSCAPE_SECONDS, max(30, 2 * round(max(clip.audio.duration_seconds for clip in clips))))
    usual_seconds = statistics.mean(clip.audio.duration_seconds for clip in clips)
    stretch = crowding * max(1, usual_seconds / 2)
    recipe = Recipe(found.sample_rate, seconds, gap_seconds=(1, 6 * stretch - 1), snr_db=12, spread_db=6)
    splits = split_clips(clips, shares, seed=seed)
    minutes = max(_LEAST_MINUTES, *(_minutes_to_use(own, recipe) / shares[split] for split, own in splits.items()))
    noise = {}
    if found.backgrounds:
        logger.info("%s: is mixed in as background, and is not a class", found.backgrounds[0].parent)
        noise = split_backgrounds(found.backgrounds, shares, recipe, minutes=minutes, seed=seed)
    mixed = (
        soundscapes(split, own, recipe, minutes=minutes * shares[split], seed=seed, backgrounds=noise.get(split, ()))
        for split, own in splits.items()
    )
    return [replace(domain, name=str(folder)) for domain in mixed]


def _minutes_to_use(clips: list[Clip], recipe: Recipe) -> float:
    """How long the largest class needs for all its clips, with room for chance and for the ends of soundscapes."""
    seconds: dict[str, float] = dict.fromkeys((clip.label for clip in clips), recipe.seconds)
    for clip in clips:
        seconds[clip.label] += 1.3 * (clip.audio.duration_seconds + statistics.mean(recipe.gap_seconds))
    return max(seconds.values()) / 60
