"""SavedModel and TFLite export, quantisation and the parity check."""

from sedadapt.quiet import import_tensorflow

import_tensorflow()

from sedadapt.deploy.exporting import Export, export_detector  # noqa: E402
from sedadapt.deploy.signatures import keras_engine  # noqa: E402

__all__ = ["Export", "export_detector", "keras_engine"]
