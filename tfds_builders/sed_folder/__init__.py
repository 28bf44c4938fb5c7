"""The ``sed_folder`` data set."""

from tfds_builders.sed_folder.sed_folder_dataset_builder import Builder

__all__ = ["Builder"]
