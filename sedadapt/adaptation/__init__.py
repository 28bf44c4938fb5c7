"""Adapting a detector to unlabelled target audio."""

from sedadapt.quiet import import_tensorflow

import_tensorflow()
