"""Random programs: functions with writes, loops, branches, lists and calls, and the code that probes them.

Case `seed` prints one line: the seed, the function's value, its gradient along a fixed direction, the
same in forward mode, and central differences along that direction for each of STEPS.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence

from expressions import Expressions, Shape, Size, Variable, count, literal, shape_text, type_text, with_size

STEPS = (1e-4, 1e-6, 1e-8)
MOST_TURNS = 150

PREAMBLE = """\
import from "std:diff" diff
import from "std:make" make

fn wave<T>(f64 seed) -> T {
    const T place <- make.iota<T>()
    return (place * (place + 1.0) * 0.375 + seed).sin()
}

fn spread_rows<size N>(int stride, int rows) -> ti64[N] {
    var ti64[N] indices <- vacua
    for range 0..N const i {
        indices[i] <- (i * i + stride * i + stride) % rows
    }
    return indices
}

fn slope_of_one(_ f) -> f64 {
    const f64 zero <- 0.0
    return diff.jvp(f, zero, 1.0)[1]
}

fn slope_of_three(_ f) -> f64 {
    const tf64[3] zero <- vacua
    const _ slopes <- diff.jacobian((tf64[3] t) -> tf64[3] ∴ zero + f(t[0] - 2.0 * t[2]), zero)
    return slopes[0, 0] + slopes[1, 1] + 2.0 * slopes[1, 0] + slopes[2, 2]
}
"""


def indented(lines: Iterable[str]) -> list[str]:
    return ["    " + line for line in lines]


def wave(shape: Shape, seed: float, prefix: str = "") -> str:
    """Fixed numbers of this shape. Outside the function a size parameter's name has a prefix."""
    sizes = tuple(size if size.is_literal else Size(prefix + size.text, size.value) for size in shape)
    return f"wave<tf64{shape_text(sizes)}>({seed:.3f})" if shape else f"({seed:.3f}).sin()"


def inner_product(name: str, shape: Shape, seed: float, prefix: str = "") -> str:
    return f"({name} * {wave(shape, seed, prefix)}){'.sum()' if shape else ''}"


