"""What several benchmarks do with a site's true events: score alerts, and answer in place of a person."""

import numpy as np


def alerts(truth, found, classes, hours):
    """F1, recall and false alarms an hour, each as the mean over classes.

    An event is found if a detection of its class touches it. Detected time over 1 s from such an event is a false
    alarm, counted once in each 5 s.
    """
    counts = np.zeros((3, len(classes)))
    for name, detections in found.items():
        for column, label in enumerate(classes):
            detected, spans = _centiseconds(detections, label), _centiseconds(truth[name], label)
            on = np.zeros(max((stop for _, stop in detected), default=0), bool)
            for start, stop in detected:
                on[start:stop] = True
            hits = sum(on[start:stop].any() for start, stop in spans)
            for start, stop in spans:
                on[max(start - 100, 0) : stop + 100] = False
            counts[:, column] += len(spans), hits, len(np.unique(np.flatnonzero(on) // 500))
    events, hits, alarms = counts
    return np.mean([2 * hits / (events + hits + alarms), hits / events, alarms / hours], 1)


def _centiseconds(events, label):
    return [(round(100 * e.onset_seconds), round(100 * e.offset_seconds)) for e in events if e.label == label]


def answer(review, truth, count):
    """Yes if an event of the class overlaps the stretch, else the first other class that does, else no."""
    while (asked := review.question) and len(review.new_answers) < count:
        events = truth.get(asked.recording, [])
        heard = [
            e.label for e in events if e.onset_seconds < asked.offset_seconds and asked.onset_seconds < e.offset_seconds
        ]
        review.answer(*(["yes"] if asked.label in heard else ["no", *heard[:1]]))
