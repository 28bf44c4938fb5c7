"""Keeps TensorFlow's log noise from the user."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


@contextmanager
def silenced() -> Iterator[None]:
    """Discard standard error for a block, as TensorFlow's native code writes there whatever its log level."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # A third off each training step on x86.
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as sink:  # noqa: PTH123
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def _for_good() -> Iterator[None]:
    """Keep the cycle collector off what a block makes. It would search TensorFlow's modules again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if collecting:
            gc.enable()


@cache
def import_tensorflow() -> None:
    """Import TensorFlow and let it find its devices, silently. Each package that needs it calls this first."""
    with silenced(), _for_good():
        os.environ.setdefault("KERAS_BACKEND", "tensorflow")
        import tensorflow as tf

        tf.config.list_physical_devices()
        # A GPU would round products to 10 bits, and the front end would no longer agree with TFLite's.
        tf.config.experimental.enable_tensor_float_32_execution(False)
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)
