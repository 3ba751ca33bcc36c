"""Training steps, products and solves beside JAX, PyTorch, NumPy and Eigen, and what a second thread gains."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bench.algebra import chain, cholesky, product, simulation, solves
from bench.networks import cnn, mlp, residual_rows, rows, transformer
from bench.problem import Problem
from bench.race import BURSTS, build, faber_contender, race, steps_a_burst
from bench.tables import BUILT, Entries, Headline, Row, duration, last_row, mean_speed, ratio
from bench.tools import Tools, on_processors


@dataclass
class Workload:
    name: str  # GROUP/MEMBER for those whose target is on their geometric mean
    target: float  # the least speed, on one thread
    problem: Callable[[], Problem]
    headline: str = ""


WORKLOADS = [
    Workload("mlp", 1.15, partial(mlp, 100, 784, 128, 10), "training step of an MLP"),
    Workload("small-mlp/32x13-37-3", 1.6, partial(mlp, 32, 13, 37, 3)),
    Workload("small-mlp/50x100-67-7", 1.6, partial(mlp, 50, 100, 67, 7)),
    Workload("small-mlp/127x301-93-11", 1.6, partial(mlp, 127, 301, 93, 11)),
    Workload("product-f32", 0.97, partial(product, 1024, 1024, 1024), "matrix product of order 1024"),
    Workload("product-f64", 0.97, partial(product, 1024, 1024, 1024, dtype="float64")),
    Workload("odd-product/127x131x129", 1.1, partial(product, 127, 131, 129)),
    Workload("odd-product/513x257x383", 1.1, partial(product, 513, 257, 383)),
    Workload("odd-product/4096x256x10", 1.1, partial(product, 4096, 256, 10)),
    Workload("odd-product/8x1024x1024", 1.1, partial(product, 8, 1024, 1024)),
    Workload("odd-product/1000x12x1000", 1.1, partial(product, 1000, 12, 1000)),
    Workload("odd-product/784x100x128-at", 1.1, partial(product, 784, 100, 128, "a")),
    Workload("odd-product/24x8192x40-at", 1.1, partial(product, 24, 8192, 40, "a")),
    Workload("odd-product/33x784x250-bt", 1.1, partial(product, 33, 784, 250, "b")),
    Workload("odd-product/500x500x500-at-bt", 1.1, partial(product, 500, 500, 500, "ab")),
    Workload("odd-product/64x48x32x48-bt", 1.1, partial(product, 48, 32, 48, "b", (64,))),
    Workload("layer-norm", 1.3, partial(rows, "norm.apply(x)")),
    Workload("gelu", 1.3, partial(rows, "x.gelu()")),
    Workload("softmax", 1.3, partial(rows, "x.softmax()")),
    Workload("rows", 1.9, residual_rows),
    Workload("transformer", 1.2, transformer, "training step of a transformer block"),
    Workload("cnn", 2.5, cnn, "training step of a CNN"),
    Workload("solves", 1, solves, "gradient through 4096 solves of order 6"),
    Workload("simulation", 1, simulation, "gradient through a simulation of 1000 steps"),
    Workload("chain", 1.0, chain),
    Workload("cholesky", 1 / 1.5, cholesky),
]
BY_NAME = {workload.name: workload for workload in WORKLOADS}
CONTENDERS = ("Faber", "JAX", "PyTorch", "NumPy", "Eigen")
THREADED = ["mlp", "product-f32", "layer-norm", "transformer", "cnn", "solves"]


def share_of_peak(tools: Tools, problem: Problem, seconds: float) -> str:
    flops, bandwidth = tools.peaks
    element_size = next(iter(problem.state.values())).itemsize
    least = max(problem.flops * element_size / 4 / flops, problem.bytes_read / bandwidth)
    return f"{least / seconds:.0%}" if least else ""


def steps(tools: Tools) -> Entries:
    problems = {name: BY_NAME[name].problem() for name in tools.chosen(BY_NAME)}
    programs = {name: build(tools, name, problem) for name, problem in problems.items()}
    yield BUILT
    tools.configure_jax()
    flops, bandwidth = tools.peaks
    yield f"The peaks are {flops / 1e9:.0f} GFLOP/s in `f32`, and {bandwidth / 1e9:.1f} GB/s."
    for group, names in itertools.groupby(problems, lambda name: name.split("/")[0]):
        speeds = []
        for name in names:
            workload, seconds = BY_NAME[name], race(tools, problems[name], programs[name])
            fastest = min(seconds.keys() - {"Faber"}, key=seconds.__getitem__)
            speeds.append(seconds[fastest] / seconds["Faber"])
            target = workload.target if tools.threads == 1 else 0
            row: Row = {
                "workload": name,
                **{each: duration(seconds[each]) if each in seconds else "" for each in CONTENDERS},
                "speed": ratio(speeds[-1], target if name == group else 0),
                "of peak": share_of_peak(tools, problems[name], seconds["Faber"]),
            }
            yield row
            if workload.headline:
                yield Headline(workload.headline, fastest, speeds[-1:])
        if len(speeds) > 1:
            yield last_row(row, f"{group}, geometric mean", {"speed": mean_speed(speeds, target)})


def two_threads(tools: Tools) -> Entries:
    programs = {name: build(tools, name, BY_NAME[name].problem()) for name in tools.chosen(THREADED, BY_NAME)}
    yield BUILT
    for name, program in programs.items():
        contender, best = faber_contender(program), {1: math.inf, 2: math.inf}
        count = 2 * steps_a_burst(contender)
        for threads in [*best] * tools.rounds:
            with on_processors(threads):
                best[threads] = min(best[threads], contender.run(BURSTS, count)[0])
        yield {"workload": name, "gain from a second thread": ratio(best[1] / best[2], 1.7)}
