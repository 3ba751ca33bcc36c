"""std:ode beside numbalsoda and SUNDIALS, at equal error."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy

from bench.ode.contenders import Solver, contenders
from bench.ode.problems import PROBLEMS, Problem
from bench.processes import Failure
from bench.tables import BUILT, Entries, Headline, Row, duration, last_row, mean_speed, ratio
from bench.tools import Tools

PEER_TOLERANCES = numpy.logspace(-3, -12, 19)
TOLERANCE, TIMES = 1e-6, 101
TURNS_A_ROUND = 20
MEAN_TARGET = 3


def error_measure(problem: Problem, peer: Solver, times: Any) -> Callable[[Any], float]:
    """A path's worst error, as a share of the greatest size that its variable reaches."""
    exact = peer.run(problem.start, times, 1e-13)[0]
    sizes = abs(peer.run(problem.start, problem.times(101), 1e-9)[0]).max(axis=0)
    return lambda path: float((abs(path - exact) / sizes).max())


def bracket(error: float, error_at: Callable[[float], float]) -> dict[float, float]:
    """The two tolerances between which a peer becomes as exact, with their weights on a logarithmic scale."""
    looser = None
    for tolerance in PEER_TOLERANCES:
        reached = error_at(tolerance)
        if reached <= error:
            if not looser:
                return {tolerance: 1.0}
            share = math.log(error / reached) / math.log(looser[1] / reached)
            return {tolerance: 1 - share, looser[0]: share}
        looser = (tolerance, reached) if math.isfinite(reached) else None
    return {}


def race(solvers: dict[str, Solver], problem: Problem, rounds: int) -> tuple[float, dict[str, float]]:
    """Our error, and the seconds in which each solver reaches it."""
    times = problem.times(TIMES)
    error_of = error_measure(problem, solvers["LSODA" if problem.is_stiff else "DOP853"], times)

    def error_at(title: str, relative: float) -> float:
        return error_of(solvers[title].run(problem.start, times, relative)[0])

    error = error_at("Faber", TOLERANCE)
    if not error < 0.1:
        raise Failure(f"{problem.name}: the error is {error}")
    weights = {title: bracket(error, partial(error_at, title)) for title in solvers} | {
        "Faber": {TOLERANCE: 1.0}
    }
    least = {(title, relative): math.inf for title in weights for relative in weights[title]}
    for _ in range(rounds * TURNS_A_ROUND):
        for (title, relative), best in least.items():
            least[title, relative] = min(best, solvers[title].run(problem.start, times, relative, 1)[1])
    return error, {
        title: math.prod(least[title, relative] ** weight for relative, weight in pair.items())
        for title, pair in weights.items()
        if pair
    }


def solvers(tools: Tools) -> Entries:
    names = tools.chosen(problem.name for problem in PROBLEMS)
    problems = [problem for problem in PROBLEMS if problem.name in names]
    built = [contenders(tools, each) for each in problems]
    yield BUILT
    speeds, winners = [], []
    for problem, each in zip(problems, built):
        error, seconds = race(each, problem, tools.rounds)
        ours = seconds.pop("Faber")
        winners.append(min(seconds, key=seconds.__getitem__))
        speeds.append(seconds[winners[-1]] / ours)
        row: Row = {
            "problem": f"`{problem.name}`",
            "our error": f"{error:.0e}",
            "time": duration(ours),
            "fastest peer": winners[-1],
            "speed": ratio(speeds[-1]),
        }
        yield row
    yield last_row(row, "geometric mean", {"speed": mean_speed(speeds, MEAN_TARGET)})
    yield Headline("stiff and other ODEs at equal error, exported", ", ".join(dict.fromkeys(winners)), speeds)
