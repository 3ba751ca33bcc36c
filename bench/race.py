"""Runs one problem in every contender: first to compare results, then in turns against the clock."""

import ctypes
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from bench.builds import NATIVE_CXX, SHARED, compiled
from bench.machine import require
from bench.problem import Arrays, Problem, Step
from bench.processes import Failure, output_of
from bench.tools import PROGRAMS, Tools

CHECKED_STEPS = 2
BURSTS = 3
BURST_SECONDS = 0.02
# On the change in the state. In f32, rounding can tip a ReLU or a pool, which moves a whole gradient term.
TOLERANCE = {"float32": 2e-3, "float64": 1e-8}


@dataclass
class Contender:
    name: str
    # Takes (bursts, steps) from the starting state. Gives the best seconds a step, and the last state.
    run: Callable[[int, int], tuple[float, Arrays]]


def write_inputs(problem: Problem, folder: Path) -> None:
    save_file(problem.state, folder / "start.safetensors")
    save_file(problem.data, folder / "data.safetensors")


def faber_contender(executable: Path) -> Contender:
    def run(bursts: int, steps: int) -> tuple[float, Arrays]:
        seconds = float(output_of(executable, executable.parent, str(bursts), str(steps)))
        return seconds, load_file(executable.parent / "end.safetensors")

    return Contender("Faber", run)


def peer(
    name: str, problem: Problem, convert: Callable[[Any], Any], advance: Callable[[Arrays, int], Arrays]
) -> Contender:
    def run(bursts: int, steps: int) -> tuple[float, Arrays]:
        state = {key: convert(value) for key, value in problem.state.items()}
        best = math.inf
        for _ in range(bursts):
            start = time.perf_counter()
            state = advance(state, steps)
            best = min(best, time.perf_counter() - start)
        ended = {key: value.detach() if torch.is_tensor(value) else value for key, value in state.items()}
        return best / steps, {key: np.asarray(value) for key, value in ended.items()}

    return Contender(name, run)


def repeated(step: Step, data: Arrays) -> Callable[[Arrays, int], Arrays]:
    def advance(state: Arrays, steps: int) -> Arrays:
        for _ in range(steps):
            state = step(state, data)
        return state

    return advance


def jax_contenders(problem: Problem, step: Step, data: Arrays) -> list[Contender]:
    def body(state: Arrays, data: Arrays) -> Arrays:
        state = step(state, data)
        if problem.feedback:
            read, written = (state[name] for name in problem.feedback)
            tie = read.at[(0,) * read.ndim].add(0.0 * written[(0,) * written.ndim])
            state[problem.feedback[0]] = tie
        return state

    def loop(state: Arrays, data: Arrays, steps: Any) -> Any:
        return jax.lax.fori_loop(0, steps, lambda _, state: body(state, data), state)

    by_steps = repeated(jax.jit(step, donate_argnums=0, keep_unused=True), data)
    by_loop = jax.jit(loop, donate_argnums=0)
    wait = jax.block_until_ready
    return [
        peer("JAX", problem, jax.numpy.array, lambda state, steps: wait(by_steps(state, steps))),
        peer("JAX", problem, jax.numpy.array, lambda state, steps: wait(by_loop(state, data, steps))),
    ]


def eigen_step(source: str) -> Step:
    require("Eigen")
    function = ctypes.CDLL(str(compiled(*NATIVE_CXX, *SHARED, PROGRAMS / source))).step

    def step(state: Arrays, data: Arrays) -> Arrays:
        function(*(array.ctypes for array in (*state.values(), *data.values())))
        return state

    return step


def peers(problem: Problem) -> list[Contender]:
    found = []
    if problem.eigen:
        found.append(peer("Eigen", problem, np.array, repeated(eigen_step(problem.eigen), problem.data)))
    data = {key: jax.numpy.array(value) for key, value in problem.data.items()}
    for step in problem.jax:
        found += jax_contenders(problem, step, data)
    data = {key: torch.tensor(value) for key, value in problem.data.items()}
    found += [peer("PyTorch", problem, torch.tensor, repeated(step, data)) for step in problem.torch]
    found += [peer("NumPy", problem, np.array, repeated(step, problem.data)) for step in problem.numpy]
    return found


def check_agreement(problem: Problem, contenders: list[Contender]) -> None:
    """Compares changes, since a small step leaves even a wrong state close to the right one."""

    def change(contender: Contender) -> Any:
        state = contender.run(1, CHECKED_STEPS)[1]
        return np.concatenate([(state[key] - start).ravel() for key, start in problem.state.items()])

    reference = contenders[-1]
    wanted = change(reference)
    for contender in contenders[:-1]:
        error = np.linalg.norm(change(contender) - wanted) / np.linalg.norm(wanted)
        if not error <= TOLERANCE[wanted.dtype.name]:
            raise Failure(f"{contender.name} differs from {reference.name} by {error:.2g} of the result")


def build(tools: Tools, name: str, problem: Problem) -> Path:
    """Faber's program, with its inputs beside it."""
    executable = tools.build(tools.copy(PROGRAMS / problem.program, problem.edits, name))
    write_inputs(problem, executable.parent)
    if problem.eigen:
        eigen_step(problem.eigen)
    return executable


def steps_a_burst(contender: Contender) -> int:
    return math.ceil(BURST_SECONDS / max(contender.run(2, 2)[0], 1e-7))


def race(tools: Tools, problem: Problem, executable: Path) -> dict[str, float]:
    """The best seconds a step, by contender."""
    contenders = [faber_contender(executable), *peers(problem)]
    check_agreement(problem, contenders)
    steps = list(map(steps_a_burst, contenders))
    best: dict[str, float] = {}
    for _ in range(tools.rounds):
        for contender, count in zip(contenders, steps):
            if tools.threads > 1:
                time.sleep(0.2)  # for the last contender's threads to stop spinning
            seconds = contender.run(BURSTS, count)[0]
            best[contender.name] = min(seconds, best.get(contender.name, math.inf))
    return best
