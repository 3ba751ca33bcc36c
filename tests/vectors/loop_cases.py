"""Cases with loops and branches of the program's own."""

from __future__ import annotations

import re

from vectors.case import FLOATS, LONG, MEDIUM, SIGNED, WRAPPING, Case, Size, fixed, type_text


class Elements:
    """Statements on single elements, in a loop over `i`. They write `y` and `z`; `old` is `y` as it was."""

    def __init__(self, case: Case, element: str, count: Size) -> None:
        self.case, self.element, self.count = case, element, count
        self.stride = case.rng.choice((1, 1, 1, 2, 3, 4, 5))
        # With none to spare, a neighbour of the last element fails its check.
        self.length = count.times(self.stride, 0 if case.chance(0.25) else 3)
        self.is_tidy = case.chance(0.6)  # each iteration writes a part of its own
        self.is_plain = case.chance(0.6)  # no branches, and each index is linear
        self.source = case.input(element, [self.length])
        self.picks = case.input("i64", [count], "natural")
        self.flag = case.input("bool", [])

    def own_index(self) -> str:
        return f"{self.stride} * i + {self.case.rng.randrange(self.stride)}"

    def index(self) -> str:
        near = self.case.rng.randrange(4)
        picked = f"{self.picks}[i] % {self.count} + {near}"
        others = (f"{self.stride} * i + {near}", f"i + {near}", f"{self.count} - 1 - i", "i / 2", "0", picked)
        return self.case.pick(self.own_index(), self.own_index(), *others[: 3 if self.is_plain else None])

    def place(self) -> str:
        return f"{self.case.pick('y', 'y', 'z')}[{self.own_index() if self.is_tidy else self.index()}]"

    def condition(self) -> str:
        forms = (f"{self.value(0)} < {self.value(0)}", f"{self.value(0)} >= 1", "i % 3 == 1", self.flag)
        return self.case.pick(*forms, f"i + 2 < {self.count}", "i != 5", f"{forms[0]} and i > 2")

    def value(self, depth: int) -> str:
        case = self.case
        if not depth:
            reads = [f"{name}[{self.index()}]" for name in (self.source, self.source, "old")]
            return case.pick(*reads, self.place(), self.place(), f"((i % 4) |-> {self.element})")
        a, b = self.value(depth - 1), self.value(0)
        forms = [f"({a} + {b})", f"({a} - {b})", f"{a}.maximum({b})", f"({self.condition()} ? {a} : {b})"]
        if self.element not in FLOATS:
            forms += [f"({b} != 0 ? {a} / {b} : 1)", f"({a} * {b} % 7)"]
        return case.pick(*forms[: 3 if self.is_plain else None])

    def statement(self) -> str:
        write = f"{self.place()} <- {self.value(self.case.rng.randint(0, 2))}"
        if self.element in FLOATS and not self.is_tidy:
            write += ".clamp(-8, 8)"
        if self.is_plain:
            return write
        form = self.case.pick(*["write"] * 4, "if", "else", "flag", "total", "break", "assert")
        return {
            "write": write,
            "if": f"if {self.condition()} {{\n{write}\n}}",
            "else": f"if {self.condition()} {{\n{write}\n}} else {{\n{self.place()} <- 1\n}}",
            "flag": f"if {self.flag} {{\n{write}\n}}",
            "total": f"total <- total.maximum({self.value(0)})\n{self.place()} <- total",
            "break": f"{write}\nif {self.picks}[i] < 10 then break",
            "assert": f"{write}\nassert {self.picks}[i] > 5",
        }[form]


def element_loop(case: Case) -> None:
    element = case.pick(*FLOATS * 4, *SIGNED, *WRAPPING)
    count = case.size(LONG, 0.5)
    loop = Elements(case, element, count)
    old = case.input(element, [loop.length])
    case.lines += [f"let old <- {old}", "var _ y <- old", f"var {element} total <- 0"]
    case.lines += [f"var _ z <- {case.pick(old, loop.source)}"]
    bounds = case.pick(*[f"0..{count}"] * 6, f"{min(count.value, 1)}..{count}", f"{count} - 1...0 step -1")
    body = [loop.statement() for _ in range(case.rng.randint(1, 3))]
    case.lines += [f"for range {bounds} const i {{", *body, "}"]
    case.has_one_check = element not in SIGNED and not re.search(f"{loop.picks}|{loop.flag}", "".join(body))
    case.gives(element, "y.concat(z, 0)")


