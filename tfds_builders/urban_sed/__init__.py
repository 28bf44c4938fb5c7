"""The ``urban_sed`` data set."""

from tfds_builders.urban_sed.urban_sed_dataset_builder import Builder

__all__ = ["Builder"]
