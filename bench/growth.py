"""Whether compiling and loading grow in proportion. Each shape of program or file is generated at one size and at ten
times that. For each stage this gives the larger one's processor time and peak memory, and their ratios to the
smaller one's: up to 10 is in proportion."""

import random
import struct
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.processes import output_of, processor_seconds
from bench.tables import BUILT, Entries, Held, duration, held
from bench.tools import FABER, Tools

LONG_ENOUGH = 0.5  # seconds; anything quicker is run three times, and the best counts

SCALAR = "f64"
TENSOR = "tf32[300]"


def lines(template: str, count: int) -> str:
    """In the template `@` is the line's number, and `$` the one after it."""
    return "".join(template.replace("@", str(i)).replace("$", str(i + 1)) + "\n" for i in range(count))


def calling(call: str, kind: str) -> str:
    """The argument is known only at run time, so that nothing folds away."""
    start = "(argv.length() ↦ f64)" if kind == SCALAR else f"(vacua ↦ {kind}) + (argv.length() ↦ f32)"
    return f"main args argv {{\nconst {kind} x ← {start}\nprint {call}\n}}\n"


def body_of(statements: str, kind: str, call: str = "f(x)") -> str:
    result = f"{SCALAR} {{\nvar {kind} y ← x\n{statements}return y"
    if kind == TENSOR:
        result = f"f32 {{\nvar {kind} y ← x\n{statements}return y.sum()"
    return f"fn f({kind} x) → {result}\n}}\n" + calling(call, kind)


def repeating(statement: str, kind: str, call: str = "f(x)") -> Callable[[int], str]:
    return lambda n: body_of(lines(statement, n), kind, call)


def many_functions(n: int) -> str:
    functions = lines(f"fn g@({TENSOR} x) → {TENSOR} {{\nreturn (x * @.5).tanh() - x.mean()\n}}", n)
    return functions + body_of(lines("y ← g@(y)", n), TENSOR)


def hot_function(n: int) -> str:
    return body_of("for range 0‥1000 const _ {\n" + lines("y ← y * 0.5 + x * @.5", n) + "}\n", SCALAR)


def live_variables(call: str) -> Callable[[int], str]:
    def program(n: int) -> str:
        loop = "for range 0‥3 const _ {\n" + lines("v@ ← v@ * v$", n) + "}\n"
        return body_of(lines("var f64 v@ ← x + @.5", n + 1) + loop + lines("y ← y + v@", n), SCALAR, call)

    return program


def many_fields(n: int) -> str:
    """A step of gradient descent."""
    return (
        "class Net {\n" + lines("tf32[4] w@", n) + "}\n"
        "fn loss(Net net, f32 x) → f32 {\nvar f32 y ← x\n"
        + lines("y ← (net.w@ * y).sum()", n)
        + "return y\n}\nfn step(Net net, f32 x) → Net {\n"
        "const [_, gradient] ← loss(net, x)∇[net]\nreturn net - 0.1 * gradient\n}\n"
        "main args argv {\nconst f32 x ← argv.length() ↦ f32\n"
        "const Net net ← (vacua ↦ Net) + x\nprint loss(step(net, x), x)\n}\n"
    )


def call_chain(call: str) -> Callable[[int], str]:
    def program(n: int) -> str:
        chain = lines(f"fn g$({TENSOR} x) → {TENSOR} {{\nreturn g@(x * 0.5).tanh()\n}}", n)
        first = f"fn g0({TENSOR} x) → {TENSOR} {{\nreturn x\n}}\n"
        return first + chain + body_of(f"y ← g{n}(y)\n", TENSOR, call)

    return program


def doubling_calls(n: int) -> str:
    tree = lines(f"fn g$({TENSOR} x) → {TENSOR} {{\nreturn g@(x) * g@(x + 1.0)\n}}", n)
    first = f"fn g0({TENSOR} x) → {TENSOR} {{\nreturn x.tanh()\n}}\n"
    return first + tree + body_of(f"y ← g{n}(y)\n", TENSOR, "f(x)∇")


def many_classes(n: int) -> str:
    method = "fn times(f64 x) → f64 {\nreturn self.rate * x\n}"
    classes = lines(f"class C@ {{\nf64 rate\nstring name\n{method}\n}}", n)
    return classes + body_of(lines('y ← C@ { rate = y, name = "@" }.times(x)', n), SCALAR)


def many_arms(n: int) -> str:
    return (
        "union U {\n" + lines("V@ { f64 value }", n) + "}\n"
        "fn pick(U u) → f64 {\nmatch all u {\n"
        + lines("case V@ const value { return value * @.5 }", n)
        + "}\n}\nmain args argv {\nvar list<U> all_of ← vacua\n"
        "all_of.append(variant V0 { value = argv.length() ↦ f64 })\nprint pick(all_of[argv.length()])\n}\n"
    )


