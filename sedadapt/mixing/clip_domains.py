"""A folder of class folders of clips as labelled domains, mixed in memory."""

import logging
import statistics
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from sedadapt.data.domain import LabelledDomain, Recording
from sedadapt.errors import InputError
from sedadapt.events import Mark
from sedadapt.mixing.backgrounds import split_backgrounds
from sedadapt.mixing.clips import ClipFolder, find_clips, read_clips
from sedadapt.mixing.mixer import MAX_SOUNDSCAPE_SECONDS, Clip, Recipe, soundscapes

logger = logging.getLogger(__name__)

_LEAST_MINUTES = 20
_LONGEST_USUAL_CLIP_SECONDS = 30
_VOICE_CLASSES = 3


@dataclass(frozen=True)
class ClipSource:
    """The clips in a folder of class folders."""

    folder: ClipFolder
    clips: list[Clip]

    @classmethod
    def read(cls, folder: Path) -> Self:
        found = find_clips(folder)
        if statistics.median(info.duration_seconds for info in found.files.values()) >= _LONGEST_USUAL_CLIP_SECONDS:
            raise InputError(
                f"{folder}: has no label files, and most of its audio is too long to be clips; add labels, or if "
                "each folder in it does hold one class, a labels.csv with the columns filename and label"
            )
        clips = read_clips(found, found.sample_rate)
        listed = ", ".join(f"{label} ({count})" for label, count in Counter(clip.label for clip in clips).items())
        logger.info("%s: has no label files, so its folders are mixed as classes of clips: %s", folder, listed)
        return cls(found, clips)

    def whole(self) -> LabelledDomain:
        return self.domains({"all": self.clips}, {"all": 1.0}, seed=0)[0]

    def domains(
        self, splits: Mapping[str, list[Clip]], shares: Mapping[str, float], *, seed: int
    ) -> list[LabelledDomain]:
        """A domain for each split: soundscapes that use each of its events, and its tagged clips as they are."""
        events = {split: [clip for clip in own if not clip.tag] for split, own in splits.items()}
        recipe, noise = self._recipe(), {}
        minutes = max(_LEAST_MINUTES, *(_minutes_to_use(own, recipe) / shares[split] for split, own in events.items()))
        if backgrounds := self.folder.backgrounds:
            logger.info("%s: is mixed in as background, and is not a class", backgrounds[0].parent)
            noise = split_backgrounds(backgrounds, shares, recipe, minutes=minutes, seed=seed)
        domains = []
        for split, own in splits.items():
            behind = noise.get(split, [])
            mixed = soundscapes(
                split, events[split], recipe, minutes=minutes * shares[split], seed=seed, backgrounds=behind
            )
            plain = [(clip.audio, [Mark(label=clip.label, tag=True)]) for clip in own if clip.tag]
            if not events[split]:
                mixed, plain = mixed.only(()), [*plain, *((audio, []) for audio in behind)]
            domains.append(_joined(str(self.folder.root), mixed, plain))
        return domains

    def _recipe(self) -> Recipe:
        events = [clip for clip in self.clips if not clip.tag]
        lengths = [clip.audio.duration_seconds for clip in events] or [0]
        # With more classes, longer gaps keep about as many sounding at once as in VOICe.
        crowding = max(1, len({clip.label for clip in events}) / _VOICE_CLASSES)
        seconds = min(MAX_SOUNDSCAPE_SECONDS, max(30, 2 * round(max(lengths))))
        stretch = crowding * max(1, statistics.mean(lengths) / 2)
        return Recipe(self.folder.sample_rate, seconds, gap_seconds=(1, 6 * stretch - 1), snr_db=12, spread_db=6)


def _joined(name: str, mixed: LabelledDomain, plain: list[tuple[Recording, list[Mark]]]) -> LabelledDomain:
    """Soundscapes, and recordings that have only marks. Several of those may come from one file."""
    added = [replace(audio, name=f"{audio.name}#{number}") for number, (audio, _) in enumerate(plain, 1)]
    marks = {each.name: own for each, (_, own) in zip(added, plain, strict=True) if own}
    return LabelledDomain(name, (*mixed.recordings, *added), mixed.labels | {each.name: [] for each in added}, marks)


def _minutes_to_use(clips: list[Clip], recipe: Recipe) -> float:
    """How long the largest class needs for all its clips, with room for chance and for the ends of soundscapes."""
    seconds: dict[str, float] = dict.fromkeys((clip.label for clip in clips), recipe.seconds)
    for clip in clips:
        seconds[clip.label] += 1.3 * (clip.audio.duration_seconds + statistics.mean(recipe.gap_seconds))
    return max(seconds.values(), default=0) / 60
