"""Supervised training: features computed once, augmentation, the fit loop and calibration."""

from sedadapt.quiet import import_tensorflow

import_tensorflow()