def mixed_loop(case: Case) -> None:
    """Independent iterations, with branches, guarded checks and scalars of several widths."""
    count, stride = case.size(LONG, 0.5), case.rng.choice((1, 1, 1, 2, 3, 4, 6, 9))
    real, whole = case.pick(*FLOATS), case.pick(*SIGNED)
    element = case.pick(real, real, real, whole, "bool")
    r, w = (
        case.input(real, [count.times(stride)]),
        case.input(whole, [count], case.pick("small", "rare edges")),
    )
    flags, limit = case.input("bool", [count]), case.input("i64", [], "positive")

    def place(name: str) -> str:
        return f"{name}[{stride} * {case.pick('i', 'i', 'i', f'({count} - 1 - i)') if name == r else 'i'} + {case.rng.randrange(stride)}]"

    def condition() -> str:
        index = case.pick("i", "2 * i + 1", f"{count} - i", "i % 4")
        order = case.pick("<", "<=", "==", "!=", ">")
        return case.pick(
            f"{index} {order} {case.pick(limit, 'i + 2', '17')}",
            f"a {order} 0.5",
            f"k {order} 1",
            "b",
            "not b",
        )

    def statement(depth: int) -> str:
        if depth and case.chance(0.5):
            other = case.pick("", f" else {{\n{statement(depth - 1)}\n}}")
            return f"if {condition()} {{\n{statement(depth - 1)}\n}}{other}"
        return case.pick(
            f"a <- a + {place(r)}",
            f"a <- (a * (k.minimum(9).maximum(-9) |-> {real})).{case.pick('floor', 'round', 'abs', 'sign')}()",
            f"a <- (i * {case.pick('1', '3', '-2')} + {limit}) |-> {real}",
            "a <- (a.abs() + 0.3).sqrt().ceiling()",
            "a <- (a.sin() * 3.7).truncate()",
            f"k <- (a * {case.pick('1', '70')}) |-> {whole}",
            f"k <- (i * 3) |-> {whole}",
            f"k <- k {case.pick('+', '-', '*', '/', '%', '>>', '^')} {case.pick('2', '3', '7')}",
            "k <- k != 0 ? 100 / k : 1",
            f"b <- {condition()} {case.pick('and', 'or')} {condition()}",
            f"assert {condition()} or a > -2",
        )

    value = {real: "a", whole: "k", "bool": "b"}[element]
    case.lines += [
        f"var _ y <- {case.input(element, [count.times(stride)])}",
        f"for range 0..{count} const i {{",
    ]
    case.lines += [f"var _ a <- {place(r)}", f"var _ k <- {w}[i]", f"var _ b <- {flags}[i]"]
    for _ in range(case.rng.randint(1, 4)):
        case.lines += [
            statement(2),
            case.pick(*[f"{place('y')} <- {value}"] * 2, f"{value} <- {place('y')}", ""),
        ]
    case.lines += [f"{place('y')} <- {value}", "}"]
    case.has_one_check = False
    case.gives(element, "y")


def nested_loop(case: Case) -> None:
    element = case.pick(*FLOATS * 3, "i32", "uint<u8>")
    m, n = case.size(MEDIUM), case.size(LONG[1:-1])
    a, b = case.input(element, [m, n]), case.input(element, [n, m])
    body = case.pick(
        f"y[i, j] <- {a}[i, j] + {b}[j, i]",
        f"y[i, j] <- y[i, j] + y[(i + 1) % {m}, j].minimum({b}[j, i])",
        f"y[i, j] <- (j > 0 ? y[i, j - 1] : 0) + {a}[i, j]",
        f"y[i, j] <- (i > 0 and j + 1 < {n} ? y[i - 1, j + 1] : 1) + {a}[i, j]",
        f"y[i, j] <- (j > 0 ? {a}[i, j - 1] : 0) + (j + 1 < {n} ? {a}[i, j + 1] : 0)",
        f"y[0, j] <- y[0, j] + {a}[i, j] * {b}[0, i]",
        f"y[i, 0] <- y[i, 0] + {a}[i, j]",
        f"if j <= i then y[i, j] <- {b}[j, i]",
        f"let swapped <- y[i, j]\ny[i, j] <- y[i, {n} - 1 - j]\ny[i, {n} - 1 - j] <- swapped + 1",
        f"var {element} s <- 0\nfor range 0..{m} const k {{\ns <- s + {a}[k, j] * {b}[0, k]\n}}\ny[i, j] <- s",
    )
    loops = [f"for range 0..{m} const i {{", f"for range 0..{n} const j {{"][:: case.rng.choice((1, 1, -1))]
    case.lines += [f"var _ y <- {case.input(element, [m, n])}", *loops, body, "}", "}"]
    case.gives(element, "y")