class Function(Expressions):
    """One function, which may call others that it makes. All take the same size parameters."""

    def __init__(self, rng: random.Random, symbols: list[Size], name: str, nesting: int = 0) -> None:
        super().__init__(rng, symbols)
        self.name = name
        self.nesting = nesting
        self.result: Shape = ()
        self.callees: list[Function] = []
        self.lists: list[Variable] = []
        self.annotation: list[str] = []
        self.body: list[str] = []

    def generics(self, word: str = "", prefix: str = "") -> str:
        names = ", ".join(word + prefix + symbol.text for symbol in self.symbols)
        return f"<{names}>" if names else ""

    def head(self, name: str) -> str:
        parameters = ", ".join(f"{'mut ' * v.is_mutable}{type_text(v.shape)} {v.name}" for v in self.inputs)
        return f"fn {name}{self.generics('size ')}({parameters}) -> {type_text(self.result)} {{"

    def text(self) -> list[str]:
        callees = [line for callee in self.callees for line in callee.text()]
        return [*callees, *self.annotation, self.head(self.name), *indented(self.body), "}", ""]

    def value(self, shape: Shape) -> str:
        """Bounded, so that loops do not amplify rounding errors."""
        return f"{self.expression(shape, self.rng.choice((1, 1, 2, 2, 3)))}.sin()"

    def condition(self) -> str:
        if self.counters and self.rng.random() < 0.4:
            return f"{self.rng.choice(self.counters).text} % {self.rng.randint(2, 4)} == 1"
        return f"{self.expression((), 1)} > {self.rng.uniform(-0.5, 0.5):.5f}"

    def declare(self, text: str, shape: Shape, is_mutable: bool) -> list[str]:
        variable = Variable(self.fresh("v"), shape, is_mutable)
        self.variables.append(variable)
        return [f"{'var' if is_mutable else 'const'} {type_text(shape)} {variable.name} <- {text}"]

    def target(self) -> Variable:
        return self.rng.choice([variable for variable in self.variables if variable.is_mutable])

    def declaration(self, _: int) -> list[str]:
        shape = self.shape()
        return self.declare(self.value(shape), shape, self.rng.random() < 0.6)

    def copy(self, _: int) -> list[str]:
        source = self.target()
        return self.declare(source.name, source.shape, self.rng.random() < 0.5)

    def assignment(self, _: int) -> list[str]:
        target = self.target()
        return [f"{target.name} <- {target.name} * 0.5 + {self.value(target.shape)} * 0.25"]

    def write(self, _: int) -> list[str]:
        target = self.target()
        if not target.shape or not count(target.shape):
            return []
        if self.rng.random() < 0.3:
            axis = self.rng.randrange(len(target.shape))
            part = literal(self.rng.randint(0, target.shape[axis].value))
            place = "_, " * axis + self.span(target.shape[axis], part)
            shape = with_size(target.shape, axis, part)
        else:
            fixed = self.rng.choice((1, len(target.shape)))
            place, shape = ", ".join(map(self.index, target.shape[:fixed])), target.shape[fixed:]
        kept = f"{target.name}[{place}] * 0.5 + " if self.rng.random() < 0.5 else ""
        return [f"{target.name}[{place}] <- {kept}{self.value(shape)} * 0.5"]

    def list_statement(self, _: int) -> list[str]:
        if not self.lists:
            items = Variable(self.fresh("items"), self.shape())
            first = self.value(items.shape)
            self.lists.append(items)
            return [f"var list<{type_text(items.shape)}> {items.name} <- [{first}]"]
        items, target = self.rng.choice(self.lists), self.target()
        position = self.rng.choice([*(counter.text for counter in self.counters), "0", "5"])
        item = f"{items.name}[{position} % {items.name}.length()]"
        choice = self.rng.randrange(5)
        if choice == 0:
            lines = [f"{items.name}.append({self.value(items.shape)})"]
        elif choice == 1:
            lines = [f"{item} <- {item} * 0.5 + {self.value(items.shape)} * 0.25"]
        elif choice == 2 and items.shape and count(items.shape):
            lines = [f"{item}[{', '.join(map(self.index, items.shape))}] <- {self.value(())}"]
        elif choice == 3:
            lines = [f"if {items.name}.length() > 1 {{", f"    {items.name}.remove_last()", "}"]
        else:
            lines = self.declare(item, items.shape, False)
        return [
            *lines,
            f"{target.name} <- {target.name} * 0.5 + {inner_product(item, items.shape, 0.5)}.sin() * 0.25",
        ]

    def branch(self, depth: int) -> list[str]:
        lines = [f"if {self.condition()} {{", *self.block(depth)]
        if self.rng.random() < 0.5:
            lines += ["} else {", *self.block(depth)]
        return [*lines, "}"]

    def leave(self, _: int) -> list[str]:
        words = ["break", "continue"] if self.counters else []
        word = self.rng.choice([*words, *words, "return"])
        return [f"if {self.condition()} {{", f"    {self.conclusion() if word == 'return' else word}", "}"]

    def loop(self, depth: int) -> list[str]:
        room = MOST_TURNS // max(count(tuple(self.counters)), 1) // (1 + 4 * self.nesting)
        sizes = [*self.target().shape * 2, *self.symbols, literal(2), literal(3)]
        bound = self.rng.choice([size for size in sizes if size.value <= room] or [literal(1)])
        counter = self.fresh("i")
        if self.rng.random() < 0.7:
            lines = [f"for range 0..{bound.text} const {counter} {{"]
        else:
            turns = self.fresh("turns")
            goes_on = f"{turns} < {bound.text} and {self.expression((), 1)} > -0.6137"
            lines = [f"var int {turns} <- 0", f"while {goes_on} {{"]
            lines += indented([f"const int {counter} <- {turns}", f"{turns} <- {turns} + 1"])
        self.counters.append(Size(counter, bound.value))
        lines += self.block(depth)
        self.counters.pop()
        return [*lines, "}"]

    def make_callee(self, first: Variable | None) -> Function:
        callee = Function(self.rng, self.symbols, self.fresh(self.name + "_"), self.nesting + 1)
        if first:
            callee.inputs.append(first)
            callee.variables.append(first)
        if self.rng.random() < 0.25:
            callee.annotation = ["@ recompute { }"]
        callee.result = self.shape()[:2]
        callee.fill(self.rng.randint(1, 3))
        self.callees.append(callee)
        return callee

    def call(self, _: int) -> list[str]:
        """Calls a function twice or so, which keeps it from being inlined."""
        if self.nesting > 1:
            return []
        target = self.target()
        callee = self.make_callee(Variable("target", target.shape, True) if self.rng.random() < 0.5 else None)
        lines = []
        for _ in range(self.rng.choice((1, 2, 2))):
            arguments = [target.name if v.is_mutable else self.expression(v.shape, 0) for v in callee.inputs]
            lines += self.declare(
                f"{callee.name}{self.generics()}({', '.join(arguments)}).sin()", callee.result, False
            )
        return [
            *lines,
            f"{target.name} <- {target.name} * 0.5 + {inner_product(self.variables[-1].name, callee.result, 0.7)}.sin()",
        ]

    def mapped(self, _: int) -> list[str]:
        row = self.shape()[:2]
        size = self.size(row)
        if self.nesting or self.counters or not size or size.value > 17:
            return []
        callee = self.make_callee(Variable("row", row))
        arguments = ", ".join(["row", *(self.expression(v.shape, 0) for v in callee.inputs[1:])])
        closure = f"({type_text(row)} row) -> {type_text(callee.result)} ∴ {callee.name}{self.generics()}({arguments})"
        return self.declare(
            f"diff.map({closure}, {self.expression((size, *row), 1)}).sin()", (size, *callee.result), False
        )

    def statements(self, number: int, depth: int) -> list[str]:
        kinds: list[Callable[[int], list[str]]] = [
            self.declaration,
            self.copy,
            self.assignment,
            self.assignment,
        ]
        kinds += [self.write] * 4 + [self.list_statement] * (3 if self.lists else 1)
        if depth < 3:
            kinds += [self.branch, self.loop, self.loop, self.loop][: 4 - depth]
        if depth < 2 and len(self.callees) < 2 and self.rng.random() < 0.6:
            kinds += [self.call, self.mapped]
        if depth:
            kinds += [self.leave]
        return [line for _ in range(number) for line in self.rng.choice(kinds)(depth + 1)]

    def block(self, depth: int) -> list[str]:
        variables, lists = len(self.variables), len(self.lists)
        lines = self.statements(self.rng.randint(1, 3), depth)
        del self.variables[variables:], self.lists[lists:]
        return indented(lines)

    def conclusion(self) -> str:
        """Returns something that depends on the latest variables, and on the first."""
        used = [self.variables[0], *self.variables[1:][-3:]]
        terms = [
            inner_product(variable.name, variable.shape, 1.3 + place) for place, variable in enumerate(used)
        ]
        return f"return {self.expression(self.result, 1)} + ({' + '.join(terms)}) * 0.25"

    def fill(self, statements: int) -> None:
        shape = self.shape(1) or (literal(67),)
        self.body = self.declare(self.expression(shape, 2), shape, True)
        self.body += self.statements(statements, 0)
        self.body.append(self.conclusion())


