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
from sedadapt.runtime.engine import LONG_CHUNKS, STEP_INPUTS, STEP_OUTPUTS, STREAM, STREAM_LONG, Engine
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
        model = Model.GetRootAs(content)
        spec = Spec.from_json(_metadata(model))
        signatures = [model.SignatureDefs(index).SignatureKey() for index in range(min(model.SignatureDefsLength(), 9))]
        step = LiteStep(content, spec, STREAM, 1)
        long_step = LiteStep(content, spec, STREAM_LONG, LONG_CHUNKS) if STREAM_LONG.encode() in signatures else None
        return Engine(spec, step, hashlib.sha256(content).hexdigest(), long_step)
    except (ValueError, RuntimeError, LookupError, TypeError, AttributeError, struct.error) as error:
        raise InputError(f"is damaged ({str(error).strip()[:200]})") from error


def _metadata(model: Model) -> bytes:
    for entry in map(model.Metadata, range(min(model.MetadataLength(), 1000))):
        if entry.Name() == METADATA_NAME:
            return model.Buffers(entry.Buffer()).DataAsNumpy().tobytes()
    raise InputError("was not exported by sedadapt: it has no class names or timing")


class LiteStep:
    """A signature that takes so many chunks."""

    def __init__(self, content: bytes, spec: Spec, signature: str, chunks: int) -> None:
        self._arguments = content, spec, signature, chunks
        with _SILENCING, silenced():
            self._runner = Interpreter(model_content=content, num_threads=1).get_signature_runner(signature)
            tensors = self._runner.get_input_details() | self._runner.get_output_details()
            rows, state = (chunks * spec.chunk_frames, len(spec.classes)), (spec.state_size,)
            shapes = (chunks * spec.chunk_samples,), state, rows[1:], rows, rows, state
            for name, shape in zip(STEP_INPUTS + STEP_OUTPUTS, shapes, strict=True):
                if tuple(tensors[name]["shape"]) != shape or tensors[name]["dtype"] != np.float32:
                    raise InputError(f"has metadata that does not fit its tensor {name}")
            self(*(np.zeros(shape, np.float32) for shape in shapes[:3]))

    def __call__(self, waveform: np.ndarray, state: np.ndarray, thresholds: np.ndarray) -> tuple:
        outputs = self._runner(waveform=waveform, state=state, thresholds=thresholds)
        return outputs["scores"], outputs["active"], outputs["next_state"]

    def __reduce__(self) -> tuple:
        return LiteStep, self._arguments
