"""`optim.quadratic` beside DAQP, on the .npz files of qpsolvers/mpc_qpbenchmark."""

import ctypes
import math
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import daqp
import numpy as np

from bench.builds import NATIVE_C, SHARED, compiled, written
from bench.processes import Failure, Missing
from bench.tables import BUILT, Entries, Headline, Row, duration, last_row, mean_speed
from bench.tools import PROGRAMS, Tools, data_folder

RESIDUAL = 1e-8
SECONDS = 0.01
# DAQP's default of 1e-6 would let it stop short of RESIDUAL.
DAQP_SETTINGS = {"primal_tol": 1e-9}
DAQP_EQUALITY, DAQP_INFINITY = 5, 1e30

# Each call is timed in C, as DAQP times its own.
CALLER = """
#include <time.h>
#include "quadratic.h"
static double workspace[quadratic_solve_WORKSPACE / sizeof(double) + 1];
double timed(const double *p, const double *q, const double *a, const double *low, const double *high, double *x,
             double *multipliers, int64_t *iterations)
{
    struct timespec began, ended;
    bool is_converged;
    clock_gettime(CLOCK_MONOTONIC, &began);
    int code = quadratic_solve(workspace, p, q, a, low, high, x, multipliers, iterations, &is_converged);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    return code ? -1 : (double)(ended.tv_sec - began.tv_sec) + 1e-9 * (double)(ended.tv_nsec - began.tv_nsec);
}
"""


@dataclass
class Problem:
    """The first `simple` rows of `a` are those of the identity, which DAQP takes apart from the others."""

    name: str
    p: Any
    q: Any
    a: Any
    low: Any
    high: Any
    simple: int


@dataclass
class Outcome:
    seconds: float
    residual: float


def load(path: Path) -> Problem:
    """A part that the problem lacks is stored as a pickled None, which is left unread."""
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if b"'|O'" not in archive.open(name).read(128)]
        parts = {Path(name).stem: np.load(archive.open(name)) for name in names}
    n = len(parts["q"])
    blocks = []
    if "lb" in parts or "ub" in parts:
        blocks.append((np.eye(n), parts.get("lb", np.full(n, -np.inf)), parts.get("ub", np.full(n, np.inf))))
    simple = n * len(blocks)
    if "G" in parts:
        blocks.append((parts["G"], np.full(len(parts["h"]), -np.inf), parts["h"]))
    if "A" in parts:
        blocks.append((parts["A"], parts["b"], parts["b"]))
    a, low, high = (np.ascontiguousarray(np.concatenate(column)) for column in zip(*blocks))
    return Problem(path.stem, np.ascontiguousarray(parts["P"]), parts["q"], a, low, high, simple)


def residual(problem: Problem, x: Any, multipliers: Any) -> float:
    """The greatest of qpbenchmark's three measures, all absolute: primal and dual residuals, and the duality gap."""
    values, pull = problem.a @ x, problem.p @ x + problem.q
    primal = np.maximum(values - problem.high, problem.low - values).max()
    dual = np.abs(pull + multipliers @ problem.a).max()
    bounds = np.select([multipliers > 0, multipliers < 0], [problem.high, problem.low])
    return float(np.max([primal, dual, abs(x @ pull + multipliers @ bounds)]))


def build(tools: Tools, m: int, n: int) -> Any:
    edits = {"n ← 2": f"n ← {n}", "m ← 3": f"m ← {m}"}
    source = tools.export(tools.copy(PROGRAMS / "quadratic.fab", edits, f"{m}x{n}"), "--cpu", "native")
    library = compiled(*NATIVE_C, *SHARED, source, written(source.with_name("caller.c"), CALLER), "-lm")
    timed = ctypes.CDLL(str(library)).timed
    timed.restype = ctypes.c_double
    return timed


def by_faber(timed: Any, problem: Problem) -> Outcome:
    x, multipliers = np.zeros_like(problem.q), np.zeros_like(problem.low)
    iterations: Any = np.zeros(1, np.int64)
    arrays = (problem.p, problem.q, problem.a, problem.low, problem.high, x, multipliers, iterations)
    seconds = timed(*(array.ctypes for array in arrays))
    if seconds < 0:
        raise Failure(f"Faber refuses {problem.name}")
    return Outcome(seconds, residual(problem, x, multipliers))


def by_daqp(problem: Problem) -> Outcome:
    senses = np.where(problem.low == problem.high, DAQP_EQUALITY, 0).astype(np.intc)
    high, low = (np.clip(bound, -DAQP_INFINITY, DAQP_INFINITY) for bound in (problem.high, problem.low))
    rows = problem.a[problem.simple :]
    x, _, flag, facts = daqp.solve(problem.p, problem.q, rows, high, low, senses, **DAQP_SETTINGS)
    error = residual(problem, x, facts["lam"]) if flag > 0 else math.inf
    return Outcome(facts["setup_time"] + facts["solve_time"], error)


def race(timed: Any, problem: Problem) -> tuple[Outcome, Outcome]:
    """The quickest run of each. They take turns of three runs."""
    ours: list[Outcome] = []
    theirs: list[Outcome] = []
    while sum(outcome.seconds for outcome in ours + theirs) < SECONDS and len(ours) < 60:
        ours += [by_faber(timed, problem) for _ in range(3)]
        theirs += [by_daqp(problem) for _ in range(3)]
    if not ours[0].residual < RESIDUAL:
        raise Failure(f"Faber leaves a residual of {ours[0].residual:.2g} in {problem.name}")
    return min(ours, key=lambda outcome: outcome.seconds), min(theirs, key=lambda outcome: outcome.seconds)


def programs(tools: Tools) -> Entries:
    families: dict[str, list[Path]] = {}
    for path in sorted(
        data_folder("MPC_QPBENCHMARK", "the .npz files of qpsolvers/mpc_qpbenchmark").glob("*.npz")
    ):
        families.setdefault(path.stem.rstrip("0123456789"), []).append(path)
    if not families:
        raise Missing("the folder in `MPC_QPBENCHMARK` holds no .npz file")
    problems = {family: list(map(load, families[family])) for family in tools.chosen(families)}
    shapes = {problem.a.shape for members in problems.values() for problem in members}
    exports = {shape: build(tools, *shape) for shape in shapes}
    yield BUILT
    every = []
    for family, members in problems.items():
        ours, theirs = zip(*(race(exports[problem.a.shape], problem) for problem in members))
        speeds = [peer.seconds / own.seconds for own, peer in zip(ours, theirs)]
        every += speeds
        sizes = dict.fromkeys(f"{len(problem.q)} × {len(problem.a)}" for problem in members)
        row: Row = {
            "problems": family,
            "variables × rows": "; ".join(sizes),
            "solved": str(len(ours)),
            "worst residual": f"{max(outcome.residual for outcome in ours):.0e}",
            "time": duration(statistics.geometric_mean(outcome.seconds for outcome in ours)),
            "DAQP solves": str(sum(outcome.residual < RESIDUAL for outcome in theirs)),
            "speed": mean_speed(speeds),
        }
        yield row
    yield last_row(row, "geometric mean", {"speed": mean_speed(every, 1)})
    yield Headline(f"{len(every)} quadratic programs from MPC, exported", "DAQP", every)
