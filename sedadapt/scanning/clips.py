"""``detect --clips``: the audio of each event, at its recording's own sample rate."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np

from sedadapt.data.domain import Recording
from sedadapt.data.spans import read_spans
from sedadapt.events import Labels
from sedadapt.formats.clips import BEFORE_SECONDS, LONGEST_SECONDS, save_clip
from sedadapt.formats.names import files_for
from sedadapt.progress import Progress
from sedadapt.scanning.workers import Source, as_recording

AFTER_SECONDS = 1


def save_clips(folder: Path, sources: Mapping[str, Source], labels: Labels, progress: Progress) -> None:
    """Write ``CLASS/RECORDING_ONSETs.wav`` for each of the sorted events."""
    stems = files_for(labels, "")
    busy = {name: events for name, events in labels.items() if events}
    for done, (name, events) in enumerate(busy.items()):
        progress("Saving clips", done, len(busy))
        recording = as_recording(name, sources[name])
        rate, stem = recording.sample_rate, "_".join(stems[name].parts)
        starts = [max(0, event.onset_seconds - BEFORE_SECONDS) for event in events]
        spans = [
            (round(start * rate), round(min(event.offset_seconds + AFTER_SECONDS, start + LONGEST_SECONDS) * rate))
            for start, event in zip(starts, events, strict=True)
        ]
        for event, samples in zip(events, _overlapping_spans(recording, spans), strict=True):
            save_clip(folder, event.label, f"{stem}_{event.onset_seconds:.3f}s", samples, rate)
    if busy:
        progress("Saving clips", len(busy), len(busy))


def _overlapping_spans(recording: Recording, spans: Sequence[tuple[int, int]]) -> Iterator[np.ndarray]:
    """The audio of spans in order of their starts, in one pass: each reads only what the earlier ones have not."""
    reached = list(accumulate((end for _, end in spans), max, initial=0))
    fresh = [(max(start, before), max(end, before)) for (start, end), before in zip(spans, reached, strict=False)]
    parts = read_spans(recording, recording.sample_rate, fresh)
    held, held_from, part = np.zeros(0, np.float32), 0, next(parts, None)
    for index, (start, end) in enumerate(spans):
        pieces = [held[start - held_from :]]
        while part and part[0] == index:
            pieces.append(part[1])
            part = next(parts, None)
        held, held_from = np.concatenate(pieces), start
        yield held[: end - start]