def small_step(case: Case, order: int, turn: str, depth: int = 1) -> str:
    """A statement on the matrices `p` and `q` and the vector `u`. Conditions never depend on rounding."""
    i, j = (case.pick(str(case.rng.randrange(order)), f"{turn} % {order}") for _ in range(2))
    forms = [
        "p <- (p <.> q) * 0.125",
        "q <- q.transpose() - p * 0.5",
        "u <- (p <.> u) * 0.25 + 1",
        "u <- u.reverse(0) * 0.5 + q.sum(0) * 0.125",
        "p <- p * 0.5 + (u <*> u).tanh()",
        f"p[{i}, {j}] <- u[{j}] + q[{j}, {i}]",
        f"u[{i}] <- u[{j}] * 0.5 + 1",
        f"p[{i}] <- u",
        f"q[_, {j}] <- p[{i}] * 0.5",
        f"u <- p[_, {i}] - q.diagonal()",
        f"u[0..{order - 1}] <- u[1..{order}]",
        f"do {{\nlet kept <- p\np[{i}, {j}] <- 1\nq <- q * 0.5 + kept\n}}",
        "do {\nlet kept <- p\np <- q\nq <- kept\n}",
        f"for range 1..{order} const k {{\nu[k] <- u[k] * 0.5 - p[k, k - 1].sin() * u[k - 1]\n}}",
    ]
    if depth and case.chance(0.3):
        first, second = (small_step(case, order, turn, 0) for _ in range(2))
        return f"if {turn} % 3 == 1 {{\n{first}\n}}" + case.pick("", f" else {{\n{second}\n}}")
    return case.pick(*forms)


def small_state(case: Case) -> None:
    """Small tensors that go through a loop and its branches in registers."""
    element, order = case.pick(*FLOATS), case.rng.choice((2, 3, 3, 4, 4, 5, 6, 8, 9))
    square = [fixed(order)] * 2
    case.lines += [f"var _ {name} <- {case.input(element, square[: 1 + (name != 'u')])}" for name in "pqu"]
    case.lines += (
        [f"var list<{type_text(element, square[:1])}> trail <- [u]"]
        if (has_trail := case.chance(0.2))
        else []
    )
    body = [small_step(case, order, "t") for _ in range(case.rng.randint(1, 4))]
    extras = ["if t == 3 then break", "if t == 1 then continue", "", "", ""]
    extra = "trail.append(u)\nu <- trail[t / 2]" if has_trail else case.pick(*extras)
    body.insert(case.rng.randint(0, len(body)), extra)
    case.lines += [f"for range 0..{case.size((0, 1, 2, 5), 0.8)} const t {{", *body, "}"]
    case.gives(element, "p.concat(q, 0).concat(u.unsqueeze(0), 0)")


