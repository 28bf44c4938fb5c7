"""From what label files say to what is known of the audio: held to its length, and no more than was checked."""

import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sedadapt.errors import InputError
from sedadapt.events import Event, Labels, Mark, Marks
from sedadapt.formats.annotations import Annotations, is_checked, is_soft, span_of
from sedadapt.formats.names import listing
from sedadapt.label_options import LabelOptions

log = logging.getLogger(__name__)

_LATE_START_SECONDS = 1
_LATE_END_SECONDS = 10  # DESED's labels run to 10 s, however short the clip.
_ROUNDING_SECONDS = 0.05

_BOUT_SECONDS = 10  # Events closer than this may belong together, and count once as evidence.
_FEWEST_BOUTS = 10  # That a short recording has room for.
_LEAST_BARE_SHARE = 0.25
_UNLIKELY = math.log(1e-4)


def truth_of(
    found: Annotations, durations: Mapping[str, float], options: LabelOptions, source: object
) -> tuple[Labels, Marks]:
    """The events and marks of true labels. ``durations`` has the recordings whose audio is at hand.

    Raises:
        InputError: Labels lie past the end of their audio, or seem to cover only a part of it.
    """
    for name, seconds in durations.items():
        require_within([item for item in found.items[name] if not is_checked(item)], name, seconds, source)
    if options.checked is None:
        _require_complete(found, durations, source)
    found, least = found.checked(options), options.least_confidence
    labels, marks, cut, softened = found.labels, found.marks, [], 0
    for name, events in labels.items():
        if soft := [event for event in events if is_soft(event, least)]:
            marks.setdefault(name, []).extend(Mark(*span_of(each), each.label, each.confidence) for each in soft)
            softened += len(soft)
        end = durations.get(name, math.inf)
        cut += [name] * any(event.offset_seconds > end + _ROUNDING_SECONDS for event in events)
        labels[name] = [_ended(event, end) for event in events if not is_soft(event, least)]
    if softened:
        log.info("%s: %d rows with a confidence below %g are not events (--min-confidence)", source, softened, least)
    if cut:
        log.warning("%s: events are cut where the audio ends, in %s", source, listing(cut))
    if partly := [name for name, own in marks.items() if Mark() in own]:
        log.info("%s: what was not checked is unknown, in %d of %d recordings", source, len(partly), len(labels))
    return labels, marks


def require_within(items: Iterable[Event | Mark], name: str, duration_seconds: float, source: object) -> None:
    """Refuse labels that lie well after their audio ends: they are mistyped, in other units, or of other audio."""
    for start, end in map(span_of, items):
        if start > duration_seconds + _LATE_START_SECONDS or duration_seconds + _LATE_END_SECONDS < end < math.inf:
            raise InputError(
                f"{source}: {name} lasts {duration_seconds:.1f} s but has an event at {start:g} to {end:g}; "
                "times are seconds from the start of each recording"
            )


def _ended(event: Event, end: float) -> Event:
    return replace(event, offset_seconds=max(end, event.onset_seconds)) if event.offset_seconds > end else event


def _require_complete(found: Annotations, durations: Mapping[str, float], source: object) -> None:
    """Ask what was checked if events keep to one part of their recordings, far more than they would by chance."""
    spans = {
        name: [span_of(item) for item in own]
        for name, own in found.items.items()
        if name in durations and own and all(span_of(item)[1] < math.inf and not is_checked(item) for item in own)
    }
    if not spans:
        return
    first = min(start for own in spans.values() for start, _ in own)
    last = max(end for own in spans.values() for _, end in own)
    if _is_confined([(own, durations[name]) for name, own in spans.items()], first, last):
        raise _question(
            source, f"every label lies between {first:g} and {last:g} s", max(map(durations.__getitem__, spans))
        )
    # A bout may lie anywhere in one recording, but labelling that was given up runs from its start.
    ends = {name: max(end for _, end in own) for name, own in spans.items()}
    early = [
        name
        for name, own in spans.items()
        if min(own)[0] < ends[name] / 4 and _is_confined([(own, durations[name])], 0, ends[name])
    ]
    if sum(durations[name] for name in early) > _LEAST_BARE_SHARE * sum(durations.values()) and early:
        stop = f"labels stop early in {listing(early)}, the first at {ends[early[0]]:g} s"
        raise _question(source, stop, durations[early[0]])


def _is_confined(recordings: list[tuple[list[tuple[float, float]], float]], first: float, last: float) -> bool:
    """Whether much audio lies outside a stretch, and bouts spread at random would hardly all have fallen inside."""
    log_chance = bare_seconds = 0.0
    for spans, seconds in recordings:
        bout = min(_BOUT_SECONDS, seconds / _FEWEST_BOUTS)
        outside = seconds - max(min(last, seconds) - first, bout)
        if outside > _BOUT_SECONDS:
            bouts = len({(start - first) // bout for start, _ in spans})
            log_chance += (bouts - 1) * math.log(1 - outside / seconds)  # The first may have set off the recorder.
            bare_seconds += outside
    return log_chance < _UNLIKELY and bare_seconds > _LEAST_BARE_SHARE * sum(seconds for _, seconds in recordings)


def _question(source: object, finding: str, seconds: float) -> InputError:
    return InputError(
        f"{source}: {finding}, though the audio runs to {seconds:.0f} s. Was the rest checked? If it holds no events, "
        "give --checked all. If not, give the seconds that were, as in --checked 0-60, or --checked to-last, or "
        "--checked events if only some events are marked (for --target-labels, the option is --target-checked)"
    )
