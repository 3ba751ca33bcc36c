"""Figures that are held to a limit rather than raced: start-up, compile time, memory, scaling."""

import math
import os
import sys
import time
from pathlib import Path

from bench.processes import ROOT, Failure, Missing, output_of
from bench.tables import BUILT, Entries, Headline, figure
from bench.tools import FABER, PROGRAMS, Tools


def process_seconds(tools: Tools, *command: str | Path, cache: Path | None = None) -> float:
    """Seconds for a whole process. Without a cache, each round has an empty one."""
    best = math.inf
    for _ in range(tools.rounds):
        folder = cache or tools.new_folder()
        start = time.perf_counter()
        output_of(*command, cache=folder)
        best = min(best, time.perf_counter() - start)
    return best


def warm_milliseconds(tools: Tools, *command: str | Path) -> float:
    cache = tools.new_folder()
    output_of(*command, cache=cache)
    return 1e3 * process_seconds(tools, *command, cache=cache)


def hello(tools: Tools) -> Entries:
    yield BUILT
    command: list[str | Path] = [FABER, "run", PROGRAMS / "hello.fab"]
    yield figure("hello world, empty cache", process_seconds(tools, *command), "s", 0.3)
    yield figure("hello world, warm cache", warm_milliseconds(tools, *command), "ms", 20)


def first_step(tools: Tools) -> Entries:
    from bench.networks import mlp
    from bench.race import write_inputs

    yield BUILT
    folder = tools.new_folder()
    write_inputs(mlp(100, 784, 128, 10), folder)
    command: list[str | Path] = [FABER, "run", PROGRAMS / "mlp.fab", "--", folder, "1", "1"]
    cold = process_seconds(tools, *command)
    script = ROOT / "bench" / "first_step.py"
    rivals = {
        name: process_seconds(tools, sys.executable, script, name, folder) for name in ("JAX", "PyTorch")
    }
    fastest = min(rivals, key=rivals.__getitem__)
    yield Headline("a fresh process to its first training step", fastest, [rivals[fastest] / cold])
    yield figure("first MLP step, empty cache", cold, "s", 1)
    yield figure(
        "the same, over the time of the quicker of JAX and PyTorch", cold / rivals[fastest], "×", 1 / 1.3
    )
    yield figure("first MLP step, warm cache", warm_milliseconds(tools, *command), "ms", 20)


def demo_memory(tools: Tools) -> Entries:
    data = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    if not data.is_dir():
        raise Missing("it needs Fashion-MNIST, which `make demo` installs")
    demo = tools.build(ROOT / "examples" / "fashion_mnist.fab")
    yield BUILT
    peak = tools.peak_memory(demo, data, demo.parent / "net.safetensors")
    yield figure("peak memory of the demo", peak / 1e6, "MB", 400)


def pendulum(stiffness: float, steps: int) -> tuple[float, float]:
    """What long_loop.fab computes, with the derivative carried forward."""
    angle, speed, angle_slope, speed_slope = 1.0, 0.0, 0.0, 0.0
    for _ in range(steps):
        pull_slope = math.sin(angle) + stiffness * math.cos(angle) * angle_slope
        speed_slope -= 0.0001 * (pull_slope + 0.01 * speed_slope)
        speed -= 0.0001 * (stiffness * math.sin(angle) + 0.01 * speed)
        angle_slope += 0.0001 * speed_slope
        angle += 0.0001 * speed
    return angle, angle_slope


def long_loop(tools: Tools) -> Entries:
    program = tools.build(PROGRAMS / "long_loop.fab")
    yield BUILT

    def seconds(steps: int) -> tuple[float, float]:
        runs = [
            list(map(float, output_of(program, str(steps), "2", "2").split())) for _ in range(tools.rounds)
        ]
        wanted = pendulum(2, steps)
        if not all(math.isclose(a, b, rel_tol=1e-7) for a, b in zip(runs[0], wanted)):
            raise Failure(f"the pendulum's angle and slope are {runs[0][:2]}, not {wanted}")
        return min(run[2] for run in runs), min(run[3] for run in runs)

    alone, gradient = seconds(100_000)
    yield figure("gradient of a 100,000-step loop, over the loop alone", gradient / alone, "×", 5)
    yield figure("its time at ten times the steps", seconds(1_000_000)[1] / gradient, "×", 12)
    peaks = [tools.peak_memory(program, str(steps), "2", "2") for steps in (100_000, 1_000_000)]
    yield figure("its peak memory at ten times the steps", peaks[1] / peaks[0], "×", 12)


def jacobians(tools: Tools) -> Entries:
    program = tools.build(PROGRAMS / "jacobians.fab")
    yield BUILT
    runs = [list(map(float, output_of(program).split())) for _ in range(tools.rounds)]
    tall, curve, wide, moments = map(min, zip(*runs))
    yield figure("a Jacobian of 10,000 rows and 4 columns, over its function", tall / curve, "×", 8)
    yield figure("one of 3 rows and 10,000 columns", wide / moments, "×", 8)


def python_call(tools: Tools) -> Entries:
    yield BUILT
    package = f"PYTHONPATH={FABER.parent / 'python'}"
    script = ROOT / "bench" / "python_call.py"
    times = output_of("env", package, sys.executable, script, str(tools.rounds), cache=tools.new_folder())
    calls = ["two arrays to a number", "two arrays to an array", "a dict of two arrays to another"]
    for call, microseconds in zip(calls, times.split()):
        yield figure(f"a call from Python, {call}", float(microseconds), "µs", 5)
