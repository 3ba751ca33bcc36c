"""Calls an exported library from C, with the arguments that its Faber program printed.

Each line of that output is one call: the function's name, then its sizes, inputs and outputs in the header's
order. A `mut` parameter appears among the inputs, and again among the outputs.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
NUMBER = re.compile(r"(?<![\w.])(?:-?(?:\d[\d.]*(?:e[-+]?\d+)?|inf|nan)|true|false)(?![\w.])", re.I)
C_TYPES = {"f32": "float", "f64": "double", "bool": "uint8_t"} | {
    f"{sign[:1] or 'i'}{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
TOLERANCES = {"f32": 2e-5, "f64": 1e-10}

# Each array is its own allocation of exactly its size, for ASan to watch, and starts full of rubbish.
PRELUDE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void *fresh(size_t bytes) { return bytes ? memset(malloc(bytes), 0x7b, bytes) : NULL; }
static const char *word(void) { static char text[64]; return scanf("%63s", text) == 1 ? text : ""; }
"""


@dataclass
class Port:
    name: str
    role: str
    element: str
    shape: str


@dataclass
class Array:
    port: Port
    count: int
    given: list[str]
    expected: list[str]


@dataclass
class Call:
    function: str
    arrays: list[Array]


def in_real_parts(port: Port) -> Port:
    if port.element not in ("c32", "c64"):
        return port
    return Port(port.name, port.role, "f" + port.element[1:], f"2, {port.shape or 1}")


def signatures(header: str) -> dict[str, list[Port]]:
    """As the header's comments document them, by C name."""
    found = {}
    for comment, name in re.findall(r"^/\* \S+\n(.*?)\*/\nint (\w+)\(", header, re.M | re.S):
        rows = re.findall(r"^ \*   (\w+) +(size|in, out|in|out) +(\w+)(?:\[(.*)\])?$", comment, re.M)
        found[name] = [in_real_parts(Port(*row)) for row in rows]
    return found


def read_calls(header: Path, output: str) -> list[Call]:
    functions = signatures(header.read_text(encoding="utf-8"))
    calls = []
    for line in re.split(r"\n(?=[a-z])", output.strip()):
        name, _, rest = line.partition(" ")
        numbers = (word.replace("true", "1").replace("false", "0") for word in NUMBER.findall(rest))
        function = f"{header.stem}_{name}"
        scalars: dict[str, float] = {}
        arrays = []
        for port in functions[function]:
            count = math.prod(eval(f"[{port.shape.replace('/', '//')}]", scalars))
            given = [next(numbers) for _ in range(count if port.role != "out" else 0)]
            if given and not port.shape and port.element == "i64":
                scalars[port.name] = scalars[port.name.rstrip("_")] = int(given[0])
            arrays.append(Array(port, count, given, []))
        for array in arrays:
            array.expected = [next(numbers) for _ in range(array.count if "out" in array.port.role else 0)]
        if next(numbers, None) is not None:
            raise ValueError(f"the program printed more numbers than {function} has")
        calls.append(Call(function, arrays))
    return calls


def statements(call: Call) -> Iterator[str]:
    arguments, sizes, printing = [], [], []
    for i, array in enumerate(call.arrays):
        port = array.port
        c_type = "bool" if port.element == "bool" and not port.shape else C_TYPES[port.element]
        read, show = {
            "f": ("strtod(word(), NULL)", '"%.17g ", (double)'),
            "u": ("strtoull(word(), NULL, 10)", '"%llu ", (unsigned long long)'),
        }.get(port.element[0], ("strtoll(word(), NULL, 10)", '"%lld ", (long long)'))
        yield f"{c_type} *a{i} = fresh({array.count} * sizeof({c_type}));"
        yield f"for (int i = 0; i < {len(array.given)}; i++) a{i}[i] = ({c_type}){read};"
        printing.append(f"for (int i = 0; i < {len(array.expected)}; i++) printf({show}a{i}[i]);")
        arguments.append(f"a{i}" if port.shape or "out" in port.role else f"*a{i}")
        sizes += [f"*a{i}"] * (port.role == "size")
    yield f"void *workspace = fresh({call.function}_workspace({', '.join(sizes)}));"
    yield f'printf("%d ", {call.function}({", ".join(["workspace", *arguments])}));'
    yield from printing
    yield from (f"free(a{i});" for i in range(len(call.arrays)))
    yield 'free(workspace); puts("");'


def driver(header: Path, calls: list[Call]) -> tuple[str, str]:
    """A C program that makes the calls, and its input."""
    blocks = "".join("{\n" + "\n".join(statements(call)) + "\n}\n" for call in calls)
    given = " ".join(word for call in calls for array in call.arrays for word in array.given)
    return f'#include "{header.name}"\n{PRELUDE}int main(void)\n{{\n{blocks}return 0;\n}}\n', given


def differences(calls: list[Call], output: str) -> Iterator[str]:
    """Floats may differ by rounding, relative to the largest of their array. Integers may not."""
    for call, line in zip(calls, output.splitlines(), strict=True):
        status, *words = line.split()
        if status != "0":
            yield f"{call.function} returned {status}"
            continue
        found = iter(words)
        for array in call.arrays:
            tolerance = TOLERANCES.get(array.port.element)
            scale = max((abs(x) for x in map(float, array.expected) if math.isfinite(x)), default=0.0)
            for position, (goal, word) in enumerate(zip(array.expected, found)):
                if tolerance and math.isfinite(float(goal)):
                    agrees = abs(float(word) - float(goal)) <= tolerance * (1 + scale)
                else:
                    agrees = word.replace("-nan", "nan") == goal.lower()
                if not agrees:
                    yield f"{call.function}: {array.port.name}[{position}] is {word}, not {goal}"
