"""The derivatives of GradBench's problems, as the fastest peer's time over Faber's."""

import math
from collections.abc import Mapping

import numpy as np

from bench.gradbench.contenders import Builder, Contender
from bench.gradbench.problems import FUNCTIONS, NAMES, VARIANTS, Problem
from bench.processes import Failure
from bench.tables import BUILT, Entries, Headline, Held, duration, last_row, mean_speed, ratio
from bench.tools import Tools

FORMS = ("built", "exported")
PEERS = ("Eigen", "JAX")
MEAN_TARGET = 0.9
MOST_OVER_OBJECTIVE = 5
TOLERANCE = 1e-9
TURN_SECONDS = 0.01

# By contender and function.
Times = dict[tuple[str, str], float]


def race(contenders: Mapping[str, Contender], rounds: int) -> Times:
    """Compares each contender's results with the last one's, and then times them in turns."""
    counts = {}
    for function in FUNCTIONS:
        first_runs = {name: run(function, 3) for name, run in contenders.items()}
        reference, (_, wanted) = list(first_runs.items())[-1]
        for name, (seconds, results) in first_runs.items():
            counts[name, function] = max(3, math.ceil(TURN_SECONDS / seconds))
            for found, right in zip(results, wanted, strict=True):
                error = np.linalg.norm(found.ravel() - right.ravel()) / np.linalg.norm(right)
                if not error <= TOLERANCE:
                    raise Failure(f"the {function} of {name} differs from that of {reference} by {error:.2g}")
    best = dict.fromkeys(counts, math.inf)
    for _ in range(rounds):
        for (name, function), count in counts.items():
            best[name, function] = min(best[name, function], contenders[name](function, count)[0])
    return best


def gradients(tools: Tools) -> Entries:
    builders = {name: Builder(Problem.read(name), tools) for name in tools.chosen(NAMES)}
    contenders = {name: {"Eigen": each.eigen(), "built": each.built()} for name, each in builders.items()}
    for name in builders.keys() - VARIANTS.keys():
        contenders[name]["exported"] = builders[name].exported()
    yield BUILT
    speeds: dict[str, list[float]] = {form: [] for form in FORMS}
    winners = set()
    for name, builder in builders.items():
        times = race({**contenders[name], "JAX": builder.jax()}, tools.rounds)
        fastest, winner = min((times[peer, "derivative"], peer) for peer in PEERS)
        winners.add(winner)
        row: dict[str, str | Held] = {
            "problem": name,
            **{peer: duration(times[peer, "derivative"]) for peer in PEERS},
        }
        row |= dict.fromkeys([*FORMS, *(f"over the function, {form}" for form in FORMS)], "")
        for form in contenders[name].keys() & FORMS:
            seconds = times[form, "derivative"]
            speeds[form] += [] if name in VARIANTS else [fastest / seconds]
            row[form] = ratio(fastest / seconds)
            row[f"over the function, {form}"] = ratio(
                seconds / times[form, "objective"], most=MOST_OVER_OBJECTIVE
            )
        yield row
    if speeds["exported"]:
        yield last_row(
            row, "geometric mean", {form: mean_speed(found, MEAN_TARGET) for form, found in speeds.items()}
        )
        peers = ", ".join(sorted(winners)).replace("Eigen", "adjoints by hand on Eigen")
        yield Headline("GradBench's derivatives, exported", peers, speeds["exported"])
