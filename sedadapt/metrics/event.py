"""Event-based scores (Mesaros, Heittola and Virtanen, "Metrics for polyphonic sound event detection", 2016)."""

import math
from collections import deque
from functools import partial

import numpy as np

from sedadapt.errors import InputError
from sedadapt.events import Labels
from sedadapt.metrics.scores import Durations, Scores, Spans, score, search_within

MAX_PAIRS = 5_000_000
"""In one recording, the most pairs of a reference and a detection whose onsets lie within the collar."""


def event_scores(
    reference: Labels,
    detections: Labels,
    *,
    collar_seconds: float = 0.2,
    offset_fraction: float | None = 0.2,
    durations: Durations | None = None,
    bootstrap: bool = False,
) -> Scores:
    """Match detections to references one to one, in as many pairs as possible.

    Args:
        reference: The true events.
        detections: The detected events. A recording that is left out has none.
        collar_seconds: How far an onset may be off.
        offset_fraction: An offset may be off by the larger of the collar and this share of the reference's length.
            None compares onsets only.
        durations: The recordings' lengths, for the always-on floor.
        bootstrap: Whether to work out intervals.
    """
    if not (0 <= collar_seconds < math.inf and 0 <= (offset_fraction or 0) <= 1):
        raise InputError(
            f"expected a collar of 0 s or more and an offset fraction from 0 to 1, got {collar_seconds} and "
            f"{offset_fraction}"
        )
    return score(partial(_tally, collar_seconds, offset_fraction), reference, detections, durations, bootstrap)


def _tally(collar: float, fraction: float | None, truth: Spans, found: Spans, _: np.ndarray) -> tuple[np.ndarray, int]:
    pairs = _close_pairs(truth, found, collar, fraction)
    same = truth.tracks[pairs[:, 0]] == found.tracks[pairs[:, 1]]
    partner = _largest_matching(pairs[same].tolist())
    hits = truth.count(list(partner))
    used_references, used_detections = set(partner), set(partner.values())
    for true, detected in pairs[~same].tolist():
        if true not in used_references and detected not in used_detections:
            used_references.add(true)
            used_detections.add(detected)
    return np.stack([hits, truth.count() - hits, found.count() - hits], 1), len(used_references) - len(partner)


def _close_pairs(references: Spans, detections: Spans, collar: float, fraction: float | None) -> np.ndarray:
    """Sorted ``[pairs, 2]`` indices of references and detections whose times agree, whatever their classes."""
    truth, found = references.times, detections.times
    reach = np.array([[-1], [1]]) * (collar + 1e-6)  # Generous; the test below rounds exactly as sed_eval's does.
    first, last = search_within(detections.recording, found[:, 0], references.recording, truth[:, 0] + reach)
    sizes = last - first
    if np.bincount(references.recording, sizes).max(initial=0) > MAX_PAIRS:
        raise InputError(f"over {MAX_PAIRS:,} pairs of events in one recording start within {collar} s of each other")
    true = np.repeat(np.arange(len(truth)), sizes)
    detected = np.arange(len(true)) + np.repeat(last - sizes.cumsum(), sizes)
    close = np.abs(truth[true, 0] - found[detected, 0]) <= collar
    if fraction is not None:
        allowance = np.maximum(collar, fraction * (truth[:, 1] - truth[:, 0]))
        close &= np.abs(truth[true, 1] - found[detected, 1]) <= allowance[true]
    return np.stack([true[close], detected[close]], 1)


def _largest_matching(pairs: list[list[int]]) -> dict[int, int]:
    """Each matched reference's detection.

    Which events are left over decides the substitutions. So, like sed_eval and unlike SciPy's matcher, this first
    gives each detection its earliest free reference, and then reassigns only where that gains a pair.
    """
    options: dict[int, list[int]] = {}
    for true, detected in pairs:
        options.setdefault(detected, []).append(true)
    partner: dict[int, int] = {}
    waiting = []
    for detected, candidates in options.items():
        if (free := next((true for true in candidates if true not in partner), None)) is None:
            waiting.append(detected)
        else:
            partner[free] = detected
    dead_ends: set[int] = set()
    for detected in waiting:
        _reassign(detected, options, partner, dead_ends)
    return partner


def _reassign(start: int, options: dict[int, list[int]], partner: dict[int, int], dead_ends: set[int]) -> None:
    """Find room for a detection by moving a chain of others along, if there is such a chain."""
    before: dict[int, int | None] = {}
    queue: deque[int | None] = deque([None])
    while queue:
        held = queue.popleft()
        for true in options[start if held is None else partner[held]]:
            if true in before or true in dead_ends:
                continue
            before[true] = held
            if true not in partner:
                while (previous := before[true]) is not None:
                    partner[true], true = partner[previous], previous
                partner[true] = start
                return
            queue.append(true)
    dead_ends.update(before)
