"""Running an exported ``.tflite`` with LiteRT."""

import hashlib
import struct
import threading
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import Model

from sedadapt.errors import InputError
from sedadapt.quiet import silenced
from sedadapt.runtime.engine import STEP_INPUTS, STEP_OUTPUTS, STREAM, Engine
from sedadapt.runtime.spec import Spec

METADATA_NAME = b"sedadapt"
MAX_FILE_BYTES = 1 << 30

_SILENCING = threading.Lock()  # Two threads that redirect standard error at once could leave it so.


def load_lite(path: str | Path) -> Engine:
    """The engine of a ``.tflite`` file."""
    path = Path(path)
    try:
        if not path.is_file():
            raise InputError("expected a .tflite file, got a folder" if path.is_dir() else "no such file or folder")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"is over {MAX_FILE_BYTES >> 30} GiB, which is too large for a detector")
        return lite_engine(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def lite_engine(content: bytes) -> Engine:
    """The engine of a ``.tflite`` file's bytes. It can be pickled, and serves one thread at a time."""
    if content[4:8] != b"TFL3":
        raise InputError("is not a .tflite file")
    try:
        spec = Spec.from_json(_metadata(content))
        return Engine(spec, LiteStep(content, spec), hashlib.sha256(content).hexdigest())
    except (ValueError, RuntimeError, LookupError, TypeError, AttributeError, struct.error) as error:
        raise InputError(f"is damaged ({str(error).strip()[:200]})") from error


def _metadata(content: bytes) -> bytes:
    model = Model.GetRootAs(content)
    for entry in map(model.Metadata, range(min(model.MetadataLength(), 1000))):
        if entry.Name() == METADATA_NAME:
            return model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
    raise InputError("was not exported by sedadapt: it has no class names or timing")


class LiteStep:
    """The ``stream`` signature. Tensors are found by name once, as LiteRT's own runner does so on every call."""

    def __init__(self, content: bytes, spec: Spec) -> None:
        self._arguments = content, spec
        with _SILENCING, silenced():
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            runner = self._interpreter.get_signature_runner(STREAM)
            tensors = runner.get_input_details() | runner.get_output_details()
            del runner  # While a runner lives, the interpreter refuses to be invoked directly.
            rows, state = (spec.chunk_frames, len(spec.classes)), (spec.state_size,)
            shapes = (spec.chunk_samples,), state, rows[1:], rows, rows, state
            for name, shape in zip(STEP_INPUTS + STEP_OUTPUTS, shapes, strict=True):
                if tuple(tensors[name]["shape"]) != shape or tensors[name]["dtype"] != np.float32:
                    raise InputError(f"has metadata that does not fit its tensor {name}")
            self._inputs = [tensors[name]["index"] for name in STEP_INPUTS]
            self._outputs = [tensors[name]["index"] for name in STEP_OUTPUTS]
            self._interpreter.allocate_tensors()
            self(*(np.zeros(shape, np.float32) for shape in shapes[:3]))

    def __call__(self, *inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        for index, value in zip(self._inputs, inputs, strict=True):
            self._interpreter.set_tensor(index, value)
        self._interpreter.invoke()
        scores, active, state = map(self._interpreter.get_tensor, self._outputs)
        return scores, active, state

    def __reduce__(self) -> tuple:
        return LiteStep, self._arguments
