"""Keras models: the front end, mappings, classifiers, discriminators and the decision."""

from sedadapt.quiet import import_tensorflow

import_tensorflow()
