"""Builds Faber's solvers and the compiled peers, and times one of them on one task."""

import ctypes
import importlib.util
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import casadi
import numpy

from bench.builds import NATIVE_C, SHARED, compiled, written
from bench.machine import require
from bench.ode.problems import PROBLEMS, Problem
from bench.processes import ROOT, Missing
from bench.tools import PROGRAMS, Tools

COMPILE = [*NATIVE_C, *SHARED, "-fno-math-errno"]
STIFF_PEERS = {"LSODA": "lsoda", "CVODE, BDF": "cvode_bdf"}
OTHER_PEERS = {"LSODA": "lsoda", "DOP853": "dop853", "CVODE, Adams": "cvode_adams", "ERKStep": "erkstep"}

FABER_HEAD = """
#include <stdlib.h>
#include "ode_problems.h"
typedef struct Task { int count; const double *start, *times; double relative, absolute; double *path; } Task;
/* So that Python's cost is left out. */
int repeat(int (*solve)(const Task *), const Task *task, int calls)
{
    int status = 0;
    while (calls--) status |= solve(task);
    return status;
}
"""
FABER_CALLER = """
int NAME(const Task *task)
{
    static void *workspace;
    static int count;
    if (count != task->count)
        workspace = realloc(workspace, ode_problems_NAME_workspace(count = task->count) + 1);
    return ode_problems_NAME(workspace, count, task->start, task->times, task->relative, task->absolute, task->path);
}
"""


class Task(ctypes.Structure):
    _fields_ = (
        ("count", ctypes.c_int),
        ("start", ctypes.c_void_p),
        ("times", ctypes.c_void_p),
        ("relative", ctypes.c_double),
        ("absolute", ctypes.c_double),
        ("path", ctypes.c_void_p),
    )


@dataclass
class Solver:
    function: Any
    repeat: Any

    def run(self, start: list[float], times: Any, relative: float, bursts: int = 0) -> tuple[Any, float]:
        """The path, or NaN for a failure, and the seconds a call of the quickest burst of about a millisecond."""
        first, path = numpy.array(start, dtype=float), numpy.zeros((len(times), len(start)))
        task = Task(
            len(times), first.ctypes.data, times.ctypes.data, relative, relative * 1e-3, path.ctypes.data
        )
        calls, least = 1, float("inf")
        for _ in range(1 + bursts):
            began = time.perf_counter()
            if self.repeat(self.function, ctypes.byref(task), calls):
                return path * numpy.nan, float("inf")
            least = min(least, (time.perf_counter() - began) / calls)
            calls = 1 + int(1e-3 / least)
        return path, least


def faber_solver(tools: Tools, name: str) -> Solver:
    source = tools.export(tools.copy(PROGRAMS / "ode_problems.fab"), "--cpu", "native")
    callers = (
        FABER_CALLER.replace("NAME", each) for each in [*(problem.name for problem in PROBLEMS), "gradient"]
    )
    caller = written(source.with_name("caller.c"), FABER_HEAD + "".join(callers))
    library = ctypes.CDLL(str(compiled(*COMPILE, source, caller, "-lm")))
    return Solver(library[name], library.repeat)


def peer_functions(tools: Tools, problem: Problem) -> dict[str, Any]:
    """Their functions."""
    require("SUNDIALS")
    package = importlib.util.find_spec("numbalsoda")
    if not package or not package.origin:
        raise Missing("it needs the Python package numbalsoda")
    folder = tools.folder(problem.name)
    y = casadi.SX.sym("y", len(problem.start))
    rate = casadi.vertcat(*problem.rate(y))
    jacobian = casadi.jacobian(rate, y) if problem.is_stiff else casadi.SX(1, 1)
    generator = casadi.CodeGenerator("problem.c")
    generator.add(casadi.Function("rate", [y], [rate], {"cse": True}))
    generator.add(casadi.Function("jacobian", [y], [casadi.densify(jacobian)], {"cse": True}))
    generator.generate(f"{folder}/")
    wrappers = Path(package.origin).parent
    path = compiled(
        *COMPILE,
        "-fno-semantic-interposition",
        f"-DSTATES={len(problem.start)}",
        "-I",
        folder,
        ROOT / "bench" / "ode" / "peers.c",
        wrappers / "liblsoda.so",
        wrappers / "libdop853.so",
        f"-Wl,-rpath,{wrappers}",
        "-lsundials_cvode",
        "-lsundials_arkode",
        "-lm",
    )
    library = ctypes.CDLL(str(path))
    peers = STIFF_PEERS if problem.is_stiff else OTHER_PEERS
    return {title: library[name] for title, name in peers.items()}


def contenders(tools: Tools, problem: Problem) -> dict[str, Solver]:
    peers, ours = peer_functions(tools, problem), faber_solver(tools, problem.name)
    return {**{title: Solver(function, ours.repeat) for title, function in peers.items()}, "Faber": ours}
