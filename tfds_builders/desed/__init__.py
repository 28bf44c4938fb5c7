"""The ``desed`` data set."""

from tfds_builders.desed.desed_dataset_builder import Builder

__all__ = ["Builder"]