def mapped_rows(case: Case) -> None:
    """Each row is in a lane of its own, where branches become masks."""
    element, order = case.pick(*FLOATS), case.rng.choice((2, 2, 3, 3, 4, 5))
    count = case.size(LONG if case.chance(0.9) else (513, 1100))
    row, matrix = type_text(element, [fixed(order)]), type_text(element, [fixed(order)] * 2)
    steps = [
        small_step(case, order, "1", 0),
        small_step(case, order, "2", 0),
        f"if x[0] > x[1] {{\n{small_step(case, order, '0', 0)}\n}}",
        f"if x[1] > 0 {{\nif x[0] < 1 {{\nu <- u.sin()\n}}\n}} else {{\n{small_step(case, order, '0', 0)}\n}}",
        "if x[0] > 0 {\nassert x[0] + x[1] > -1.5\nu[0] <- x[0].ln()\n}",
        "if x[0] <= -2 then return u * 2",
        "for range 0..turns const t {\nu <- u * 0.5 + (x[0] > 0 ? u.reverse(0) * 0.25 : x)\n}",
        "for range 0..((x[0].abs() * 2) |-> int) const t {\nu <- u * 0.5 + 1\n}",
        "u[x.argmax()] <- 3",
        "u <- u + q[x[0] > 0 ? 0 : 1]",
    ]
    chosen = case.rng.sample(steps[: case.rng.choice((6, 7, len(steps)))], case.rng.randint(1, 3))
    name = f"row{case.seed}"
    case.functions += [
        f"fn {name}({row} x, {matrix} shared, int turns) -> {row} {{",
        "var _ u <- x\nvar _ p <- shared + x\nvar _ q <- shared",
        *chosen,
        "return u + p[0] + q[_, 1]\n}",
    ]
    arguments = f"x, {case.input(element, [fixed(order)] * 2)}, {case.size((0, 1, 3), 0.7)}"
    case.gives(
        element, f"diff.map(({row} x) => {name}({arguments}), {case.view(element, [count, fixed(order)])})"
    )


def solve(case: Case) -> None:
    element, order = case.pick(*FLOATS), fixed(case.rng.choice((1, 2, 2, 3, 3, 4)))
    batch = [case.size(LONG)] if case.chance(0.7) else []
    order = order if batch else fixed(case.rng.choice(MEDIUM[:12]))
    x = case.input(element, [*batch, order, order])
    identity = f"make.identity<{type_text(element, [order, order])}>()"
    # A heavy diagonal keeps the system well conditioned. Turned upside down, its rows have to be exchanged.
    heavy = case.bind(f"{x} + {x}.transpose() + {identity} * {5 * order.value}")
    turned = f"({x}[{'_, ' * len(batch)}0..1, 0..1] > 0).select({heavy}, {heavy}.reverse(-2))"
    b = case.input(element, [*batch, order, *[fixed(2)] * case.chance(0.3)])
    forms = (f"solve({turned}, {b})", f"inverse({turned})", f"det({turned})", f"cholesky({heavy})")
    case.gives(
        element, "linalg." + case.pick(*forms, f"solve_spd({heavy}, {b}, 0.5)", f"solve_lower({heavy}, {b})")
    )


def batch_gradient(case: Case) -> None:
    """A gradient inside a map, or around one."""
    element, order = case.pick(*FLOATS), fixed(case.rng.choice((2, 2, 3)))
    shape = [case.size(LONG), order, order]
    matrix = type_text(element, shape[1:])
    b = case.input(element, [order])
    heavy = f"a <.> a.transpose() + make.identity<{matrix}>() * 4"
    loss = case.pick(
        f"linalg.solve({heavy}, {b}).sum()",
        f"linalg.solve_spd({heavy}, {b}, 0.5).tanh().sum()",
        f"(a <.> {b}).softmax().dot({b})",
        "(a[0, 0] > 0 ? a.max() : (a <.> a).relu().sum())",
    )
    function, x = f"({matrix} a) => {loss}", case.view(element, shape)
    inside = f"diff.map(({matrix} row) => diff.vjp({function}, row, 1.0)[1], {x})"
    around = f"diff.vjp(({type_text(element, shape)} all) => diff.map({function}, all).sum(), {x}, 1.0)[1]"
    case.gives(element, case.pick(inside, around))


def caught_failure(case: Case) -> None:
    """A few of the matrices are singular, exactly so in any order of operations."""
    element, shape = case.pick(*FLOATS), [case.size(LONG), fixed(2), fixed(2)]
    x = case.input(element, shape, "natural")
    triangles = case.bind(f"({x} / 4).floor().triu()")
    inverses = case.pick(
        f"linalg.inverse({triangles})",
        f"diff.map(({type_text(element, shape[1:])} a) => linalg.inverse(a), {triangles})",
    )
    case.lines += [f"var _ y <- {x}", f"do {{\ny <- {inverses}\n}} catch problem {{\ny <- -y\n}}"]
    case.gives(element, "y")
