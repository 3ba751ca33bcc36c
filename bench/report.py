"""Runs what was chosen and prints Markdown tables, a row at a time. Each function returns its failures."""

import itertools
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version

from bench.problem import Problem
from bench.race import race
from bench.tables import FIGURE_COLUMNS, duration, print_figure, print_head, print_row, processor
from bench.tools import Failure, Figure, Tools
from bench.workloads import WORKLOADS, Workload

CONTENDERS = ("Faber", "JAX", "PyTorch", "NumPy")
RACE_COLUMNS = {"workload": 30, **dict.fromkeys(CONTENDERS, 8), "speed": 6, "target": 24, "of peak": 7}


def share_of_peak(tools: Tools, problem: Problem, seconds: float) -> str:
    flops, bandwidth = tools.peaks
    element_size = next(iter(problem.state.values())).itemsize
    least = max(problem.flops * element_size / 4 / flops, problem.bytes_read / bandwidth)
    return f"{least / seconds:.0%}" if least else ""


def verdict(tools: Tools, speed: float, target: float) -> str:
    return "" if tools.threads > 1 else f"{target:.3g}×" + ("" if speed >= target else " missed")


def races(tools: Tools, workloads: Sequence[Workload]) -> list[str]:
    if not workloads:
        return []
    flops, bandwidth = tools.peaks
    print(
        f"{processor()}, {tools.threads} thread(s): {flops / 1e9:.0f} GFLOP/s in f32, {bandwidth / 1e9:.1f} GB/s."
    )
    print(", ".join(f"{name} {version(name)}" for name in ("jax", "torch", "numpy", "scipy")) + ".")
    print_head(RACE_COLUMNS)
    failures = []
    for group, members in itertools.groupby(workloads, lambda workload: workload.name.split("/")[0]):
        speeds = []
        for workload in members:
            problem = workload.problem()
            try:
                seconds = race(tools, problem)
            except Failure as failure:
                failures.append(f"{workload.name}: {failure}")
                print_row(RACE_COLUMNS, workload.name, "failed")
                continue
            speed = min(time for name, time in seconds.items() if name != "Faber") / seconds["Faber"]
            speeds.append(speed)
            times = [duration(seconds[name]) if name in seconds else "" for name in CONTENDERS]
            target = verdict(tools, speed, workload.target) if workload.name == group else ""
            if workload.against and target:
                over_peer = seconds[workload.against] / seconds["Faber"]
                target = f"{verdict(tools, over_peer, workload.target)} ({over_peer:.2f}× {workload.against})"
            share = share_of_peak(tools, problem, seconds["Faber"])
            print_row(RACE_COLUMNS, workload.name, *times, f"{speed:.2f}×", target, share)
        if len(speeds) > 1 and len(speeds) == sum(each.name.startswith(f"{group}/") for each in WORKLOADS):
            mean = statistics.geometric_mean(speeds)
            target = verdict(tools, mean, workload.target)
            print_row(
                RACE_COLUMNS, f"{group}, geometric mean", *[""] * len(CONTENDERS), f"{mean:.2f}×", target
            )
    return failures


def budgets(tools: Tools, chosen: Mapping[str, Callable[[Tools], Iterator[Figure]]]) -> list[str]:
    if chosen:
        print_head(FIGURE_COLUMNS)
    failures = []
    for name, measure in chosen.items():
        try:
            for figure in measure(tools):
                print_figure(figure)
        except Failure as failure:
            failures.append(f"{name}: {failure}")
            print_row(FIGURE_COLUMNS, name, "failed")
    return failures
