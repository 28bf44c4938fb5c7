"""TensorFlow Datasets builders with one example schema. Importing this package registers them with TFDS."""

from tfds_builders import desed, paired_devices, sed_folder, sed_synthetic, tut_sound_events_2017, urban_sed, voice

__all__ = ["desed", "paired_devices", "sed_folder", "sed_synthetic", "tut_sound_events_2017", "urban_sed", "voice"]
