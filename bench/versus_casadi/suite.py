"""Jacobians and Hessians, as the time of CasADi's generated C over Faber's."""

from collections.abc import Sequence

import numpy

from bench.processes import Failure, output_of
from bench.tables import BUILT, Entries, Headline, Row, duration, last_row, mean_speed, ratio
from bench.tools import Tools
from bench.versus_casadi.contenders import Case, Contender
from bench.versus_casadi.models import MODELS

MEAN_TARGET, LEAST_TARGET, SPARSE_TARGET = 1.0, 0.5, 0.7
FORMS = ("built", "exported")
BURSTS, BURST_SECONDS = 10, 5e-4
TITLES = {
    "quadrotor": "an RK4 step of a quadrotor, 12 × 16",
    "inverse_dynamics": "a 7-joint arm's inverse dynamics, 7 × 21",
    "forward_dynamics": "its forward dynamics, 7 × 21",
    "dense_hessian": "a dense Hessian, 30 × 30",
    "tridiagonal_hessian": "a tridiagonal Hessian, 30 × 30",
    "sparse_jacobian": "a sparse Jacobian, 400 × 400 with 1,596 elements",
}


def race(contenders: Sequence[Contender], rounds: int) -> list[float]:
    """Each one's seconds a call. A program prints that, and then its result."""

    def turn(contender: Contender, calls: int) -> tuple[float, list[float]]:
        seconds, *result = map(float, output_of(contender.program, str(BURSTS), str(calls)).split())
        return seconds, result

    first = [turn(contender, 10) for contender in contenders]
    for contender, (_, result) in zip(contenders, first):
        if len(result) != len(first[0][1]) or not numpy.allclose(result, first[0][1], rtol=1e-9, atol=1e-9):
            raise Failure(f"{contender.program} disagrees with CasADi")
    calls = [int(BURST_SECONDS / max(seconds, 1e-8)) + 1 for seconds, _ in first]
    times = [[turn(*each)[0] for each in zip(contenders, calls)] for _ in range(rounds)]
    return [min(column) for column in zip(*times)]


def derivatives(tools: Tools) -> Entries:
    names = tools.chosen(TITLES)
    cases = [Case(model, size, tools) for model, size in MODELS.items() if model.__name__ in names]
    contenders = [[case.casadi(), *case.ours()] for case in cases]
    yield BUILT
    speeds: dict[str, list[float]] = {form: [] for form in FORMS}
    for case, (peer, built, exported) in zip(cases, contenders):
        theirs, *ours = race([peer, built, exported], tools.rounds)
        for form, seconds in zip(FORMS, ours):
            speeds[form].append(theirs / seconds)
        target = SPARSE_TARGET if case.name.startswith("sparse") else LEAST_TARGET
        row: Row = {
            "derivative": TITLES[case.name],
            "CasADi": duration(theirs),
            **{form: ratio(found[-1], target) for form, found in speeds.items()},
            "machine code, KB: ours, CasADi's": f"{exported.code_bytes / 1e3:.0f}, {peer.code_bytes / 1e3:.0f}",
            "C compiler, s: ours, CasADi's": f"{exported.compile_seconds:.1f}, {peer.compile_seconds:.1f}",
        }
        yield row
    yield last_row(
        row, "geometric mean", {form: mean_speed(found, MEAN_TARGET) for form, found in speeds.items()}
    )
    yield Headline("small Jacobians and Hessians, exported", "CasADi's C", speeds["exported"])
