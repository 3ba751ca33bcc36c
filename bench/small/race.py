"""Runs one step at one size in every contender: first to compare results, then in turns against the clock."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench.processes import Failure, output_of
from bench.small.cases import Size, expected, operands
from bench.small.contenders import Contender

# Counts are even, since the peers take products in pairs.
CHECKED_STEPS = 2
BURSTS = 4
BURST_SECONDS = 0.001
TOLERANCE = {"f32": 1e-4, "f64": 1e-12}


def run(contender: Contender, folder: Path, step: str, bursts: int, count: int) -> tuple[float, Any]:
    """The best seconds a step, and the elements of the last state."""
    variant = [contender.variant] if contender.variant else []
    printed = output_of(contender.program, folder, step, str(bursts), str(count), *variant)
    numbers = np.array(printed.split(), dtype=np.float64)
    return numbers[0], numbers[1:]


def race(
    contenders: Sequence[Contender], folder: Path, step: str, size: Size, rounds: int
) -> dict[Contender, float]:
    """The best seconds a step, by contender."""
    wanted = expected(step, operands(size), CHECKED_STEPS)
    counts = {}
    for contender in contenders:
        state = run(contender, folder, step, 1, CHECKED_STEPS)[1]
        for found, right in zip(np.split(state, [size.order**2]), wanted):
            error = np.linalg.norm(found - right.ravel()) / np.linalg.norm(right)
            if not error <= TOLERANCE[size.element]:
                raise Failure(f"{contender} differs from NumPy by {error:.2g} of the result")
        seconds = run(contender, folder, step, BURSTS, 2 * max(1, 4096 // size.order**2))[0]
        counts[contender] = 2 * math.ceil(BURST_SECONDS / 2 / seconds)
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(rounds):
        for contender, count in counts.items():
            seconds, state = run(contender, folder, step, BURSTS, count)
            # Infinite and subnormal numbers take other times than ordinary ones.
            if not all(1e-3 < np.linalg.norm(part) < 1e3 for part in np.split(state, [size.order**2])):
                raise Failure(f"the state of {contender} grew or faded in {BURSTS * count} steps")
            best[contender] = min(best[contender], seconds)
    return best
