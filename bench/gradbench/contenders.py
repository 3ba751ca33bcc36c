"""Builds each contender for a problem."""

import ctypes
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bench.builds import NATIVE_C, NATIVE_CXX, SHARED, compiled, written
from bench.gradbench.problems import FUNCTIONS, HERE, Array, Problem
from bench.machine import require
from bench.processes import Failure, output_of
from bench.tools import Tools, quickest

# Calls `objective` or `derivative` a number of times. Gives the seconds of the quickest call, and the results.
Contender = Callable[[str, int], tuple[float, list[Array]]]

MAIN = """
import from "std:io" io
import from "std:time" time

main args argv {{
{loads}
    var f64 quickest ← 1e9
    for range 0‥(argv[2] ↦ int) const call {{
        let started ← time.now()
{calls}
    }}
    print quickest
}}
"""
CALL = """        if argv[1] ≡ "{function}" {{
            const {results} ← {function}({arguments})
            quickest ← quickest.minimum(time.now() - started)
            if call ≡ 0 {{
{saves}
            }}
        }}"""


def aligned(shape: Sequence[int], dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, as a Faber program's tensors do."""
    size = int(np.prod(shape, dtype=np.int64)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, dtype=np.uint8)
    array: Array = memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
    return array


@dataclass
class Builder:
    problem: Problem
    tools: Tools

    @cached_property
    def folder(self) -> Path:
        return self.tools.folder(self.problem.name)

    @cached_property
    def inputs(self) -> list[Array]:
        arrays = self.problem.inputs()
        copies = [aligned(array.shape, array.dtype) for array in arrays]
        for copy, array in zip(copies, arrays):
            copy[...] = array
        return copies

    def main_text(self) -> str:
        parameters = re.findall(r"fn objective\((.*?)\) →", self.problem.source, re.DOTALL)[0]
        declared = re.findall(r"(\w+\[.*?\]) (\w+)", parameters)
        loads = [
            f'    let {name} ← io.load<{kind}>(argv[0] + "/{i}.npy")'
            for i, (kind, name) in enumerate(declared)
        ]
        calls = []
        for function in FUNCTIONS:
            names = [f"result{i}" for i in range(len(self.problem.result_shapes(function)))]
            calls.append(
                CALL.format(
                    function=function,
                    results=f"[{', '.join(names)}]" if len(names) > 1 else f"_ {names[0]}",
                    arguments=", ".join(name for _, name in declared),
                    saves="\n".join(f'{" " * 16}io.save(argv[0] + "/{name}.npy", {name})' for name in names),
                )
            )
        return self.problem.source + MAIN.format(loads="\n".join(loads), calls="\n".join(calls))

    def built(self) -> Contender:
        program = self.tools.build(written(self.folder / "main.fab", self.main_text()))
        for i, array in enumerate(self.inputs):
            np.save(self.folder / f"{i}.npy", array)

        def run(function: str, count: int) -> tuple[float, list[Array]]:
            seconds = float(output_of(program, self.folder, function, str(count)))
            results = range(len(self.problem.result_shapes(function)))
            return seconds, [np.load(self.folder / f"result{i}.npy") for i in results]

        return run

    def from_library(self, path: Path, is_exported: bool) -> Contender:
        library = ctypes.CDLL(str(path))

        def run(function: str, count: int) -> tuple[float, list[Array]]:
            results = [aligned(shape) for shape in self.problem.result_shapes(function)]
            arrays = [*self.inputs, *results]
            name = f"{self.problem.name}_{function}" if is_exported else function
            if is_exported:
                workspace_size = library[f"{name}_workspace"]
                workspace_size.restype = ctypes.c_size_t
                arrays.insert(0, aligned([workspace_size()], np.uint8))
            entry, pointers = library[name], [ctypes.c_void_p(array.ctypes.data) for array in arrays]
            if entry(*pointers) and is_exported:
                raise Failure(f"{name} gave an error")
            return quickest(lambda: entry(*pointers), count), results

        return run

    def exported(self) -> Contender:
        source = self.tools.export(written(self.folder / f"{self.problem.name}.fab", self.problem.source))
        return self.from_library(compiled(*NATIVE_C, *SHARED, source, "-lm"), True)

    def eigen(self) -> Contender:
        require("Eigen")
        flags = [
            "-DEIGEN_STACK_ALLOCATION_LIMIT=0",
            *(f"-DSIZE_{name}={size}" for name, size in self.problem.sizes.items()),
        ]
        return self.from_library(
            compiled(*NATIVE_CXX, *SHARED, *flags, HERE / "eigen" / f"{self.problem.peer}.cpp"), False
        )

    def jax(self) -> Contender:
        self.tools.configure_jax()
        import jax

        from bench.gradbench.with_jax import PROBLEMS

        arguments = [jax.numpy.asarray(array) for array in self.inputs]
        pair = PROBLEMS[self.problem.peer](self.problem.sizes)
        programs = {name: jax.jit(each).lower(*arguments).compile() for name, each in zip(FUNCTIONS, pair)}

        def run(function: str, count: int) -> tuple[float, list[Array]]:
            results = [np.asarray(leaf) for leaf in jax.tree.leaves(programs[function](*arguments))]
            return quickest(lambda: jax.block_until_ready(programs[function](*arguments)), count), results

        return run
