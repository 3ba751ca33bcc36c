"""Operators along axes."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from faber.onnx._arithmetic import binary
from faber.onnx._elements import BOOL, I64, Array
from faber.onnx._layout import axes_of, axis_of, filled, pad, reshape, reverse, sliced
from faber.onnx._node import Node, translates
from faber.onnx._operators.layout import as_matrix
from faber.onnx._sizes import count_of, listed
from faber.onnx._values import Value, constant, converted, costly, method, size_value

_METHODS = {
    "ReduceMax": "max",
    "ReduceMean": "mean",
    "ReduceMin": "min",
    "ReduceProd": "product",
    "ReduceSum": "sum",
}
_FOLDS: dict[str, Callable[..., Array]] = {"sum": np.sum, "product": np.prod}


def _identity(x: Value, name: str) -> float:
    """The result for no elements."""
    if name not in ("max", "min"):
        return {"sum": 0, "product": 1, "mean": math.nan}[name]
    limits = (
        (-math.inf, math.inf) if x.element.is_float else (0, 1) if x.element == BOOL else x.element.limits
    )
    return limits[name == "min"]


def reduced(x: Value, name: str, axes: Sequence[int], keeps: bool) -> Value:
    if not axes:
        return x
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape) if keeps or axis not in axes]
    count = count_of(x.shape[axis] for axis in axes)
    if x.known is not None and name in _FOLDS and x.element.is_integer:
        return constant(_FOLDS[name](x.known, tuple(axes), keepdims=keeps), x.element)
    if count == 0:
        return filled(_identity(x, name), x.element, shape)
    arguments = [str(axes[0]) if len(axes) == 1 else listed(sorted(axes)), *["true"] * keeps]
    if x.element.is_integer and name not in ("max", "min"):
        total = method(x, "sum" if name == "mean" else name, *arguments, shape=shape, element=I64)
        if name == "mean":
            total = binary(total, "/", size_value(count))
        return converted(total, x.element)
    result = costly(method(x, name, *arguments, shape=shape))
    if keeps and len(axes) == 1:
        result.origin = (f"kept {name}", x, axes[0])
    return result


def _reduction_axes(node: Node) -> list[int]:
    axes = axes_of(node.integers("axes"), node.x.rank)
    return axes if axes or node.attribute("noop_with_empty_axes") else list(range(node.x.rank))


@translates(*_METHODS)
def _reduce(node: Node) -> Value:
    return reduced(node.x, _METHODS[node.operator], _reduction_axes(node), bool(node.attribute("keepdims")))


@translates("ReduceL2")
def _norm(node: Node) -> Value:
    squares = binary(node.x, "*", node.x)
    return method(reduced(squares, "sum", _reduction_axes(node), bool(node.attribute("keepdims"))), "sqrt")


@translates("GlobalAveragePool", "GlobalMaxPool")
def _global_pool(node: Node) -> Value:
    return reduced(node.x, "max" if node.operator == "GlobalMaxPool" else "mean", range(2, node.x.rank), True)


@translates("ArgMax", "ArgMin")
def _position(node: Node) -> Value:
    x, keeps, is_last = node.x, bool(node.attribute("keepdims")), node.attribute("select_last_index")
    axis = axis_of(node.attribute("axis"), x.rank)
    shape = [*x.shape[:axis], *[1] * keeps, *x.shape[axis + 1 :]]
    searched = reverse(x, axis) if is_last else x
    found = method(searched, node.operator.lower(), axis, *["true"] * keeps, shape=shape, element=I64)
    return binary(size_value(x.shape[axis] - 1), "-", found) if is_last else found


@translates("CumSum")
def _running_sums(node: Node) -> Value:
    [given] = node.integers("axis")
    axis = axis_of(given, node.x.rank)
    x = reverse(node.x, axis) if node.attribute("reverse") else node.x
    if node.attribute("exclusive"):
        x = sliced(pad(x, axis, 1, 0), axis, 0, x.shape[axis])
    sums = converted(method(x, "cumsum", axis, element=I64 if x.element.is_integer else None), x.element)
    return reverse(sums, axis) if node.attribute("reverse") else sums


@translates("Softmax", "LogSoftmax")
def _softmax(node: Node) -> Value:
    x, name = node.x, "softmax" if node.operator == "Softmax" else "log_softmax"
    axis = axis_of(node.attribute("axis"), x.rank)
    if axis == x.rank - 1:
        return costly(method(x, name))
    if node.opset >= 13:
        return costly(method(x, name, axis))
    return reshape(costly(method(as_matrix(x, axis), name)), x.shape)