def slope(function: Function, callee: str, arguments: list[Variable], prefix: str) -> tuple[str, str]:
    """A statement that takes the gradient, and an expression for its part along the direction."""
    names = ", ".join(variable.name for variable in arguments)
    gradients = ", ".join("by_" + variable.name for variable in arguments)
    everything = ", ".join(variable.name for variable in function.inputs)
    statement = (
        f"const [result, {gradients}] <- {callee}{function.generics('', prefix)}({everything})@grad[{names}]"
    )
    return statement, " + ".join(
        inner_product("by_" + v.name, v.shape, direction(v), prefix) for v in arguments
    )


def forward_slope(function: Function, callee: str, arguments: list[Variable], prefix: str, seed: int) -> str:
    """An expression for the same in forward mode: by one direction, or as a part of three."""
    moved = ", ".join(
        f"{v.name} + {wave(v.shape, direction(v), prefix)} * nudge" if v in arguments else v.name
        for v in function.inputs
    )
    along = f"(f64 nudge) -> f64 ∴ {callee}{function.generics('', prefix)}({moved})"
    return f"{'slope_of_three' if seed % 2 else 'slope_of_one'}({along})"


def direction(variable: Variable) -> float:
    return 0.31 + 0.77 * int(variable.name[1:])


def case_text(seed: int, steps: Sequence[float] = STEPS) -> list[str]:
    rng = random.Random(seed)
    symbols = [Size(name, rng.choice((0, 1, 2, 3, 3, 5, 17, 67))) for name in "AB"[: rng.randint(0, 2)]]
    function = Function(rng, symbols, f"f{seed}")
    function.fill(rng.choice((0, 1, 2, 2, 3, 4)))
    selected = [variable for variable in function.inputs if rng.random() < 0.8] or function.inputs
    return probed_case(seed, function, selected, rng.random() < 0.2, steps)


