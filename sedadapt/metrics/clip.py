"""Clip-level scores, for references that say which classes a recording holds, but not when."""

from sedadapt.events import Event, Labels, Marks
from sedadapt.metrics.scores import Scores, require_known
from sedadapt.metrics.segment import segment_scores
from sedadapt.metrics.unknown import Known


def clip_scores(reference: Labels, marks: Marks, detections: Labels) -> Scores:
    """Count each class of each recording once: it is there if it has a tag or an event, and found if it is detected.

    A class that is tagged in a stretch must be detected in that stretch. Detections where nothing is known are ignored.
    """
    require_known(reference, detections)
    judged, true, found = Known(reference, marks).judged(detections), {}, {}
    for name, events in reference.items():
        tags = [mark for mark in marks.get(name, ()) if mark.tag]
        timed, tagged = {event.label for event in events}, {str(tag.label) for tag in tags}
        heard = {event.label for event in judged.get(name, ())} - (tagged - timed)
        heard |= {
            event.label
            for event in detections.get(name, ())
            for tag in tags
            if tag.label == event.label
            and tag.start_seconds <= event.offset_seconds
            and event.onset_seconds <= tag.end_seconds
        }
        true[name], found[name] = ([Event(0, 1, label) for label in sorted(own)] for own in (timed | tagged, heard))
    return segment_scores(true, found, durations=dict.fromkeys(true, 1.0), bootstrap=True)
