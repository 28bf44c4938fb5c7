"""Edits to a converted ``.tflite``: stripping, metadata and 8-bit weights."""

from functools import cache

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from sedadapt.runtime.lite import METADATA_NAME
from sedadapt.runtime.spec import Spec

_Op = schema.BuiltinOperator
_CHANNEL_AXES = {_Op.CONV_2D: 0, _Op.FULLY_CONNECTED: 0, _Op.DEPTHWISE_CONV_2D: 3}
_FEWEST_TO_QUANTIZE = 1024


def finished(content: bytes, spec: Spec) -> bytes:
    """A file with ``spec`` inside, and without inner tensors' names or repeated and empty buffers."""
    model = schema.ModelT.InitFromPackedBuf(content)
    buffers = {b"": 0}
    for graph in model.subgraphs:
        named = {*graph.inputs, *graph.outputs}
        for index, tensor in enumerate(graph.tensors):
            data = model.buffers[tensor.buffer].data
            tensor.buffer = buffers.setdefault(b"" if data is None else data.tobytes(), len(buffers))
            tensor.name = tensor.name if index in named else b""
            tensor.quantization = None
    entry = schema.MetadataT()
    entry.name, entry.buffer = METADATA_NAME, len(buffers)
    model.buffers, model.metadata = [_buffer(data) for data in (*buffers, spec.to_json().encode())], [entry]
    model.metadataBuffer = None
    return _packed(model)


def quantized(content: bytes, *, only_exact: bool = False) -> bytes:
    """A file whose large weights after the front end are int8, with a scale for each output channel.

    The runtime turns them back into floats as it loads, so no activation is ever rounded. With ``only_exact``,
    weights that this would change stay as they are.
    """
    model = schema.ModelT.InitFromPackedBuf(content)
    code = schema.OperatorCodeT()
    code.builtinCode, code.deprecatedBuiltinCode, code.version = _Op.DEQUANTIZE, _Op.DEQUANTIZE, 5
    model.operatorCodes.append(code)
    stored: dict[bytes, int] = {}
    for graph in model.subgraphs:
        kinds = [model.operatorCodes[operator.opcodeIndex].builtinCode for operator in graph.operators]
        first = kinds.index(_Op.LOG) if _Op.LOG in kinds else 0
        for operator, kind in list(zip(graph.operators, kinds, strict=True))[first:]:
            if kind in _CHANNEL_AXES:
                _quantize(model, graph, int(operator.inputs[1]), _CHANNEL_AXES[kind], stored, only_exact)
    used = {tensor.buffer for graph in model.subgraphs for tensor in graph.tensors} | {model.metadata[0].buffer}
    model.buffers = [buffer if index in used else _buffer(b"") for index, buffer in enumerate(model.buffers)]
    return _packed(model)


def _quantize(
    model: schema.ModelT, graph: schema.SubGraphT, index: int, axis: int, stored: dict[bytes, int], only_exact: bool
) -> None:
    """Make a constant tensor the result of dequantising a new one."""
    tensor = graph.tensors[index]
    data = model.buffers[tensor.buffer].data
    if data is None or len(data) < 4 * _FEWEST_TO_QUANTIZE:
        return
    weights = data.view("<f4").reshape(tensor.shape)
    others = tuple(each for each in range(weights.ndim) if each != axis)
    scales = np.maximum(np.abs(weights).max(others, keepdims=True) / 127, 1e-20)
    if only_exact:
        tried = scales, np.full_like(scales, scales.max())
        if not (exact := [each for each in tried if np.abs(weights / each - np.rint(weights / each)).max() < 1e-3]):
            return
        scales = exact[0]
    if (levels := np.rint(weights / scales).astype(np.int8).tobytes()) not in stored:
        stored[levels] = len(model.buffers)
        model.buffers.append(_buffer(levels))
    small = schema.TensorT()
    small.shape, small.type, small.buffer, small.name = tensor.shape, schema.TensorType.INT8, stored[levels], b""
    small.quantization = schema.QuantizationParametersT()
    small.quantization.scale, small.quantization.quantizedDimension = scales.ravel(), axis
    small.quantization.zeroPoint = np.zeros(scales.size, np.int64)
    operator = schema.OperatorT()
    operator.opcodeIndex, operator.inputs, operator.outputs = (
        len(model.operatorCodes) - 1,
        [len(graph.tensors)],
        [index],
    )
    graph.tensors.append(small)
    graph.operators.insert(0, operator)
    tensor.buffer = 0


class _AlignedBuffer(schema.BufferT):
    """The generated class packs its data at any offset, but kernels read floats from it in place."""

    def Pack(self, builder: flatbuffers.Builder) -> int:
        if self.data is not None:
            builder.Prep(16, len(self.data))
        return super().Pack(builder)


class _SharedTensor:
    """Stands for all the tensors that are described alike, and is packed once."""

    def __init__(self, tensor: schema.TensorT) -> None:
        self.Pack = cache(tensor.Pack)


def _buffer(data: bytes) -> schema.BufferT:
    buffer = _AlignedBuffer()
    buffer.data = np.frombuffer(data, np.uint8) if data else None
    return buffer


def _packed(model: schema.ModelT) -> bytes:
    model.buffers = [_buffer(b"" if each.data is None else each.data.tobytes()) for each in model.buffers]
    shared: dict[bytes, _SharedTensor] = {}
    for graph in model.subgraphs:
        graph.tensors = [shared.setdefault(_bytes(tensor), _SharedTensor(tensor)) for tensor in graph.tensors]
    return _bytes(model)


def _bytes(table: schema.ModelT | schema.TensorT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(table.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