def many_cases(n: int) -> str:
    return body_of("switch x ↦ int {\n" + lines("case @ then y ← y * @.5", n) + "}\n", SCALAR)


def many_layers(n: int) -> str:
    return (
        'import from "std:nn" nn\nclass Net {\n' + lines("nn.Linear<48, 48> layer@", n) + "}\n"
        "fn loss(Net net, tf32[16, 48] x) → f32 {\nvar _ y ← x\n"
        + lines("y ← y + net.layer@.apply(y).gelu().softmax()", n)
        + "return y.mean()\n}\nmain args argv {\n"
        "const tf32[16, 48] x ← (vacua ↦ tf32[16, 48]) + (argv.length() ↦ f32)\n"
        "var Net net ← (vacua ↦ Net) + x.sum()\nfor range 0‥1000 const _ {\n"
        "const [_, gradient] ← loss(net, x)∇[net]\nnet ← net - 0.1 * gradient\n}\nprint loss(net, x)\n}\n"
    )


def many_imports(n: int) -> str:
    return lines('import from "./module@" m@', n) + body_of(lines("y ← m@.step(y)", n), SCALAR)


def modules(n: int) -> dict[str, bytes]:
    text = "@ public\nfn step(f64 x) → f64 {{\nreturn x * {0}.5\n}}\n"
    return {f"module{i}.fab": text.format(i).encode() for i in range(n)}


def many_tests(n: int) -> str:
    return lines('test "@" {\nvar list<int> items ← [@]\nitems.append(1)\nassert items[0] ≡ @\n}', n)


def large_literal(n: int) -> str:
    numbers = ", ".join(f"{i}.5" for i in range(n))
    return f"main args argv {{\nconst tf32[{n}] x ← [{numbers}]\nprint x[argv.length()]\n}}\n"


def idx_file(count: int) -> bytes:
    return struct.pack(">4BI", 0, 0, 8, 1, count) + random.Random(0).randbytes(count)


def embedded_data(_: int) -> str:
    load = 'const tu8[_] x ← comptime(io.load("FOLDER/data.idx"))'
    return f'import from "std:io" io\nmain args argv {{\n{load}\nprint x![argv.length()]\n}}\n'


BRANCH = "if y > @.5 {\ny ← y * x\n} else {\ny ← y + x\n}"
LOOP = "for range 0‥3 const _ {\ny ← y * x + @.5\n}"

# Each with its smaller size.
PROGRAMS: dict[str, tuple[int, Callable[[int], str]]] = {
    "functions": (30, many_functions),
    "long-function": (2000, repeating("y ← y * 0.5 + x * @.5", SCALAR)),
    "hot-function": (1000, hot_function),
    "chain": (200, repeating("y ← y * 0.5 + @.5", TENSOR)),
    "shared-chain": (30, repeating("y ← y.tanh() * y", TENSOR)),
    "chain-gradient": (30, repeating("y ← (y * x + @.5).tanh()", TENSOR, "f(x)∇")),
    "ifs": (300, repeating(BRANCH, SCALAR)),
    "ifs-gradient": (100, repeating(BRANCH, SCALAR, "f(x)∇")),
    "returns": (300, repeating("if y > @.5 {\nreturn y\n}\ny ← y * x", SCALAR)),
    "returns-gradient": (100, repeating("if y > @.5 {\nreturn y\n}\ny ← y * x", SCALAR, "f(x)∇")),
    "loops": (300, repeating(LOOP, SCALAR)),
    "loops-gradient": (100, repeating(LOOP, SCALAR, "f(x)∇")),
    "live-variables": (300, live_variables("f(x)")),
    "live-variables-gradient": (100, live_variables("f(x)∇")),
    "fields": (50, many_fields),
    "call-chain": (100, call_chain("f(x)")),
    "call-chain-gradient": (30, call_chain("f(x)∇")),
    "doubling-calls": (10, doubling_calls),
    "classes": (300, many_classes),
    "match-arms": (100, many_arms),
    "switch-cases": (300, many_cases),
    "layers": (12, many_layers),
    "imports": (200, many_imports),
    "tests": (100, many_tests),
    "literal": (20_000, large_literal),
    "embedded": (6 << 20, embedded_data),
}

# The files that a program needs beside it.
COMPANIONS: dict[str, Callable[[int], dict[str, bytes]]] = {
    "imports": modules,
    "embedded": lambda n: {"data.idx": idx_file(n)},
}

