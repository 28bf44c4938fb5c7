"""YAMNet (Manoj Plakal and Dan Ellis, Google; Apache-2.0): getting its TFLite file, and rebuilding that in Keras."""

import hashlib
import io
import os
import zipfile
from pathlib import Path

import keras
import numpy as np
import pooch
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from keras import layers, ops

from sedadapt.downloads import download
from sedadapt.errors import InputError
from sedadapt.models.backbone import Backbone
from sedadapt.models.frontend import FrontEnd
from sedadapt.progress import Progress, no_progress

NAME = "yamnet"
URL = (
    "https://storage.googleapis.com/download.tensorflow.org/models/tflite/task_library/audio_classification/android/"
    "lite-model_yamnet_classification_tflite_1.tflite"
)
SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
COPY_VARIABLE = "SEDADAPT_YAMNET"

FRONT_END = FrontEnd(sample_rate=16000, window_samples=400, hop_samples=160, bands=64, mel_min_hz=125, mel_max_hz=7500)
PATCH_HOPS, STRIDE_HOPS = 96, 32
TAPPED_BLOCKS = (4, 6, 8, 12, 14)
"""The blocks whose mean outputs are features. The last knows what a sound is; earlier ones keep how it sounds."""

_Op = schema.BuiltinOperator


def yamnet_file(progress: Progress = no_progress) -> Path:
    """The copy that ``SEDADAPT_YAMNET`` names, or else the one in the cache, which is downloaded if need be."""
    if copy := os.environ.get(COPY_VARIABLE):
        if not (path := Path(copy).expanduser()).is_file():
            raise InputError(f"{path}, which {COPY_VARIABLE} names, is not a file")
        if not _is_yamnet(path):
            raise InputError(f"{path}, which {COPY_VARIABLE} names, is not the file at {URL}: its SHA-256 differs")
        return path
    if not ((path := pooch.os_cache("sedadapt") / "yamnet.tflite").is_file() and _is_yamnet(path)):
        try:
            path.unlink(missing_ok=True)
            download(URL, path, sha256=SHA256, progress=lambda done, total: progress("Downloading YAMNet", done, total))
        except (InputError, OSError) as error:
            raise InputError(f"{error}; {COPY_VARIABLE} can name a copy") from error
    return path


def _is_yamnet(path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256


def yamnet(progress: Progress = no_progress) -> Backbone:
    """YAMNet as a backbone, which knows AudioSet's classes."""
    content = yamnet_file(progress).read_bytes()
    known = zipfile.ZipFile(io.BytesIO(content)).read("yamnet_label_list.txt").decode().splitlines()
    return Backbone(name=NAME, front_end=FRONT_END, network=_network(content), stride_hops=STRIDE_HOPS, known=known)


def _network(content: bytes) -> keras.Model:
    """The file's layers, with its 8-bit weights as floats."""
    model = schema.ModelT.InitFromPackedBuf(content)
    graph = model.subgraphs[0]

    def weights(index: int) -> np.ndarray:
        tensor = graph.tensors[index]
        levels = model.buffers[tensor.buffer].data.view("i1" if tensor.type == schema.TensorType.INT8 else "<i4")
        shape = np.where(np.arange(len(tensor.shape)) == tensor.quantization.quantizedDimension, -1, 1)
        return levels.reshape(tensor.shape) * tensor.quantization.scale.reshape(shape if len(shape) > 1 else -1)

    power = keras.Input((PATCH_HOPS, FRONT_END.bands))
    x = ops.log(layers.Rescaling(_magnitude_scales().tolist(), 0.001)(ops.sqrt(power)))
    x = layers.Reshape((PATCH_HOPS, FRONT_END.bands, 1))(x)
    means: list[keras.KerasTensor] = []
    for operator in graph.operators:
        code = model.operatorCodes[operator.opcodeIndex]
        kind = max(code.builtinCode, code.deprecatedBuiltinCode)
        if kind not in (_Op.CONV_2D, _Op.DEPTHWISE_CONV_2D) and not (kind == _Op.FULLY_CONNECTED and means):
            continue
        kernel, bias = (weights(index) for index in operator.inputs[1:])
        if kind == _Op.FULLY_CONNECTED:
            layer, kernel, x = layers.Dense(len(bias)), kernel.T, means[-1]
        elif kind == _Op.CONV_2D:
            layer = layers.Conv2D(len(bias), kernel.shape[1], operator.builtinOptions.strideH, "same")
            kernel = kernel.transpose(1, 2, 3, 0)
        else:
            layer = layers.DepthwiseConv2D(kernel.shape[1], operator.builtinOptions.strideH, "same")
            kernel = kernel.transpose(1, 2, 3, 0)
        x = layer(x)
        layer.set_weights([kernel, bias])
        x = x if kind == _Op.FULLY_CONNECTED else layers.ReLU(6)(x)
        if kind == _Op.CONV_2D:
            means.append(layers.GlobalAveragePooling2D()(x))
    tapped = layers.Concatenate()([means[block - 1] for block in TAPPED_BLOCKS])
    # The root evens out the features' spreads. The offset keeps it from magnifying rounding near 0.
    return keras.Model(power, layers.Concatenate()([ops.sqrt(layers.Rescaling(1.0, 1e-4)(tapped)), x]), name=NAME)


def _magnitude_scales() -> np.ndarray:
    """YAMNet's bands are sums of magnitudes. For noise, those are so many times the root of the mean power."""
    window = tf.signal.hann_window(FRONT_END.window_samples).numpy()
    return FRONT_END.triangles().sum(0) * np.sqrt(np.pi / 4 * np.square(window).sum())
