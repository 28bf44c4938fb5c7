"""The ``tut_sound_events_2017`` data set."""

from tfds_builders.tut_sound_events_2017.tut_sound_events_2017_dataset_builder import Builder

__all__ = ["Builder"]
