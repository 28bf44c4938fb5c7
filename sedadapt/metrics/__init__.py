"""Segment, event and intersection scores of detections against a reference."""

from sedadapt.metrics.curves import OperatingPoint, PrecisionRecall, SegmentSweep
from sedadapt.metrics.event import event_scores
from sedadapt.metrics.intersection import EventCounts, FalseAlarms, event_counts, false_alarms, intersection_scores
from sedadapt.metrics.polyphonic import DCASE_SCENARIOS, Scenario, psds, psds_and_floor
from sedadapt.metrics.scores import Score, Scores
from sedadapt.metrics.segment import segment_scores

__all__ = [
    "DCASE_SCENARIOS",
    "EventCounts",
    "FalseAlarms",
    "OperatingPoint",
    "PrecisionRecall",
    "Scenario",
    "Score",
    "Scores",
    "SegmentSweep",
    "event_counts",
    "event_scores",
    "false_alarms",
    "intersection_scores",
    "psds",
    "psds_and_floor",
    "segment_scores",
]
