"""The ``voice`` data set."""

from tfds_builders.voice.voice_dataset_builder import Builder

__all__ = ["Builder"]
