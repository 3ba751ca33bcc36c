"""An exported gradient through a loop, beside CasADi's generated C that is built the same way."""

import ctypes
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import casadi
import numpy

from bench.builds import NATIVE_C, SHARED, compile_seconds, compiled, written
from bench.processes import Failure
from bench.tables import BUILT, Entries, duration
from bench.tools import PROGRAMS, Tools

STEPS = 1000
CALLS, TURNS_A_ROUND = 20, 40

# Both libraries sit behind one signature, and a C loop repeats the call, so that Python's cost is left out.
FABER_CALLER = """
#include "export_cartpole.h"
static double workspace[export_cartpole_gradient_WORKSPACE / sizeof(double) + 1];
int repeat(int calls, const double *start, const double *forces, double *value, double *gradient)
{
    int status = 0;
    while (calls--) status |= export_cartpole_gradient(workspace, start, forces, value, gradient);
    return status;
}
"""
CASADI_CALLER = """
#include "peer.h"
static casadi_int integers[peer_SZ_IW + 1];
static double reals[peer_SZ_W + 1];
int repeat(int calls, const double *start, const double *forces, double *value, double *gradient)
{
    static const double *inputs[peer_SZ_ARG];
    static double *outputs[peer_SZ_RES];
    int status = 0;
    inputs[0] = start, inputs[1] = forces, outputs[0] = value, outputs[1] = gradient;
    while (calls--) status |= peer(inputs, outputs, integers, reals, 0);
    return status;
}
"""


@dataclass
class Contender:
    name: str
    source_bytes: int
    compile_seconds: float
    repeat: Callable[..., int]
    seconds: float = float("inf")


def casadi_step() -> Any:
    x, force = casadi.SX.sym("x", 4), casadi.SX.sym("force")
    s, c = casadi.sin(x[1]), casadi.cos(x[1])
    push = (force + 0.1 * s * (0.5 * x[3] * x[3] + 9.81 * c)) / (1.0 + 0.1 * s * s)
    after = x + 0.002 * casadi.vertcat(x[2], x[3], push, -2.0 * (push * c + 9.81 * s))
    return casadi.Function("step", [x, force], [after, casadi.dot(after, after) + 0.01 * force * force])


def casadi_gradient(base: int) -> Any:
    """`mapaccum` nests functions that each make `base` calls; -1 makes one function of all the calls."""
    start, forces = casadi.MX.sym("start", 4), casadi.MX.sym("forces", STEPS)
    _, costs = casadi_step().mapaccum("simulate", STEPS, {"base": base})(start, forces.T)
    total = casadi.sum2(costs)
    return casadi.Function("peer", [start, forces], [total, casadi.gradient(total, forces)])


def build(name: str, source: Path, caller: str) -> Contender:
    code = compiled(*NATIVE_C, "-fPIC", "-c", source)
    library = compiled(*NATIVE_C, *SHARED, written(source.with_name("caller.c"), caller), code, "-lm")
    return Contender(name, source.stat().st_size, compile_seconds(code), ctypes.CDLL(str(library)).repeat)


def from_casadi(tools: Tools, name: str, function: Any) -> Contender:
    folder = tools.new_folder()
    generator = casadi.CodeGenerator("peer.c", {"with_header": True, "verbose": False})
    generator.add(function)
    generator.generate(f"{folder}/")
    return build(name, folder / "peer.c", CASADI_CALLER)


def race(contenders: list[Contender], rounds: int) -> None:
    start, forces = numpy.array([0.0, 2.5, 0.0, 0.0]), numpy.sin(numpy.arange(STEPS) * 0.01)
    results = numpy.zeros((len(contenders), 1 + STEPS))
    for _ in range(rounds * TURNS_A_ROUND):
        for contender, result in zip(contenders, results):
            pointers = [ctypes.c_void_p(array.ctypes.data) for array in (start, forces, result, result[1:])]
            began = time.perf_counter()
            status = contender.repeat(CALLS, *pointers)
            contender.seconds = min(contender.seconds, (time.perf_counter() - began) / CALLS)
            if status or not numpy.allclose(result, results[0], rtol=1e-9, atol=1e-9):
                raise Failure(f"{contender.name} failed, or disagrees with {contenders[0].name}")


def cartpole(tools: Tools) -> Entries:
    peers = {"nested": lambda: casadi_gradient(10), "flat": lambda: casadi_gradient(-1)}
    rare = {"unrolled": lambda: casadi_gradient(-1).expand()}  # it compiles for minutes
    contenders = [build("Faber", tools.export(tools.copy(PROGRAMS / "export_cartpole.fab")), FABER_CALLER)]
    contenders += [
        from_casadi(tools, f"CasADi, {name}", (peers | rare)[name]()) for name in tools.chosen(peers, rare)
    ]
    yield BUILT
    race(contenders, tools.rounds)
    for each in contenders:
        yield {
            "contender": each.name,
            "a call": duration(each.seconds),
            "source, bytes": f"{each.source_bytes:,}",
            "C compiler": duration(each.compile_seconds),
        }
