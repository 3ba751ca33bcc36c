"""What a training step costs besides time: its peak memory, and compiling many layers of it."""

import itertools
import re
import subprocess

import torch
from torch.profiler import ProfilerActivity, profile

from bench.budgets import process_seconds
from bench.networks import cnn, transformer
from bench.problem import Problem
from bench.race import build
from bench.tables import BUILT, Entries, figure
from bench.tools import FABER, PROGRAMS, Tools

# transformer.fab, with its one block in a list of any length.
IN_A_LIST = {
    "fn loss(Block block, Batch data) → f32 {": "fn layer(Block block, tf32[8, 128, 128] input) → tf32[8, 128, 128] {",
    "apply(data.x)": "apply(input)",
    "data.x + ": "input + ",
    "return nn.mse(x + ": "return (x + ",
    ", data.y)\n}": """)
}
fn loss(list<Block> block, Batch data) → f32 {
    var _ x ← data.x
    for from block const each {
        x ← layer(each, x)
    }
    return nn.mse(x, data.y)
}""",
    "fn train(Block block, Batch data) → Block": "fn train(list<Block> block, Batch data) → list<Block>",
    "<Block>(argv, (Block block) → Block": "<list<Block>>(argv, (list<Block> block) → list<Block>",
}


def torch_peak(problem: Problem) -> float:
    """The most bytes that PyTorch's tensors hold at once, inputs included."""
    state, data = (
        {key: torch.tensor(value) for key, value in part.items()} for part in (problem.state, problem.data)
    )
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as recording:
        problem.torch[0](state, data)
    events = [event for event in recording.profiler.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    inputs = sum(value.nbytes for value in (*problem.state.values(), *problem.data.values()))
    return float(inputs + max(itertools.accumulate(event.nbytes() for event in events)))


def step_memory(tools: Tools) -> Entries:
    problems = {"transformer": transformer(), "CNN": cnn()}
    programs = [build(tools, name, problem) for name, problem in problems.items()]
    yield BUILT
    for (name, problem), program in zip(problems.items(), programs):
        command = ["env", "FABER_STATS=1", str(program), str(program.parent), "1", "3"]
        statistics = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        peak = int(re.findall(r"peak_bytes=(\d+)", statistics)[0])
        yield figure(f"peak memory of the {name} step, over PyTorch's", peak / torch_peak(problem), "×", 1)


def transformer_build(tools: Tools) -> Entries:
    yield BUILT
    for title, edits in (
        ("the transformer step", {}),
        ("it for a list of blocks, such as twelve", IN_A_LIST),
    ):
        source = tools.copy(PROGRAMS / "transformer.fab", edits)
        seconds = process_seconds(tools, FABER, "build", source, "-o", source.with_suffix(""))
        yield figure(f"building {title}, empty cache", seconds, "s", 4)
