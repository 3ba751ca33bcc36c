"""Random well-typed expressions over f64 tensors.

An expression is built from the top down: the caller names the shape, and each form picks shapes for
its operands that give it. Every size has a known value, so every index is in range.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field

LITERAL_SIZES = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 8, 17, 17, 67)
MOST_ELEMENTS = 1500
MOST_AXES = 4

# Each is smooth or has only isolated kinks, and is defined everywhere.
UNARY = (
    "(-{0})", "{0}.sin()", "{0}.cos()", "{0}.tanh()", "{0}.erf()", "{0}.sigmoid()", "{0}.softplus()", "{0}.gelu()",
    "{0}.silu()", "({0} + 0.137).relu()", "({0} - 0.211).abs()", "{0}.sin().exp()", "{0}.cos().expm1()",
    "({0}.power(2.0) + 0.5).sqrt()", "({0}.sin() + 1.5).ln()", "({0}.cos() * 0.5).log1p()", "{0}.tanh().tan()",
    "({0}.sin() * 0.7).asin()", "({0}.cos() * 0.7).acos()", "{0}.sin().sinh()", "{0}.sin().cosh()",
    "({0}.cos() + 2.0).rsqrt()", "{0}.clamp(-0.413, 0.619)", "({0} * 0.75)", "(0.25 - {0})",
)  # fmt: skip
BINARY = (
    "({0} + {1})", "({0} - {1})", "({0} * {1})", "({0} * {1})", "({0} / ({1}.cos() + 2.0))",
    "{0}.maximum({1} + 0.093)", "{0}.minimum({1} - 0.071)", "({0}.sin() + 1.5).power({1}.cos())",
    "{0}.atan2({1}.sin() + 1.25)",
)  # fmt: skip


@dataclass(frozen=True)
class Size:
    text: str
    value: int

    @property
    def is_literal(self) -> bool:
        return self.text.isdigit()


Shape = tuple[Size, ...]


def literal(value: int) -> Size:
    return Size(str(value), value)


def count(shape: Shape) -> int:
    return math.prod(size.value for size in shape)


def shape_text(shape: Shape) -> str:
    return "[" + ", ".join(size.text for size in shape) + "]"


def type_text(shape: Shape) -> str:
    return "tf64" + shape_text(shape) if shape else "f64"


def with_axis(shape: Shape, axis: int, size: Size) -> Shape:
    return (*shape[:axis], size, *shape[axis:])


def with_size(shape: Shape, axis: int, size: Size) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


@dataclass
class Variable:
    name: str
    shape: Shape
    is_mutable: bool = False


@dataclass
class Expressions:
    """The scope of one function. Its inputs grow as expressions ask for shapes that nothing has."""

    rng: random.Random
    symbols: list[Size]
    inputs: list[Variable] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    counters: list[Size] = field(default_factory=list)  # loop variables, each with its bound's value
    names: int = 0

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def size(self, beside: Shape = (), at_least: int = 0) -> Size | None:
        """A size that keeps a tensor with the axes `beside` small, if there is one."""
        room = MOST_ELEMENTS // math.prod(max(size.value, 1) for size in beside)
        sizes = [*map(literal, LITERAL_SIZES), *self.symbols * 3]
        sizes = [size for size in sizes if at_least <= size.value <= room]
        return self.rng.choice(sizes) if sizes else None

    def shape(self, at_least: int = 0) -> Shape:
        shape: Shape = ()
        for _ in range(self.rng.choice((0, 1, 1, 1, 2, 2, 2, 3))):
            shape += (self.size(shape, at_least) or literal(1),)
        return shape

    def index(self, size: Size) -> str:
        """An index into an axis that is not empty."""
        if self.counters and self.rng.random() < 0.85:
            counter = self.rng.choice(self.counters)
            if counter.value <= size.value:
                return self.rng.choice((counter.text, counter.text, f"{size.text} - 1 - {counter.text}"))
            return f"{counter.text} % {size.text}"
        return str(self.rng.randrange(size.value))

    def span(self, whole: Size, part: Size) -> str:
        """A range that takes `part` elements of an axis."""
        slack = whole.value - part.value
        if part.is_literal and 1 < part.value <= slack and self.rng.random() < 0.4:
            start = self.rng.randint(0, slack - part.value)
            return f"{start}..{start + 2 * part.value} step 2"
        fitting = [counter for counter in self.counters if counter.value <= slack + 1]
        first = self.rng.choice(fitting).text if fitting else str(self.rng.randint(0, slack))
        return f"{first}..{first} + {part.text}"

    def leaf(self, shape: Shape) -> str:
        matching = [variable for variable in self.variables if variable.shape == shape]
        if not matching or self.rng.random() < 0.15:
            matching = [variable for variable in self.inputs if variable.shape == shape]
        if not matching:
            matching = [Variable(self.fresh("x"), shape)]
            self.inputs += matching
        return self.rng.choice(matching).name

    def expression(self, shape: Shape, depth: int) -> str:
        forms: list[Callable[[Shape, int], str | None]] = [
            self.unary,
            self.binary,
            self.binary,
            self.part_of_variable,
        ]
        forms += [self.part_of_variable, self.indexed, self.reduced, self.product]
        if shape:
            forms += [self.selected, self.stretched, self.permuted, self.reshaped, self.sliced, self.joined]
            forms += [self.along_axis, self.gathered, self.scattered, self.triangular]
        while depth > 0:
            if text := self.rng.choice(forms)(shape, depth - 1):
                return text
        return self.leaf(shape)

    def unary(self, shape: Shape, depth: int) -> str:
        return self.rng.choice(UNARY).format(self.expression(shape, depth))

    def narrower(self, shape: Shape) -> Shape:
        """A shape that broadcasts to `shape`."""
        kept = shape[self.rng.randint(0, len(shape)) :]
        return tuple(literal(1) if self.rng.random() < 0.3 else size for size in kept)

    def binary(self, shape: Shape, depth: int) -> str:
        other = self.narrower(shape) if self.rng.random() < 0.5 else shape
        operands = [self.expression(shape, depth), self.expression(other, depth)]
        if self.rng.random() < 0.3:
            return self.rng.choice(BINARY[:5]).format(*reversed(operands))
        return self.rng.choice(BINARY).format(*operands)

    def selected(self, shape: Shape, depth: int) -> str:
        tested, other = self.leaf(shape), self.expression(shape, depth)
        # Half of the time the untaken side is NaN.
        chosen = f"({tested} - 0.1).sqrt()" if self.rng.random() < 0.5 else self.expression(shape, depth)
        return f"({tested} > 0.173).select({chosen}, {other})"

    def stretched(self, shape: Shape, depth: int) -> str | None:
        source = self.narrower(shape)
        return f"{self.expression(source, depth)}.broadcast({shape_text(shape)})" if source else None

    def permuted(self, shape: Shape, depth: int) -> str | None:
        if len(shape) < 2:
            return None
        if self.rng.random() < 0.5:
            return f"{self.expression((*shape[:-2], shape[-1], shape[-2]), depth)}.transpose()"
        axes = self.rng.sample(range(len(shape)), len(shape))
        source = tuple(shape[axes.index(axis)] for axis in range(len(shape)))
        return f"{self.expression(source, depth)}.permute({axes})"

    def reshaped(self, shape: Shape, depth: int) -> str | None:
        axis = self.rng.randint(0, len(shape))
        if self.rng.random() < 0.3 and len(shape) < MOST_AXES:
            return f"{self.expression(with_axis(shape, axis, literal(1)), depth)}.squeeze({axis})"
        source = tuple(self.rng.sample(shape, len(shape)))
        if all(size.is_literal for size in shape) and self.rng.random() < 0.5:
            source = (literal(count(shape)),)
        return f"{self.expression(source, depth)}.reshape({shape_text(shape)})"

    def sliced(self, shape: Shape, depth: int) -> str | None:
        axis = self.rng.randrange(len(shape))
        whole = self.size(shape[:axis] + shape[axis + 1 :], shape[axis].value)
        if not whole:
            return None
        source = self.expression(with_size(shape, axis, whole), depth)
        return f"{source}[{'_, ' * axis}{self.span(whole, shape[axis])}]"

    def indexed(self, shape: Shape, depth: int) -> str | None:
        axis, size = self.rng.randint(0, len(shape)), self.size(shape, 1)
        if not size or len(shape) == MOST_AXES:
            return None
        return f"{self.expression(with_axis(shape, axis, size), depth)}[{'_, ' * axis}{self.index(size)}]"

    def part_of_variable(self, shape: Shape, depth: int) -> str | None:
        """An element, a row or a reduction of a variable, so that what statements write is read."""
        if not self.variables:
            return None
        variable = self.rng.choice(self.variables)
        leading = variable.shape[: max(len(variable.shape) - len(shape), 0)]
        if leading and leading + shape == variable.shape and count(leading):
            return f"{variable.name}[{', '.join(map(self.index, leading))}]"
        if not variable.shape:
            return f"({self.expression(shape, depth)} * {variable.name}.cos())"
        return f"({self.expression(shape, depth)} + {variable.name}.sin().sum() * {1 / (count(variable.shape) + 1):.6f})"

    def reduced(self, shape: Shape, depth: int) -> str | None:
        axis, size = self.rng.randint(0, len(shape)), self.size(shape)
        if not size or len(shape) == MOST_AXES:
            return None
        source, argument = with_axis(shape, axis, size), str(self.rng.choice((axis, axis - len(shape) - 1)))
        if literal(1) in shape and self.rng.random() < 0.5:
            axis = shape.index(literal(1))
            source, argument = with_size(shape, axis, size), f"{axis}, true"
        elif not shape and self.rng.random() < 0.5:
            source, argument = source + self.shape(1)[:1], ""
        forms = [
            f"({{0}}.sum({{1}}) * {1 / math.sqrt(size.value + 1):.4f})",
            "({0}.sin() * 0.1 + 1.0).product({1})",
        ]
        if size.value:
            forms += ["{0}.mean({1})", "{0}.max({1})", "{0}.min({1})", "{0}.logsumexp({1})"]
        if size.value > 1:
            forms += ["{0}.variance({1})"]
        return self.rng.choice(forms).format(self.expression(source, depth), argument)

    def product(self, shape: Shape, depth: int) -> str | None:
        inner = self.size(shape)
        if not inner:
            return None
        if len(shape) == 2 and self.rng.random() < 0.15:
            return f"({self.expression(shape[:1], depth)} ⊗ {self.expression(shape[1:], depth)})"
        pairs = [((*shape, inner), (inner,))] if len(shape) < MOST_AXES else []
        if shape:
            pairs += [((*shape[:-1], inner), (inner, shape[-1]))] * 2
        if len(shape) > 2:
            right = (*shape[:-2], inner, shape[-1])
            pairs += [((*shape[:-1], inner), right), ((shape[-2], inner), right)]
        first, second = (self.expression(operand, depth) for operand in self.rng.choice(pairs))
        return f"({first}.matmul({second}) * {1 / math.sqrt(inner.value + 1):.4f})"

    def joined(self, shape: Shape, depth: int) -> str | None:
        axis = self.rng.randrange(len(shape))
        if not shape[axis].is_literal:
            return None
        taken = self.rng.randint(0, shape[axis].value)
        rest = shape[axis].value - taken
        first = self.expression(with_size(shape, axis, literal(taken)), depth)
        if self.rng.random() < 0.5:
            before = self.rng.randint(0, rest)
            return f"{first}.pad({axis}, {before}, {rest - before})"
        return f"{first}.concat({self.expression(with_size(shape, axis, literal(rest)), depth)}, {axis})"

    def along_axis(self, shape: Shape, depth: int) -> str:
        axis = self.rng.randrange(len(shape))
        forms = [f"({{0}}.cumsum({axis}) * 0.25)", f"{{0}}.reverse({axis})", f"{{0}}.sort({axis})"]
        if shape[-1].value:
            forms += ["{0}.softmax()", "{0}.log_softmax()"]
        return self.rng.choice(forms).format(self.expression(shape, depth))

    def rows(self, size: Size, table: Size) -> str:
        return f"spread_rows<{size.text}>({self.rng.randint(1, 7)}, {table.text})"

    def gathered(self, shape: Shape, depth: int) -> str | None:
        table = self.size(shape[1:], 1)
        return table and f"{self.expression((table, *shape[1:]), depth)}.gather({self.rows(shape[0], table)})"

    def scattered(self, shape: Shape, depth: int) -> str | None:
        size = self.size(shape[1:])
        if not size or not shape[0].value:
            return None
        rows = self.expression((size, *shape[1:]), depth)
        return f"{self.expression(shape, depth)}.scatter_add({self.rows(size, shape[0])}, {rows} * 0.25)"

    def triangular(self, shape: Shape, depth: int) -> str | None:
        if len(shape) > 1:
            return f"{self.expression(shape, depth)}.{self.rng.choice(('tril', 'triu'))}()"
        return (
            f"{self.expression(shape * 2, depth)}.diagonal()" if count(shape * 2) <= MOST_ELEMENTS else None
        )
