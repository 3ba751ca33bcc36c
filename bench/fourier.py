"""`std:fft` beside `scipy.fft`, in f64 on one thread."""

import math
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import scipy.fft

from bench.processes import Failure, output_of
from bench.tables import BUILT, Entries, Row, duration, last_row, mean_speed, ratio
from bench.tools import PROGRAMS, Tools

LENGTHS = [256, 1000, 1024, 4099, 65536]
KINDS = {"complex": scipy.fft.fft, "real": scipy.fft.rfft}
TARGET = 1.0


def race(program: Path, lengths: list[int], rounds: int) -> dict[tuple[int, str], tuple[float, float]]:
    """The least seconds of ours and of SciPy's, by length and kind."""
    folder = program.parent
    signals = {}
    for n in lengths:
        z = np.random.default_rng(n).standard_normal(2 * n).view(np.complex128)
        np.save(folder / f"{n}.npy", z)
        signals[n, "complex"], signals[n, "real"] = z, z.real.copy()
    best = dict.fromkeys(signals, (math.inf, math.inf))
    for _ in range(rounds):
        printed = output_of(program, folder, *map(str, lengths)).split()
        for ((n, kind), signal), ours in zip(signals.items(), printed, strict=True):
            steps = 1 + 200_000 // n
            theirs = min(timeit.repeat(partial(KINDS[kind], signal), number=steps, repeat=8)) / steps
            best[n, kind] = min(best[n, kind][0], float(ours)), min(best[n, kind][1], theirs)
    for (n, kind), signal in signals.items():
        expected = KINDS[kind](signal)
        if not np.linalg.norm(np.load(folder / f"{n}-{kind}.npy") - expected) < 1e-14 * np.linalg.norm(
            expected
        ):
            raise Failure(f"the {kind} transform of {n} points differs from SciPy's")
    return best


def transforms(tools: Tools) -> Entries:
    program = tools.build(PROGRAMS / "fourier.fab")
    yield BUILT
    best = race(program, list(map(int, tools.chosen(map(str, LENGTHS)))), tools.rounds)
    for (n, kind), (ours, theirs) in best.items():
        row: Row = {
            "points": f"{n:,}",
            "signal": kind,
            "Faber": duration(ours),
            "SciPy": duration(theirs),
            "speed": ratio(theirs / ours),
        }
        yield row
    yield last_row(row, "geometric mean", {"speed": mean_speed((b / a for a, b in best.values()), TARGET)})
