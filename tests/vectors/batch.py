"""Many cases in one program, so that the C compiler starts once for all of them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from vectors import loop_cases, tensor_cases
from vectors.case import HALVES, Case, Input, pool_of, shape_text, type_text

FAMILIES = (
    *[tensor_cases.elementwise] * 5,
    *[tensor_cases.reduction, tensor_cases.product, loop_cases.mixed_loop] * 3,
    *[tensor_cases.formula, tensor_cases.conversion, tensor_cases.movement, loop_cases.element_loop] * 2,
    tensor_cases.rows,
    tensor_cases.extreme_found_again,
    tensor_cases.gradient,
    loop_cases.nested_loop,
    loop_cases.small_state,
    loop_cases.mapped_rows,
    loop_cases.solve,
    loop_cases.batch_gradient,
    loop_cases.caught_failure,
)

IMPORTS = "".join(f'import from "std:{name}" {name}\n' for name in ("diff", "linalg", "make", "math", "nn"))

# A function that calls itself is never inlined, and counts as running often. So a case is vectorised, and is
# fused with neither the making of its inputs nor the printing of its result.
HELPERS = """
fn hidden(int n) -> int {
    return n < 0 ? hidden(-n) : n
}

fn show<T>(tensor<T, [_]> x, int again) {
    if again > 0 then show(x, again - 1)
    print x.flatten()
}
"""
DRAW = """
fn {name}(int count, int seed) -> tensor<{element}, [_]> {{
    if seed < 0 then return {name}(count, -seed)
    const tensor<{stored}, [{length}]> pool <- [{pool}]
    var tensor<{element}, [count]> x <- vacua
    var int state <- seed
    for range 0..count const i {{
        state <- state * 48271 % 2147483647
        x[i] <- pool[state % {length}] |-> {element}
    }}
    return x
}}
"""


def make_case(seed: int) -> Case:
    case = Case(seed)
    FAMILIES[seed % len(FAMILIES)](case)
    return case


def drawn(given: Input) -> list[float]:
    """What DRAW gives."""
    pool, state, numbers = pool_of(given.element, given.kind), given.seed, []
    for _ in range(given.count):
        state = state * 48271 % 2147483647
        numbers.append(pool[state % len(pool)])
    return numbers


def literal(number: float) -> str:
    return (
        str(number).lower()
        if math.isfinite(number)
        else str(number).replace("inf", "math.inf").replace("nan", "math.nan")
    )


def drawer(given: Input) -> str:
    return "draw_" + "".join(letter for letter in f"{given.element}_{given.kind}" if letter not in "< >")


def drawer_text(given: Input) -> str:
    pool = pool_of(given.element, given.kind)
    stored = "f32" if given.element in HALVES else given.element
    numbers = ", ".join(map(literal, pool))
    return DRAW.format(
        name=drawer(given), element=given.element, stored=stored, length=len(pool), pool=numbers
    )


def flat_result(case: Case, count: str) -> list[str]:
    return [*case.lines, f"let result <- {case.result}", f"let flat <- flattened(result).reshape([{count}])"]


FLATTENED = """
fn flattened<T>(T x) -> _ {
    if comptime(x.rank() == 0) {
        const tensor<T, [1]> one <- [x]
        return one
    }
    return x
}
"""


def case_text(case: Case) -> str:
    lines = [
        *case.functions,
        f"fn case{case.seed}(int again) {{",
        f"if again > 0 then case{case.seed}(again - 1)",
    ]
    lines += [f"const int {size} <- hidden({size.value})" for size in case.sizes]
    for given in case.inputs:
        shaped = f".reshape({shape_text(given.shape)})" if given.shape else "[0]"
        lines.append(f"let {given.name} <- {drawer(given)}({given.count}, {given.seed}){shaped}")
    return "\n".join([*lines, *flat_result(case, "_"), "show(flat, again)", "}"])


def program_text(cases: Sequence[Case]) -> str:
    """It prints a line for each case, from the one that its argument counts to."""
    drawers = {drawer(given): drawer_text(given) for case in cases for given in case.inputs}
    calls = [f"if first <= {i} then case{case.seed}(hidden(0))" for i, case in enumerate(cases)]
    main = [
        "main args words {",
        "const int first <- words.length() > 0 ? words[0] |-> int : 0",
        *calls,
        "}\n",
    ]
    return "\n".join([IMPORTS, HELPERS, FLATTENED, *drawers.values(), *map(case_text, cases), *main])


def library_text(cases: Sequence[Case]) -> str:
    """Each case as a function of its sizes, the length of its result, and its inputs."""
    lines = [IMPORTS, FLATTENED]
    for case in cases:
        parameters = [f"int {size}" for size in case.sizes] + ["int count"]
        parameters += [f"{type_text(given.element, given.shape)} {given.name}" for given in case.inputs]
        # An `int` is a size only if the signature uses it as one.
        parameters += [f"tensor<u8, [{size}, 0]> uses_{size}" for size in case.sizes]
        head = f"@ public\nfn case{case.seed}({', '.join(parameters)}) -> tensor<{case.element}, [count]> {{"
        lines += [*case.functions, head, *flat_result(case, "count"), "return flat\n}"]
    return "\n".join(lines)
