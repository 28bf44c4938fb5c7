"""Segment, event and intersection scores of detections against a reference."""

from sedadapt.metrics.event import event_scores
from sedadapt.metrics.intersection import FalseAlarms, false_alarms, intersection_scores
from sedadapt.metrics.polyphonic import DCASE_SCENARIOS, Scenario, psds
from sedadapt.metrics.scores import Score, Scores
from sedadapt.metrics.segment import segment_scores

__all__ = [
    "DCASE_SCENARIOS",
    "FalseAlarms",
    "Scenario",
    "Score",
    "Scores",
    "event_scores",
    "false_alarms",
    "intersection_scores",
    "psds",
    "segment_scores",
]