def probed_case(
    seed: int, function: Function, selected: list[Variable], is_nested: bool, steps: Sequence[float] = STEPS
) -> list[str]:
    rng, symbols = function.rng, function.symbols
    lines, probed = function.text(), function.name
    if is_nested:  # what is probed is itself a derivative
        probed = f"slope{seed}"
        statement, along = slope(function, function.name, selected, "")
        if seed % 3 == 0:
            along = forward_slope(function, function.name, selected, "", seed // 6)
        lines += [function.head(probed), *indented([statement, f"return result * 0.5 + {along}"]), "}", ""]

    body = [
        f"const int size_{size.text} <- {size.value}{' + unknown' * (rng.random() < 0.7)}" for size in symbols
    ]
    for variable in function.inputs:
        body.append(f"const _ {variable.name} <- {wave(variable.shape, rng.uniform(0, 9), 'size_')}")
    statement, along = slope(function, probed, selected, "size_")
    moved = ", ".join(
        f"{v.name} + {wave(v.shape, direction(v), 'size_')} * nudge" if v in selected else v.name
        for v in function.inputs
    )
    body += [
        statement,
        f"const f64 forward <- {forward_slope(function, probed, selected, 'size_', seed)}",
        "var list<f64> differences <- vacua",
        f"for from [{', '.join(f'{step:.8f}' for step in steps)}] const width {{",
        "    var f64 difference <- 0.0",
        "    for from [width, -width] const nudge {",
        f"        difference <- difference + {probed}{function.generics('', 'size_')}({moved}) / (2.0 * nudge)",
        "    }",
        "    differences.append(difference)",
        "}",
        f"print {seed}, result, {along}, forward, differences",
    ]
    return [*lines, f"fn case{seed}(int unknown) {{", *indented(body), "}", ""]


def program_text(seeds: range, steps: Sequence[float] = STEPS) -> str:
    """One program for several cases, since starting the C compiler costs more than most cases do."""
    return with_main(seeds, [PREAMBLE, *(line for seed in seeds for line in case_text(seed, steps))])


def with_main(seeds: range, lines: list[str]) -> str:
    # The compiler cannot tell that this loop runs once, so it makes everything in it for speed.
    calls = [
        "for range 0..argv.length() + 1 const once {",
        *indented(f"case{seed}(once)" for seed in seeds),
        "}",
    ]
    return "\n".join([*lines, "main args argv {", *indented(calls), "}", ""])