MATRIX = ("tf32[_, 10]", "random.normal<tf32[n, 10]>(random.key(0))")
RECORDS = ("list<tf32[2]>", "rows(n)")
FILES: dict[str, tuple[int, str, tuple[str, str]]] = {
    "load-npy": (200_000, "npy", MATRIX),
    "load-npy.gz": (50_000, "npy.gz", MATRIX),
    "load-npz": (200_000, "npz", MATRIX),
    "load-safetensors": (200_000, "safetensors", MATRIX),
    "load-csv": (20_000, "csv", MATRIX),
    "load-tsv": (20_000, "tsv", MATRIX),
    "load-idx": (8 << 20, "idx", ("tu8[_]", "vacua")),
    "load-npz-arrays": (5000, "npz", RECORDS),
    "load-safetensors-arrays": (5000, "safetensors", RECORDS),
}

# All the shapes together take many minutes. These include the ones that grow fastest.
USUAL = ["long-function", "hot-function", "loops-gradient", "doubling-calls", "layers", "imports", "embedded"]

SAVE_OR_LOAD = """\
import from "std:io" io
import from "std:random" random

fn rows(int n) → list<tf32[2]> {
    var list<tf32[2]> items ← vacua
    for range 0‥n const i {
        items.append([i ↦ f32, 1.0])
    }
    return items
}

main args argv {
    if argv.length() > 1 {
        const int n ← argv[1] ↦ int
        const TYPE value ← VALUE
        io.save(argv[0], value)
    } else {
        const TYPE value ← io.load(argv[0])
        print value[0]
    }
}
"""


@dataclass
class Cost:
    seconds: float
    peak_bytes: int


def cost_of(tools: Tools, *command: str | Path) -> Cost:
    """With an empty cache. The C compiler's time and memory count too."""
    costs: list[Cost] = []
    while len(costs) < tools.rounds and (not costs or costs[0].seconds < LONG_ENOUGH):
        with tempfile.TemporaryDirectory(dir=tools.scratch) as cache:
            before = processor_seconds()
            peak = tools.peak_memory("/usr/bin/env", f"FABER_CACHE={cache}", *command)
            costs.append(Cost(processor_seconds() - before, peak))
    return min(costs, key=lambda cost: cost.seconds)


def compiling(tools: Tools, shape: str, size: int) -> Iterator[tuple[str, Cost]]:
    source = tools.scratch / "program.fab"
    source.write_text(PROGRAMS[shape][1](size).replace("FOLDER", str(tools.scratch)), encoding="utf-8")
    for name, contents in COMPANIONS.get(shape, lambda _: {})(size).items():
        (tools.scratch / name).write_bytes(contents)
    commands: dict[str, list[str | Path]] = {
        "check": ["check"],
        "to C": ["emit", "--target", "c", "-o", tools.scratch / "program.c"],
        "build": ["test"] if shape == "tests" else ["build", "-o", tools.scratch / "program"],
    }
    for stage in commands:
        if (shape, stage) != ("tests", "to C"):  # it would leave them out
            yield stage, cost_of(tools, FABER, *commands[stage], source)


def loading(tools: Tools, shape: str, size: int) -> Iterator[tuple[str, Cost]]:
    _, extension, (kind, value) = FILES[shape]
    source, data = tools.folder(shape) / "load.fab", tools.scratch / f"data.{extension}"
    source.write_text(SAVE_OR_LOAD.replace("TYPE", kind).replace("VALUE", value), encoding="utf-8")
    program = tools.build(source)
    if extension == "idx":
        data.write_bytes(idx_file(size))
    else:
        output_of(program, data, str(size))
    yield "loading", cost_of(tools, program, data)


def growth(tools: Tools) -> Entries:
    shapes = tools.chosen(USUAL, [*PROGRAMS, *FILES])
    tools.peak_memory(FABER, "--version")  # builds the probe, outside any measurement
    yield BUILT
    for shape in shapes:
        is_program = shape in PROGRAMS
        size, measure = (PROGRAMS[shape][0], compiling) if is_program else (FILES[shape][0], loading)
        small, large = (dict(measure(tools, shape, n)) for n in (size, 10 * size))
        row: dict[str, str | Held] = {
            "program" if is_program else "file": f"`{shape}`",
            "size": f"{10 * size:,}",
        }
        for stage, cost in large.items():
            factor = cost.seconds / small[stage].seconds
            row[stage] = held(f"{duration(cost.seconds)}, {factor:.1f}×", factor, most=10)
        before, peak = (max(cost.peak_bytes for cost in costs.values()) for costs in (small, large))
        yield row | {
            "peak memory": held(f"{peak / 1e6:.0f} MB, {peak / before:.1f}×", peak / before, most=10)
        }
