"""Elementwise steps, with ONNX's broadcasting. They fold constants, and sizes too."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from faber.onnx._elements import BOOL, Array
from faber.onnx._layout import can_fold, need_element, reshape
from faber.onnx._problems import Refusal
from faber.onnx._sizes import Formula, Shape, Size, is_negative, least_of, need_same
from faber.onnx._values import Level, Operand, Value, constant, infix, method


def _quotient(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    if not b.all():
        raise Refusal("it divides a constant by zero")
    return (a - np.fmod(a, b)) // b


# For each operator or method: how tightly it binds, and its value.
_BINARY: dict[str, tuple[Level | None, Callable[[Any, Any], Any]]] = {
    "+": (Level.SUM, operator.add),
    "-": (Level.SUM, operator.sub),
    "*": (Level.PRODUCT, operator.mul),
    "/": (Level.PRODUCT, _quotient),
    "%": (Level.PRODUCT, np.fmod),
    "<": (Level.ORDER, operator.lt),
    ">": (Level.ORDER, operator.gt),
    "≤": (Level.ORDER, operator.le),
    "≥": (Level.ORDER, operator.ge),
    "and": (Level.LOGIC, operator.and_),
    "or": (Level.LOGIC, operator.or_),
    "bit_and": (None, operator.and_),
    "equal": (None, operator.eq),
    "not_equal": (None, operator.ne),
    "maximum": (None, np.maximum),
    "minimum": (None, np.minimum),
    "power": (None, np.power),
}
_COMPARISONS = {"<", ">", "≤", "≥", "equal", "not_equal"}
_IDENTITIES = {"+": 0, "-": 0, "*": 1, "/": 1}


def common_shape(shapes: Sequence[Shape]) -> Shape:
    result: list[Size] = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = size
            elif size != 1:
                need_same(result[axis], size, "sizes that broadcast together")
    return tuple(result)


def aligned(operands: Sequence[Value]) -> tuple[list[Value], Shape]:
    """In Faber two operands both stretch only if their ranks are equal."""
    shape = common_shape([x.shape for x in operands])
    operands = [_scalar_if_single(x, operands) for x in operands]
    if sum(bool(x.shape) and x.shape != shape for x in operands) < 2:
        return operands, shape
    return [reshape(x, [1] * (len(shape) - x.rank) + [*x.shape]) if x.shape else x for x in operands], shape


def _scalar_if_single(x: Value, operands: Sequence[Value]) -> Value:
    is_single = x.numbers is not None and x.numbers.size == 1 and not x.is_parameter
    return reshape(x, []) if is_single and any(y.known is None and y.rank >= x.rank for y in operands) else x


def _of_sizes(name: str, a: Any, b: Any, is_float: bool) -> Size | bool | None:
    """None if the answer is no size, or depends on the dimensions."""
    if any(not isinstance(n, Formula) and not float(n).is_integer() for n in (a, b)):
        return None
    a, b = (n if isinstance(n, Formula) else int(n) for n in (a, b))
    if name in ("+", "-", "*"):
        result: Size = _BINARY[name][1](a, b)
        return result
    if name in ("/", "%") and b != 0 and not is_negative(a) and not is_negative(b):
        rest = a - a // b * b
        return rest if name == "%" else None if is_float and rest != 0 else a // b
    above, below = least_of(a - b), least_of(b - a)
    if name in ("maximum", "minimum"):
        if (above is None or above < 0) and (below is None or below < 0):
            return None
        chosen: Size = a if (above is not None and above >= 0) == (name == "maximum") else b
        return chosen
    if name in _COMPARISONS:
        signs = [
            s
            for s in (-1, 0, 1)
            if (above is None or s >= min(above, 1)) and (below is None or -s >= min(below, 1))
        ]
        answers = {bool(_BINARY[name][1](sign, 0)) for sign in signs}
        return answers.pop() if len(answers) == 1 else None
    return None


def _folded(name: str, a: Value, b: Value) -> Array | None:
    if a.numbers is not None and b.numbers is not None:
        result: Array = np.asarray(_BINARY[name][1](a.numbers, b.numbers))
        return result
    pairs = np.broadcast(a.known, b.known)
    items = [_of_sizes(name, m, n, a.element.is_float) for m, n in pairs]
    return None if None in items else np.array(items, object).reshape(pairs.shape)


def binary(a: Value, name: str, other: Value | float) -> Value:
    b = other if isinstance(other, Value) else constant(other, a.element)
    need_element(a, b)
    element = BOOL if name in _COMPARISONS else a.element
    (a, b), shape = aligned([a, b])
    if can_fold([a, b], shape) and (folded := _folded(name, a, b)) is not None:
        return constant(folded, element, [a, b])
    if b.is_literal and name in _IDENTITIES and b.known == _IDENTITIES[name]:
        return a
    level = _BINARY[name][0]
    if level is None:
        return method(a, name, b, shape=shape, element=element)
    return infix(a, name, b, level, element, shape)


def select(mask: Value, a: Value, b: Value) -> Value:
    need_element(a, b)
    if mask.element != BOOL:
        raise Refusal(f"its condition must be BOOL, not {mask.element.onnx}")
    (mask, a, b), shape = aligned([mask, a, b])
    if can_fold([mask, a, b], shape):
        return constant(np.where(mask.known, a.known, b.known), a.element, [a, b])
    return method(mask, "select", Operand(a, takes_type=not b.is_literal), b, shape=shape, element=a.element)


def clamp(x: Value, low: float, high: float) -> Value:
    return method(x, "clamp", constant(low, x.element), constant(high, x.element))
