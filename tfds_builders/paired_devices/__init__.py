"""The ``paired_devices`` data set."""

from tfds_builders.paired_devices.paired_devices_dataset_builder import Builder

__all__ = ["Builder"]
