"""Compiles each contender into a program with the command line of driver.cpp."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.builds import CXX, NATIVE_C, NATIVE_CXX, compiled, target_macros, written
from bench.machine import require
from bench.small.cases import PRODUCTS, STEPS, Size, operands
from bench.tools import PROGRAMS, Tools

HERE = Path(__file__).resolve().parent
# `faber build` and `faber build --lib`.
FORMS = ("built", "exported")
LAYOUTS = {"columns": "ColMajor", "rows": "RowMajor"}


@dataclass(frozen=True)
class Contender:
    name: str  # one of FORMS, or a peer
    program: Path
    variant: str = ""
    steps: Sequence[str] = STEPS

    def __str__(self) -> str:
        return f"{self.name} {self.variant}".strip()


def size_flags(size: Size) -> list[str]:
    return [f"-DREAL={'float' if size.element == 'f32' else 'double'}", f"-DORDER={size.order}"]


def part(source: str, size: Size, *flags: str | Path) -> Path:
    return compiled(*NATIVE_CXX, *size_flags(size), *flags, "-c", HERE / source)


def driven(size: Size, *parts: str | Path) -> Path:
    return compiled(*CXX, part("driver.cpp", size), *parts)


def eigen(size: Size, layout: str) -> list[Contender]:
    require("Eigen")
    program, name = driven(size, part("eigen.cpp", size, f"-DLAYOUT={LAYOUTS[layout]}")), f"Eigen {layout}"
    return [Contender(name, program), Contender(name, program, "lazy", (*PRODUCTS, "riccati", "kalman"))]


def xsmm(size: Size) -> list[Contender]:
    """Narrower vectors can be quicker on small matrices, so it gets both."""
    sets = [
        name
        for name, feature in (("hsw", "AVX2"), ("skx", "AVX512VL"))
        if f"__{feature}__" in target_macros(CXX[0])
    ]
    if not sets:
        return []
    require("LIBXSMM")
    program = driven(size, part("xsmm.cpp", size), "-lxsmm", "-lxsmmnoblas", "-pthread", "-ldl")
    return [Contender("LIBXSMM", program, name, PRODUCTS) for name in sets]


def peers(size: Size) -> list[Contender]:
    return [each for layout in LAYOUTS for each in eigen(size, layout)] + xsmm(size)


def exported_steps(tools: Tools, size: Size) -> Path:
    """Writes the operands and the two sources at this size, and gives the C of the steps."""
    folder = tools.folder(str(size))
    for name, array in operands(size).items():
        np.save(folder / f"{name}.npy", array)
    n, m = size.order, size.order // 2
    shapes = {"8, 8": [n, n], "8": [n], "8, 4": [n, m], "4, 8": [m, n], "4, 4": [m, m], "4": [m]}
    steps = (PROGRAMS / "small_steps.fab").read_text(encoding="utf-8")
    steps = re.sub(r"tf64\[(.*?)\]", lambda found: f"t{size.element}{shapes[found[1]]}", steps)
    shutil.copy(PROGRAMS / "small.fab", folder)
    return tools.export(written(folder / "small_steps.fab", steps))


def ours(tools: Tools, size: Size) -> list[Contender]:
    source = exported_steps(tools, size)
    exported = driven(
        size, part("exported.cpp", size, "-iquote", source.parent), compiled(*NATIVE_C, "-c", source)
    )
    return [Contender("built", tools.build(source.with_name("small.fab"))), Contender("exported", exported)]
