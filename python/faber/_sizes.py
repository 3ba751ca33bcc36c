"""Finds a function's size parameters from the shapes of its arguments."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# A sum of terms. Each is a coefficient, then factors: a variable's id, or [dividend, divisor].
Size = Sequence[Sequence[Any]]


class Equation(NamedTuple):
    size: Size
    found: int
    source: int  # the caller's own number for where it came from


def variables_of(size: Size) -> set[int]:
    factors = [factor for term in size for factor in term[1:]]
    return set().union(*({f} if isinstance(f, int) else variables_of([*f[0], *f[1]]) for f in factors))


def evaluate(size: Size, values: Mapping[int, int]) -> int | None:
    """None for a division by zero."""

    def total(terms: Size) -> int:
        return sum(term[0] * math.prod(map(factor_value, term[1:])) for term in terms)

    def factor_value(factor: Any) -> int:
        return values[factor] if isinstance(factor, int) else total(factor[0]) // total(factor[1])

    try:
        return total(size)
    except ZeroDivisionError:
        return None


def _solve_linear(equation: Equation, variable: int, values: Mapping[int, int]) -> int | None:
    """For `a * variable + b`. Where no whole number fits, the one given fails the check that follows."""
    for term in equation.size:
        uses = [factor for factor in term[1:] if variable in variables_of([[1, factor]])]
        if uses not in ([], [variable]):
            return None
    at_zero, at_one = (evaluate(equation.size, {**values, variable: guess}) for guess in (0, 1))
    if at_zero is None or at_one is None or at_zero == at_one:
        return None
    return max((equation.found - at_zero) // (at_one - at_zero), 0)


def solve(equations: Sequence[Equation], values: dict[int, int]) -> dict[int, int]:
    """Adds to `values` each variable that the equations decide, and gives the source that decided it."""
    sources: dict[int, int] = {}
    # An axis that is just `N` goes first, so that a mismatch is blamed on the one that is `N + 1`.
    ordered = sorted(equations, key=lambda each: sum(len(term) + (term[0] != 1) for term in each.size))
    count = -1
    while count != len(values):
        count = len(values)
        for equation in ordered:
            unknown = list(variables_of(equation.size) - values.keys())
            value = _solve_linear(equation, unknown[0], values) if len(unknown) == 1 else None
            if value is not None:
                values[unknown[0]] = value
                sources[unknown[0]] = equation.source
    return sources
