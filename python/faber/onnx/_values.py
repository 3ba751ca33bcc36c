"""A value of the graph, and the Faber expression that computes it from others."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from faber.onnx._elements import I64, Array, Element
from faber.onnx._sizes import Formula, Shape, Size, listed

_serials = itertools.count()


class Level(IntEnum):
    """How tightly an expression binds. A conversion always gets brackets as an operand, for the reader's sake."""

    ANY = 0
    CONVERSION = 1
    LOGIC = 2
    ORDER = 3
    SUM = 4
    PRODUCT = 5
    PREFIX = 6
    POSTFIX = 7


@dataclass(frozen=True)
class Operand:
    value: Value
    level: Level = Level.ANY
    takes_type: bool = False  # whether a bare literal would get the right type here


@dataclass(frozen=True)
class Quantized:
    """`(integers - zero) * scale`, where the last two broadcast."""

    integers: Value
    scale: Array
    zero: Array


@dataclass(frozen=True)
class Layer:
    """A convolution or a product with constant weights, whose outputs lie along the first axis of `weight`."""

    weight: Value
    bias: Value | None
    rebuild: Callable[[Value, Value], Value]


@dataclass(eq=False)
class Value:
    element: Element
    shape: Shape
    form: tuple[str | Operand, ...] = ()  # empty for an input and for what is known
    level: Level = Level.POSTFIX
    known: Array | None = None  # an array of objects if it holds a `Formula`
    name: str = ""  # as the model has it: never printed as it is
    is_parameter: bool = False  # whether fine-tuning should change this constant
    is_tied: bool = (
        False  # a parameter with several readers, which folding would make into several parameters
    )
    is_costly: bool = False  # a line of the source has one such step at most
    function: str = ""  # the source of a function that the form calls

    # For the nodes that read it to recognise.
    origin: tuple[Any, ...] = ()
    quantized: Quantized | None = None
    unsigned: Value | None = None  # of `i8`: the same plus 128
    layer: Layer | None = None

    serial: int = field(default_factory=lambda: next(_serials), init=False)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def numbers(self) -> Array | None:
        """The elements, if no input and no dimension has a say in them."""
        return None if self.known is None or self.known.dtype == object else self.known

    @property
    def is_literal(self) -> bool:
        return self.numbers is not None and not self.shape

    @property
    def type(self) -> str:
        return type_text(self.element, self.shape)

    def operands(self) -> list[Value]:
        return [part.value for part in self.form if isinstance(part, Operand)]


def live_values(outputs: Sequence[Value]) -> list[Value]:
    """These and all that they are computed from, in the order in which they were made."""
    found: set[Value] = set()
    waiting = list(outputs)
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting += value.operands()
    return sorted(found, key=lambda value: value.serial)


def type_text(element: Element, shape: Shape) -> str:
    if not shape:
        return element.name
    return f"tensor<bool, {listed(shape)}>" if element.name == "bool" else f"t{element.name}{listed(shape)}"


def constant(elements: Any, element: Element, sources: Sequence[Value] = ()) -> Value:
    """One that is folded from `sources` takes the place of the largest: its name, and whether it is trained."""
    array = np.asarray(elements)
    if array.dtype != object or not any(isinstance(item, Formula) for item in array.flat):
        array = array.astype(element.dtype, copy=False)
    value = Value(element, array.shape, known=array)
    if sources:
        source = max(sources, key=lambda each: np.size(each.known) if each.known is not None else 0)
        value.name, value.is_parameter = source.name, source.is_parameter and element.is_float
    return value


def size_value(size: Size) -> Value:
    return constant(np.array(size, object), I64)


def table(elements: Any, element: Element, name: str) -> Value:
    """A constant that training leaves alone."""
    value = constant(elements, element)
    value.name = name
    return value


def unfolded(x: Value) -> Value:
    """`x` as the program will see it, so that what is computed from it is computed there."""
    return x if x.known is None else Value(x.element, x.shape, (Operand(x, Level.POSTFIX),))


Argument = Value | Operand | str | Size


def _arguments(arguments: Sequence[Argument]) -> list[str | Operand]:
    parts: list[str | Operand] = []
    for argument in arguments:
        if isinstance(argument, Value):
            argument = Operand(argument)
        parts += [", ", argument if isinstance(argument, Operand) else str(argument)]
    return ["(", *parts[1:], ")"]


def call(function: str, arguments: Sequence[Argument], element: Element, shape: Sequence[Size]) -> Value:
    return Value(element, tuple(shape), (function, *_arguments(arguments)))


def method(
    x: Value,
    name: str,
    *arguments: Argument,
    shape: Sequence[Size] | None = None,
    element: Element | None = None,
) -> Value:
    """The result is like `x` unless told otherwise, and a literal argument has its element type."""
    typed = [Operand(each, takes_type=True) if isinstance(each, Value) else each for each in arguments]
    form = (Operand(x, Level.POSTFIX), f".{name}", *_arguments(typed))
    return Value(element or x.element, x.shape if shape is None else tuple(shape), form, origin=(name, x))


def infix(a: Value, symbol: str, b: Value, level: Level, element: Element, shape: Sequence[Size]) -> Value:
    left = Operand(a, Level(level + 1) if level < Level.SUM else level, not b.is_literal)
    form = (left, f" {symbol} ", Operand(b, Level(level + 1), True))
    return Value(element, tuple(shape), form, level, origin=(symbol, a, b))


def prefix(symbol: str, x: Value) -> Value:
    return Value(x.element, x.shape, (symbol, Operand(x, Level.POSTFIX)), Level.PREFIX)


def indexed(x: Value, indices: Sequence[str], shape: Sequence[Size]) -> Value:
    return Value(x.element, tuple(shape), (Operand(x, Level.POSTFIX), f"[{', '.join(indices)}]"))


def converted(x: Value, element: Element, through: str = "") -> Value:
    """By `↦`. `through` is a narrower float to round to on the way."""
    if x.element.name == element.name and not through:
        return x
    names = [through, element.name] if through else [element.name]
    text = "".join(f" ↦ {'t' * bool(x.shape)}{name}" for name in names)
    return Value(element, x.shape, (Operand(x, Level.POSTFIX), text), Level.CONVERSION)


def costly(x: Value) -> Value:
    x.is_costly = True
    return x


def literal(number: Any, element: Element) -> str:
    if element.name == "bool":
        return "true" if number else "false"
    if element.is_integer:
        return str(int(number))
    if not np.isfinite(number):
        return "math.nan" if np.isnan(number) else "math.inf" if number > 0 else "-math.inf"
    return repr(float(str(element.dtype.type(number))))
