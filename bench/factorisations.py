"""Factorisations in f64. The peer is fixed-size Eigen up to order 16, and NumPy beyond."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.builds import NATIVE_CXX, compiled
from bench.machine import require
from bench.processes import Failure, output_of
from bench.tables import BUILT, Entries, Headline, duration, ratio
from bench.tools import PROGRAMS, Tools

CASES = ["svd-3", "svd-6", "eigh-3", "eigh-6", "expm-12"] + [
    f"{routine}-{order}" for order in (200, 1000) for routine in ("svd", "eigh", "qr", "solve")
]
IN_NUMPY: dict[str, Callable[[Any], Sequence[Any]]] = {
    "svd": partial(np.linalg.svd, full_matrices=False),
    "eigh": np.linalg.eigh,
    "qr": np.linalg.qr,
    "solve": lambda a: [np.linalg.solve(a, a[0])],
}
IN_EIGEN = ("svd", "eigh", "expm")
GREATEST_FIXED_ORDER = 16
TARGETS = {"Eigen": 1.5, "NumPy": 0.5}
OTHER_CASES = [
    f"{routine}-{order}" for routine in IN_EIGEN for order in range(2, GREATEST_FIXED_ORDER + 1)
] + [f"{routine}-{order}" for routine in IN_NUMPY for order in (32, 64, 100, 500, 2000)]

# Gives the seconds a matrix of its quickest burst, and the total magnitude of the results.
Contender = Callable[[], tuple[float, float]]


@dataclass
class Case:
    routine: str
    order: int

    def __str__(self) -> str:
        return f"{self.routine}-{self.order}"

    @property
    def peer(self) -> str:
        return "Eigen" if self.order <= GREATEST_FIXED_ORDER else "NumPy"

    @property
    def count(self) -> int:
        """Small matrices come in thousands, so that the processor cannot learn their branches."""
        return 2000 if self.peer == "Eigen" else 1

    @property
    def bursts(self) -> int:
        return 2 if self.order > 500 else 5

    def matrices(self) -> Any:
        a = np.random.default_rng(self.order).standard_normal((self.count, self.order, self.order))
        return (a + a.mT if self.routine == "eigh" else a) * self.order**-0.5


def run_program(program: Path, matrices: Path, bursts: int) -> tuple[float, float]:
    seconds, total = map(float, output_of(program, matrices, str(bursts)).split())
    return seconds, total


def run_numpy(case: Case, a: Any) -> tuple[float, float]:
    least = math.inf
    for _ in range(case.bursts):
        start = time.perf_counter()
        results = IN_NUMPY[case.routine](a)
        least = min(least, time.perf_counter() - start)
    return least, sum(np.abs(result).sum() for result in results)


def contenders(tools: Tools, case: Case) -> tuple[Contender, Contender]:
    edits = {"[2000, 3, 3]": str([case.count, case.order, case.order]), "+ svd(": f"+ {case.routine}("}
    ours = tools.build(tools.copy(PROGRAMS / "factorisation.fab", edits, str(case)))
    matrices = ours.with_name("matrices.npy")
    np.save(matrices, case.matrices())
    in_faber = partial(run_program, ours, matrices, case.bursts)
    if case.peer == "NumPy":
        return in_faber, partial(run_numpy, case, case.matrices()[0])
    require("Eigen")
    flags = ["-DREAL=double", f"-DORDER={case.order}", f"-DCOUNT={case.count}", f"-DROUTINE_{case.routine}"]
    peer = compiled(*NATIVE_CXX, *flags, PROGRAMS / "factorisation.cpp")
    return in_faber, partial(run_program, peer, matrices, case.bursts)


def race(case: Case, ours: Contender, peer: Contender, rounds: int) -> tuple[float, float]:
    our_best = peer_best = math.inf
    for _ in range(rounds):
        (our_seconds, found), (peer_seconds, right) = ours(), peer()
        if not math.isclose(found, right, rel_tol=1e-9):
            raise Failure(f"{case}: the results add up to {found}, and those of {case.peer} to {right}")
        our_best, peer_best = min(our_best, our_seconds), min(peer_best, peer_seconds)
    return our_best, peer_best


def factorisations(tools: Tools) -> Entries:
    names = (name.split("-") for name in tools.chosen(CASES, OTHER_CASES))
    cases = [Case(routine, int(order)) for routine, order in names]
    pairs = [contenders(tools, case) for case in cases]
    yield BUILT
    speeds: dict[str, list[float]] = {}
    for case, pair in zip(cases, pairs):
        ours, theirs = race(case, *pair, tools.rounds)
        speeds.setdefault(case.peer, []).append(theirs / ours)
        yield {
            "routine": f"`{case.routine}`",
            "order": str(case.order),
            "Faber": duration(ours),
            "peer": case.peer,
            "its time": duration(theirs),
            "speed": ratio(theirs / ours, TARGETS[case.peer]),
        }
    titles = {"Eigen": "small `svd`, `eigh` and `expm`", "NumPy": "large `svd`, `eigh`, `qr` and `solve`"}
    for peer, found in speeds.items():
        yield Headline(titles[peer], peer, found)
