"""The ``sed_synthetic`` data set."""

from tfds_builders.sed_synthetic.sed_synthetic_dataset_builder import Builder

__all__ = ["Builder"]
