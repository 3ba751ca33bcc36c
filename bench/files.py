"""Loading files that the system has cached. Each load is the first of a new process, as a user's is."""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from bench.processes import Failure, output_of
from bench.tables import BUILT, Entries, figure
from bench.tools import PROGRAMS, Tools

NUMPY_LOAD = """
import sys, time, numpy
start = time.perf_counter()
x = numpy.load(sys.argv[1])
print(time.perf_counter() - start, x[-1].sum())
"""


def load_seconds(matrix: Any, *command: str | Path) -> float:
    seconds, total = map(float, output_of(*command).split())
    if not math.isclose(total, matrix[-1].sum(), abs_tol=1e-3):
        raise Failure(f"the last row of {command[-1]} adds up to {matrix[-1].sum()}, not {total}")
    return seconds


def tensor_loading(tools: Tools) -> Entries:
    program = tools.build(PROGRAMS / "load.fab")
    yield BUILT
    matrix = np.random.default_rng(0).standard_normal((65536, 1024), np.float32)
    npy, safetensors = tools.scratch / "x.npy", tools.scratch / "x.safetensors"
    np.save(npy, matrix)
    save_file({"x": matrix}, safetensors)
    commands: list[list[str | Path]] = [
        [sys.executable, "-c", NUMPY_LOAD, npy],
        [program, npy],
        [program, safetensors],
    ]
    rounds = [[load_seconds(matrix, *command) for command in commands] for _ in range(tools.rounds)]
    numpy, *ours = np.min(rounds, axis=0)
    for name, seconds in zip(("npy", "safetensors"), ours):
        yield figure(f"loading 256 MiB of {name}, over NumPy's time for npy", seconds / numpy, "×", 1)
    yield figure("its peak memory, over the data", tools.peak_memory(program, npy) / matrix.nbytes, "×", 1.1)


def csv_loading(tools: Tools) -> Entries:
    program = tools.build(PROGRAMS / "load.fab")
    yield BUILT
    matrix = np.random.default_rng(0).standard_normal((100_000, 10), np.float32)
    small, large = tools.scratch / "small.csv", tools.scratch / "large.csv"
    np.savetxt(small, matrix, fmt="%.7g", delimiter=",")
    large.write_bytes(small.read_bytes() * 10)
    paths = (small, large)
    seconds = [min(load_seconds(matrix, program, path) for _ in range(tools.rounds)) for path in paths]
    peaks = [tools.peak_memory(program, path) for path in paths]
    yield figure("100 MB of CSV", seconds[1] * 1e8 / large.stat().st_size, "s", 1)
    yield figure("its time, over that of a tenth of it", seconds[1] / seconds[0], "×", 12)
    yield figure("its peak memory, likewise", peaks[1] / peaks[0], "×", 12)
