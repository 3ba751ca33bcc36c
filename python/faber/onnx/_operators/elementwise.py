"""Elementwise operators, and the activations and norms that exporters spell out with them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from faber.onnx._arithmetic import aligned, binary, clamp, select
from faber.onnx._elements import BOOL, F64
from faber.onnx._layout import can_fold, reshape
from faber.onnx._node import Node, translates
from faber.onnx._operators.casts import cast
from faber.onnx._values import Value, call, constant, costly, literal, method, prefix

# The method, and how to fold it where shapes are computed with it.
_METHODS: dict[str, tuple[str, Callable[[Any], Any] | None]] = {
    "Abs": ("abs", np.abs),
    "Acos": ("acos", None),
    "Acosh": ("acosh", None),
    "Asin": ("asin", None),
    "Asinh": ("asinh", None),
    "Atan": ("atan", None),
    "Atanh": ("atanh", None),
    "Ceil": ("ceiling", np.ceil),
    "Cos": ("cos", np.cos),
    "Cosh": ("cosh", None),
    "Erf": ("erf", None),
    "Exp": ("exp", np.exp),
    "Floor": ("floor", np.floor),
    "HardSwish": ("hard_swish", None),
    "Log": ("ln", np.log),
    "Mish": ("mish", None),
    "Relu": ("relu", None),
    "Sigmoid": ("sigmoid", None),
    "Sign": ("sign", np.sign),
    "Sin": ("sin", np.sin),
    "Sinh": ("sinh", None),
    "Softplus": ("softplus", None),
    "Sqrt": ("sqrt", np.sqrt),
    "Tan": ("tan", None),
    "Tanh": ("tanh", None),
}
_OPERATORS = {
    "Add": "+",
    "And": "and",
    "Equal": "equal",
    "Greater": ">",
    "GreaterOrEqual": "≥",
    "Less": "<",
    "LessOrEqual": "≤",
    "Max": "maximum",
    "Min": "minimum",
    "Or": "or",
    "Sum": "+",
    "Xor": "not_equal",
}


@translates(*_METHODS)
def _method(node: Node) -> Value:
    name, fold = _METHODS[node.operator]
    x = node.x
    if fold and x.numbers is not None and can_fold([x], x.shape):
        return constant(fold(x.numbers), x.element, [x])
    if x.known is not None and x.numbers is None and name in ("floor", "ceiling"):
        return x
    return method(x, name)


@translates(*_OPERATORS)
def _operator(node: Node) -> Value:
    return functools.reduce(lambda a, b: binary(a, _OPERATORS[node.operator], b), node.inputs)


def _parts(x: Value | None, operation: str) -> tuple[Any, ...]:
    """The operands of `x` if that is how it was made, and otherwise two Nones."""
    return x.origin[1:] if x is not None and x.origin[:1] == (operation,) else (None, None)


def _is_about(x: Value | None, number: float) -> bool:
    return x is not None and x.is_literal and math.isclose(float(np.asarray(x.known)), number, rel_tol=1e-6)


def _gelu_operand(gate: Value) -> Value | None:
    """`x`, if this is `1 + erf(x / √2)`."""
    a, b = _parts(gate, "+")
    inner = _parts(a if _is_about(b, 1) else b if _is_about(a, 1) else None, "erf")[0]
    for operation, number in (("/", math.sqrt(2)), ("*", math.sqrt(0.5))):
        x, factor = _parts(inner, operation)
        if isinstance(x, Value) and _is_about(factor, number):
            return x
    return None


def _row_means(x: Value | None) -> Value | None:
    """What `x` is the mean of, along the last axis."""
    rows: Value | None
    rows, axis = _parts(x, "kept mean")
    return rows if rows and axis == rows.rank - 1 else None


def _normalized(rows: Value | None, divisor: Value | None) -> Value | None:
    """The quotient as one call, if the divisor is `sqrt(mean(rows²) + epsilon)`."""
    mean_square, epsilon = _parts(_parts(divisor, "sqrt")[0], "+")
    if not rows or _parts(_row_means(mean_square), "*") != (rows, rows) or not epsilon.is_literal:
        return None
    x, mean = _parts(rows, "-")
    is_centred = x is not None and _row_means(mean) is x
    function, operand = ("nn.normalize", x) if is_centred else ("nn.rms_normalize", rows)
    return costly(call(function, [operand, literal(epsilon.known, rows.element)], rows.element, rows.shape))


@translates("Mul")
def _multiply(node: Node) -> Value:
    product = binary(node.x, "*", node.inputs[1])
    a, b = _parts(product, "*")
    for x, other in ((a, b), (b, a)) if a else ():
        if _parts(other, "sigmoid")[0] is x:
            return method(x, "silu")
        one, divisor = _parts(other, "/")
        if one and one.is_literal and one.known == 1 and (unit := _normalized(x, divisor)):
            return unit
        factors = [x, *_parts(other, "*")]
        if x.element.name == "f32" and None not in factors and any(_is_about(each, 0.5) for each in factors):
            for operand in map(_gelu_operand, factors):
                if operand and operand in factors:
                    return method(operand, "gelu_erf")
    return product


@translates("Sub")
def _subtract(node: Node) -> Value:
    x, other = node.inputs
    exponentials, axis = _parts(_parts(other, "ln")[0], "kept sum")
    if _parts(exponentials, "exp")[0] is x:
        return costly(method(x, "log_softmax", axis))
    return binary(x, "-", other)


@translates("Div")
def _divide(node: Node) -> Value:
    quotient = binary(node.x, "/", node.inputs[1])
    node.divides_sizes(quotient)
    return _normalized(*_parts(quotient, "/")) or quotient


@translates("Mod")
def _modulo(node: Node) -> Value:
    a, b = node.inputs
    rest = binary(a, "%", b)
    if node.attribute("fmod") or a.element.name[0] == "u":
        node.divides_sizes(rest)
        return rest
    if rest.known is not None and rest.numbers is None:
        return rest
    has_wrong_sign = binary(
        binary(rest, "not_equal", 0), "and", binary(binary(rest, "<", 0), "not_equal", binary(b, "<", 0))
    )
    return binary(rest, "+", select(has_wrong_sign, b, constant(0, a.element)))


@translates("Pow")
def _power(node: Node) -> Value:
    x, exponent = node.inputs
    if exponent.numbers is not None and exponent.numbers.size == 1 and exponent.rank <= x.rank:
        exponent = constant(exponent.numbers.reshape(()), exponent.element)
        if exponent.known in (2, 3):
            square = binary(x, "*", x)
            return square if exponent.known == 2 else binary(square, "*", x)
    if exponent.element.is_float and not x.element.is_float:
        return cast(binary(cast(x, F64), "power", cast(exponent, F64)), x.element)
    return binary(x, "power", cast(exponent, x.element))


@translates("Neg")
def _negate(node: Node) -> Value:
    return binary(node.x, "*", -1) if node.x.known is not None else prefix("-", node.x)


@translates("Not")
def _not(node: Node) -> Value:
    return binary(node.x, "equal", False) if node.x.known is not None else prefix("not ", node.x)


@translates("IsNaN")
def _is_nan(node: Node) -> Value:
    return method(node.x, "is_nan", element=BOOL)


@translates("Reciprocal")
def _reciprocal(node: Node) -> Value:
    return binary(constant(1, node.x.element), "/", node.x)


@translates("Where")
def _where(node: Node) -> Value:
    return select(*node.inputs)


@translates("Clip")
def _clip(node: Node) -> Value:
    def bound(name: str) -> Value | None:
        given, number = node.input(name), node.attribute(name)
        return reshape(given, []) if given else None if number is None else constant(number, node.x.element)

    x, low, high = node.x, bound("min"), bound("max")
    if low and high and x.known is None:
        return method(x, "relu6") if _is_about(low, 0) and high.known == 6 else method(x, "clamp", low, high)
    x = binary(x, "maximum", low) if low else x
    return binary(x, "minimum", high) if high else x


@translates("Elu", "LeakyRelu")
def _with_slope(node: Node) -> Value:
    name = "elu" if node.operator == "Elu" else "leaky_relu"
    return method(node.x, name, constant(node.attribute("alpha"), node.x.element))


@translates("PRelu")
def _prelu(node: Node) -> Value:
    (x, slope), shape = aligned([node.x, node.parameter(node.inputs[1], "weight")])
    return method(x, "leaky_relu", slope, shape=shape)


@translates("Gelu")
def _gelu(node: Node) -> Value:
    return method(node.x, "gelu" if node.choice("approximate", "none", "tanh") == "tanh" else "gelu_erf")


@translates("HardSigmoid")
def _hard_sigmoid(node: Node) -> Value:
    alpha, beta = node.attribute("alpha"), node.attribute("beta")
    if alpha == np.float32(1 / 6) and beta == 0.5:
        return method(node.x, "hard_sigmoid")
    return clamp(binary(binary(node.x, "*", alpha), "+", beta), 0, 1)
