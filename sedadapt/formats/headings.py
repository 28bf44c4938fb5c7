"""The headings that people and programs give their columns."""

import re
from collections.abc import Sequence
from functools import lru_cache

_UNIT = re.compile(r"[\W_]+(?:in[\W_]+)?(s|secs?|seconds?|ms|msec|milliseconds?|min|minutes?)\W*$")

DCASE = {"file": "filename", "start": "onset", "end": "offset", "label": "eventlabel"}

# For each role, ranks of headings as heading_key gives them. A lower rank counts only if no higher one is filled.
# Headings that are joined by = name one thing, and the first is taken; others in a rank must agree.
RANKS = {
    role: [[family.split("=") for family in rank.split()] for rank in ranks]
    for role, ranks in {
        "file": [
            "filename=beginpath=beginfile=filepath=infile=audiofile=audiofilename=soundfile=soundfiles=slicefilename="
            "file=path=fname=wav",
            "recording audio clip",
        ],
        "start": ["begintime", "onset starttime onsettime eventonset start begin tmin from"],
        "end": ["offset endtime stoptime offsettime eventoffset end stop tmax to"],
        "duration": ["duration=deltatime=length=dur"],
        "label": [
            "eventlabel eventlabels",
            "manualid",
            "label labels species=commonname=speciescode=scientificname=primarylabel=taxon=sp=spp "
            "classname=class classes "
            "soundevent event category sound calltype",
            "annotation autoid=top1match",
            "tag tags type name text",
        ],
        "confidence": ["confidence=probability=softlabel=score=conf=prob=soft=activity=activation=certainty"],
        "present": ["present=presence=correct=valid"],
        "folder": ["folder=directory=dir=site=station=recorder=deployment"],
        "selection": ["selection"],
        "view": ["view"],
        "file_offset": ["fileoffset"],
        "end_file": ["endpath=endfile"],
        "time_format": ["timeformat"],
        "tag": ["taglabel"],
        "tag_start": ["tagonset"],
        "tag_end": ["tagoffset"],
    }.items()
}
KNOWN = {role: {key for rank in ranks for family in rank for key in family} for role, ranks in RANKS.items()}

NAMES_A_FILE = re.compile(
    r"^(?!annot).*(file|filename|path|wav|recording)$|(file|rec|recording|clip|audio|segment|video|yt)(id|name)$"
)
MAY_NAME_A_FILE = re.compile(r"^name$|title|url|link")
MAY_HOLD_NOTES = frozenset(["annotation", "tag", "tags", "type", "name", "text"])
SAYS_NOTHING = re.compile(
    r"note|comment|remark|descr|freq|hz|^fm(in|ax)$|channel|annotator|labell?er|observer|author|user|quality|rating|"
    r"licen[cs]e|credit|title|url|link|^value$|^fold$|^split$|^(lat|lon|lng)|rate$|^sr$|snr|^sex$|behaviou?r|verified"
)
"""Headings of columns that are neither a recording's name, nor a time, nor a class."""


def heading_key(heading: str) -> str:
    """A heading without case, spaces, punctuation or a unit of time."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", heading[:99].casefold()))


@lru_cache
def unit_seconds(heading: str) -> float:
    """The unit of time that a heading states."""
    unit = match[1] if (match := _UNIT.search(heading[:99].casefold())) else "s"
    return 60 if unit.startswith("min") else 0.001 if unit.startswith("m") else 1


def has_times(keys: Sequence[str]) -> bool:
    """Whether these are the headings of a table with a start, and an end or a duration."""
    start, end, duration = (not KNOWN[role].isdisjoint(keys) for role in ("start", "end", "duration"))
    return (start and (end or duration)) or (duration and ("offset" in keys or "time" in keys))
