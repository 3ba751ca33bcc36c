"""An exported iteration of `control.ilqr` beside the same on Eigen with CasADi's Jacobians."""

import ctypes
import math
import re
import time
from pathlib import Path
from typing import Any

import casadi
import numpy as np

from bench.builds import NATIVE_C, NATIVE_CXX, SHARED, compiled, written
from bench.machine import require
from bench.processes import Failure
from bench.tables import BUILT, Entries, Headline, duration, ratio
from bench.tools import PROGRAMS, Tools

ITERATIONS, CALLS, TURNS_A_ROUND = 5, 4, 70

CALLER = """
#include "ilqr.h"
static double workspace[ilqr_improve_WORKSPACE / sizeof(double) + 1], states[31 * 13], cost;
int repeat(int calls, const double *start, const double *goal, const double *prices, const double *thrusts,
           int iterations, double *controls)
{
    int status = 0;
    int64_t taken;
    bool is_converged;
    while (calls--)
        status |= ilqr_improve(workspace, start, goal, prices, thrusts, iterations, states, controls, &cost, &taken,
                               &is_converged) || taken != iterations;
    return status;
}
"""


def rates(s: Any, u: Any) -> Any:
    w, x, y, z, p, q, r = (s[i] for i in (3, 4, 5, 6, 10, 11, 12))
    lift = casadi.sum1(u)
    return casadi.vertcat(
        s[7:10],
        -0.5 * (x * p + y * q + z * r),
        0.5 * (w * p + y * r - z * q),
        0.5 * (w * q + z * p - x * r),
        0.5 * (w * r + x * q - y * p),
        2 * lift * (x * z + w * y),
        2 * lift * (y * z - w * x),
        lift * (1 - 2 * (x * x + y * y)) - 9.81,
        15 * (u[1] - u[3]) - q * r,
        15 * (u[2] - u[0]) + p * r,
        u[0] - u[1] + u[2] - u[3],
    )


def write_dynamics(folder: Path) -> None:
    """Straight-line C for a Runge-Kutta step and for its Jacobians, with common subexpressions shared."""
    s, u, h = casadi.SX.sym("s", 13), casadi.SX.sym("u", 4), 0.05
    k1 = rates(s, u)
    k2 = rates(s + h / 2 * k1, u)
    k3 = rates(s + h / 2 * k2, u)
    after = s + h / 6 * (k1 + 2 * (k2 + k3) + rates(s + h * k3, u))
    both = casadi.densify(casadi.jacobian(after, casadi.vertcat(s, u)))
    generator = casadi.CodeGenerator("dynamics.c", {"with_header": True, "verbose": False})
    generator.add(casadi.Function("step", [s, u], [after], {"cse": True}))
    generator.add(casadi.Function("slopes", [s, u], [both[:, :13], both[:, 13:]], {"cse": True}))
    generator.generate(f"{folder}/")


def build_peers(folder: Path) -> dict[str, Path]:
    require("Eigen")
    write_dynamics(folder)
    dynamics = compiled(*NATIVE_C, "-O3", "-fPIC", "-c", folder / "dynamics.c")
    return {
        f"Eigen, `{product}`": compiled(
            *NATIVE_CXX, *SHARED, f"-DLAZY={is_lazy}", "-I", folder, PROGRAMS / "ilqr.cpp", dynamics
        )
        for is_lazy, product in enumerate(("*", "lazyProduct"))
    }


def race(libraries: dict[str, Path], rounds: int) -> dict[str, float]:
    """Seconds an iteration, on a flight that presses the thrusts against their bounds. All must find the same ones."""
    start, goal = np.zeros((2, 13))
    start[3], goal[:4] = 1, [2, -1, 1, 1]
    inputs = [start, goal, np.repeat([4, 2, 0.5, 0.1], [3, 4, 3, 3]), np.full((30, 4), 2.45)]
    repeats = {name: ctypes.CDLL(str(path)).repeat for name, path in libraries.items()}
    results = np.zeros((len(repeats), 30, 4))
    best = dict.fromkeys(repeats, math.inf)
    for _ in range(rounds * TURNS_A_ROUND):
        for (name, repeat), result in zip(repeats.items(), results):
            arguments = [CALLS, *(array.ctypes for array in inputs), ITERATIONS, result.ctypes]
            began = time.perf_counter()
            status = repeat(*arguments)
            best[name] = min(best[name], (time.perf_counter() - began) / CALLS / ITERATIONS)
            if status or not np.allclose(result, results[0], rtol=0, atol=1e-8):
                raise Failure(f"{name} failed, or disagrees with Faber")
    return best


def iteration(tools: Tools) -> Entries:
    peers = build_peers(tools.folder("peers"))
    source = tools.export(tools.copy(PROGRAMS / "ilqr.fab"), "--cpu", "native")
    ours = compiled(*NATIVE_C, *SHARED, source, written(source.with_name("caller.c"), CALLER), "-lm")
    yield BUILT
    best = race({"Faber": ours, **peers}, tools.rounds)
    for name, seconds in best.items():
        speed = ratio(seconds / best["Faber"], 1.3) if name in peers else ""
        yield {"contender": name, "an iteration": duration(seconds), "our speed": speed}
    yield Headline(
        "an iteration of iLQR, exported",
        "Eigen with CasADi",
        [min(map(best.__getitem__, peers)) / best["Faber"]],
    )
    header = source.with_suffix(".h").read_text(encoding="utf-8")
    workspace, stack = (
        int(re.findall(rf"ilqr_improve_{kind} (\d+)", header)[0]) for kind in ("WORKSPACE", "STACK")
    )
    yield f"Ours needs {workspace:,} bytes of workspace, and at most {stack:,} of stack."
