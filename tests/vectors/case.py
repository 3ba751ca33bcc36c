"""One small computation: its sizes, its inputs, its statements and its result."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

FLOATS = ("f32", "f64")
HALVES = ("f16", "bf16")
SIGNED = ("i8", "i16", "i32", "i64")
UNSIGNED = ("u8", "u16", "u32", "u64")
WRAPPING = tuple(f"uint<{name}>" for name in UNSIGNED)
INTEGERS = SIGNED + UNSIGNED + WRAPPING

# These fill, just miss and overflow vectors and tiles of every width.
LONG = (0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 47, 63, 64, 65, 67, 130, 257)
MEDIUM = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 24, 31, 33)
SHORT = (1, 2, 3, 4, 5, 6)

FLOAT_EDGES = (
    "0 .3 .49999997 .49999999999999994 .5 1 1.5 2.5 3 88.5 8388607.5 16777216 4503599627370495.5 inf nan"
)
FLOAT_LIMITS = {"f32": "1e-45 1.2e-38 3.4e38", "f64": "5e-324 2.3e-308 1.7e308"}


def bits_of(element: str) -> int:
    return int("".join(filter(str.isdigit, element)))


def integer_pool(element: str, kind: str) -> list[int]:
    bits = bits_of(element)
    least, most = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if element in SIGNED else (0, 2**bits - 1)
    near = {edge + step for edge in (least, 0, most // 2, most, 128, 2**24, 2**31) for step in (-1, 0, 1)}
    pools = {
        "small": range(-5, 6),
        "positive": range(1, 8),
        "natural": range(min(most, 500)),
        "edges": sorted(near),
        "rare edges": [least, most, *list(range(1, 6)) * 8],
    }
    return [number for number in pools[kind] if least <= number <= most]


def pool_of(element: str, kind: str) -> Sequence[float]:
    """Small floats are quarters, so their sums and products are exact in any order."""
    if element == "bool":
        return [True] * 40 + [False] if kind == "rare edges" else [True, False]
    if element in INTEGERS:
        return integer_pool(element, kind)
    quarters = [number / 4 for number in range(-8, 9)]
    edges = [float(word) for word in f"{FLOAT_EDGES} {FLOAT_LIMITS.get(element, '')}".split()]
    return {
        "small": quarters,
        "positive": quarters[9:],
        "inexact": [round(math.sin(number), 6) for number in range(1, 300)],
        "natural": [number / 4 for number in range(500)],
        "edges": edges + [-edge for edge in edges],
        "rare edges": [math.inf, -math.inf, math.nan, *quarters * 5],
    }[kind]


@dataclass(frozen=True)
class Size:
    text: str
    value: int

    def __str__(self) -> str:
        return self.text

    def times(self, factor: int, plus: int = 0) -> Size:
        value = self.value * factor + plus
        return Size(str(value) if self.text.isdigit() else f"({factor} * {self.text} + {plus})", value)


Shape = Sequence[Size]


def fixed(value: int) -> Size:
    return Size(str(value), value)


def shape_text(shape: Shape) -> str:
    return f"[{', '.join(map(str, shape))}]"


def type_text(element: str, shape: Shape) -> str:
    return f"tensor<{element}, {shape_text(shape)}>" if shape else element


@dataclass
class Input:
    name: str
    element: str
    shape: Shape
    kind: str  # of the pool that it is drawn from
    seed: int

    @property
    def count(self) -> int:
        return math.prod(size.value for size in self.shape)


class Case:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.rng = random.Random(seed)
        self.sizes: list[Size] = []  # those known only at run time
        self.inputs: list[Input] = []
        self.functions: list[str] = []
        self.lines: list[str] = []
        self.result = self.element = ""
        # "exact" has the sign of a zero too. "each" is rounding relative to an element, and "all" to the largest.
        self.accuracy = "all"
        self.has_one_check = True  # if not, the kernels' order decides which of two errors is shown

    def pick(self, *choices: str) -> str:
        return self.rng.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def size(self, choices: Sequence[int], unknown: float = 0.3) -> Size:
        value = self.rng.choice(choices)
        if not self.chance(unknown):
            return fixed(value)
        self.sizes.append(Size(f"n{len(self.sizes)}", value))
        return self.sizes[-1]

    def shape(self, *ranks: int) -> list[Size]:
        """One axis may be long."""
        rank = self.rng.choice(ranks)
        shape = [self.size(MEDIUM if rank < 3 else SHORT) for _ in range(rank - 1)]
        shape.insert(self.rng.randrange(rank), self.size(LONG))
        return shape

    def input(self, element: str, shape: Shape, kind: str = "small") -> str:
        name = f"x{len(self.inputs)}"
        self.inputs.append(Input(name, element, shape, kind, self.rng.randrange(1, 10**6)))
        return name

    def view(self, element: str, shape: Shape, kind: str = "small") -> str:
        """An input that has this shape once it is permuted, reversed, sliced or stretched."""
        axis = self.rng.randrange(len(shape))
        before, size, after = list(shape[:axis]), shape[axis], list(shape[axis + 1 :])
        layout = self.pick("plain", "plain", "plain", "permute", "reverse", "slice", "column", "stretch")
        step = self.rng.randint(1, 4)
        start = self.rng.randrange(step)
        if layout == "permute":
            axes = self.rng.sample(range(len(shape)), len(shape))
            stored = [shape[axes.index(axis)] for axis in range(len(shape))]
            return f"{self.input(element, stored, kind)}.permute({axes})"
        if layout == "reverse":
            return f"{self.view(element, shape, kind)}.reverse({axis})"
        if layout == "slice":
            wide = size.times(step, start)
            whole = self.input(element, [*before, wide, *after], kind)
            return f"{whole}[{'_, ' * axis}{start}..{wide} step {step}].reshape({shape_text(shape)})"
        if layout == "column":
            return f"{self.input(element, [*shape, fixed(step)], kind)}[{'_, ' * len(shape)}{start}]"
        if layout == "stretch":
            return f"{self.input(element, [*before, fixed(1), *after], kind)}.broadcast({shape_text(shape)})"
        return self.input(element, shape, kind)

    def bind(self, expression: str) -> str:
        name = f"v{len(self.lines)}"
        self.lines.append(f"let {name} <- {expression}")
        return name

    def gives(self, element: str, result: str) -> None:
        self.element, self.result = element, result
