"""Operators whose results follow from attributes and shapes."""

import math

import numpy as np
import onnx
from onnx import numpy_helper

from faber.onnx._arithmetic import binary
from faber.onnx._elements import BOOL, F32, I64, element_of
from faber.onnx._layout import broadcast, filled, positions, reshape
from faber.onnx._node import Node, translates
from faber.onnx._operators.casts import cast
from faber.onnx._problems import Refusal
from faber.onnx._sizes import Formula, Size, count_of, fixed
from faber.onnx._values import Value, constant, size_value


def stored(tensor: onnx.TensorProto) -> Value:
    element = element_of(tensor.data_type)
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise Refusal("its data is in another file: pass the model's path, so that the file can be found")
    try:
        if min(tensor.dims, default=0) < 0:
            raise ValueError
        return constant(numpy_helper.to_array(tensor), element)
    except (ValueError, TypeError, OverflowError, MemoryError):
        raise Refusal(f"it is damaged: its data does not fit the shape {list(tensor.dims)[:20]}") from None


@translates("Constant")
def _constant(node: Node) -> Value:
    if isinstance(tensor := node.attribute("value"), onnx.TensorProto):
        return stored(tensor)
    for name, element in (
        ("value_float", F32),
        ("value_floats", F32),
        ("value_int", I64),
        ("value_ints", I64),
    ):
        if node.attribute(name) is not None:
            return constant(node.attribute(name), element)
    raise Refusal("only dense constants of numbers are supported")


@translates("ConstantOfShape")
def _constant_of_shape(node: Node) -> Value:
    tensor = node.attribute("value")
    return broadcast(constant(0, F32) if tensor is None else reshape(stored(tensor), []), node.sizes("input"))


@translates("Shape")
def _shape(node: Node) -> Value:
    return constant(np.array(node.x.shape[node.attribute("start") : node.attribute("end")], object), I64)


@translates("Size")
def _size(node: Node) -> Value:
    return size_value(count_of(node.x.shape))


@translates("Range")
def _range(node: Node) -> Value:
    [start], [limit], [delta] = (node.known(name) or [] for name in ("start", "limit", "delta"))
    if delta == 0:
        raise Refusal("its step is 0")
    count: Size
    if node.x.element.is_float and not isinstance(limit, Formula) and not isinstance(start, Formula):
        count = math.ceil((limit - start) / delta)
    elif all(isinstance(n, Formula) or n == int(n) for n in (start, limit, delta)):
        start, limit = (n if isinstance(n, Formula) else int(n) for n in (start, limit))
        step = int(fixed(delta, "its step"))
        count = ((limit - start if step > 0 else start - limit) + abs(step) - 1) // abs(step)
    else:
        raise Refusal("it steps by a fraction up to a named dimension: fix that with --size")
    steps = cast(positions([max(count, 0) if isinstance(count, int) else count]), node.x.element)
    return binary(binary(steps, "*", reshape(node.inputs[2], [])), "+", reshape(node.x, []))


@translates("Identity")
def _identity(node: Node) -> Value:
    """PyTorch stores parameters that happen to be equal once, and copies them so. Each is trained by itself."""
    if not node.x.is_parameter:
        return node.x
    copy = constant(node.x.known, node.x.element)
    copy.is_parameter = True
    return copy


@translates("Dropout")
def _dropout(node: Node) -> list[Value]:
    if any(node.known("training_mode") or []) and node.known("ratio") != [0]:
        raise Refusal("it is in training mode: export the model for inference")
    return [node.x, filled(1, BOOL if node.opset >= 10 else node.x.element, node.x.shape)]
