"""python -m bench.export [--unrolled]: an exported gradient beside CasADi's generated C, built the same way."""

import argparse
import ctypes
import os
import resource
import shlex
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import casadi
import numpy

from bench.tools import PROGRAMS, Failure, Tools, output_of

STEPS = 1000
CALLS, ROUNDS = 20, 200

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
    compiler = [*shlex.split(os.environ.get("CC", "cc")), "-O2", "-fPIC"]
    code, library = source.with_suffix(".o"), source.with_suffix(".so")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of(*compiler, "-c", source, "-o", code)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    source.with_name("caller.c").write_text(caller)
    output_of(
        *compiler, "-shared", "-Wl,-Bsymbolic", source.with_name("caller.c"), code, "-lm", "-o", library
    )
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Contender(name, source.stat().st_size, seconds, ctypes.CDLL(str(library)).repeat)


def from_casadi(tools: Tools, name: str, function: Any) -> Contender:
    folder = tools.new_folder()
    generator = casadi.CodeGenerator("peer.c", {"with_header": True, "verbose": False})
    generator.add(function)
    generator.generate(f"{folder}/")
    return build(name, folder / "peer.c", CASADI_CALLER)


def race(contenders: list[Contender]) -> None:
    start, forces = numpy.array([0.0, 2.5, 0.0, 0.0]), numpy.sin(numpy.arange(STEPS) * 0.01)
    results = numpy.zeros((len(contenders), 1 + STEPS))
    for _ in range(ROUNDS):
        for contender, result in zip(contenders, results):
            pointers = [ctypes.c_void_p(array.ctypes.data) for array in (start, forces, result, result[1:])]
            began = time.perf_counter()
            status = contender.repeat(CALLS, *pointers)
            contender.seconds = min(contender.seconds, (time.perf_counter() - began) / CALLS)
            if status or not numpy.allclose(result, results[0], rtol=1e-9, atol=1e-9):
                raise Failure(f"{contender.name} failed, or disagrees with {contenders[0].name}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.export", description=__doc__)
    parser.add_argument(
        "--unrolled", action="store_true", help="add CasADi's SX form; it compiles for minutes"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="faber-bench-") as name:
        tools, folder = Tools(Path(name), threads=1, rounds=ROUNDS), Path(name)
        output_of(tools.faber, "build", "--lib", PROGRAMS / "export_cartpole.fab", "-o", folder)
        contenders = [
            build("Faber", folder / "export_cartpole.c", FABER_CALLER),
            from_casadi(tools, "CasADi, nested calls", casadi_gradient(10)),
            from_casadi(tools, "CasADi, 1000 calls", casadi_gradient(-1)),
        ]
        if options.unrolled:
            contenders.append(from_casadi(tools, "CasADi, unrolled", casadi_gradient(-1).expand()))
        race(contenders)
    print(f"{'':22}{'µs a call':>10}{'source bytes':>14}{'compile s':>11}")
    for each in contenders:
        print(f"{each.name:22}{each.seconds * 1e6:10.1f}{each.source_bytes:14,}{each.compile_seconds:11.2f}")


if __name__ == "__main__":
    main()
