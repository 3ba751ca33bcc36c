"""Compiles each contender into a program with the command line of driver.cpp."""

import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bench.small.cases import PRODUCTS, STEPS, Size, operands
from bench.tools import PROGRAMS, output_of

HERE = Path(__file__).resolve().parent
# `faber build`, `faber build --lib` and `faber build --lib --cpu`.
FORMS = ("build", "export", "tuned")
LAYOUTS = {"columns": "ColMajor", "rows": "RowMajor"}


@dataclass(frozen=True)
class Contender:
    name: str  # one of FORMS, or a peer
    program: Path
    variant: str = ""
    steps: Sequence[str] = STEPS

    def __str__(self) -> str:
        return f"{self.name} {self.variant}".strip()


@dataclass
class Builder:
    faber: Path
    march: str
    steps: Sequence[str]
    folder: Path  # for Faber's programs and the operands
    peer_cache: Path

    @cached_property
    def cc(self) -> list[str]:
        return shlex.split(os.environ.get("CC", "gcc"))

    @cached_property
    def cxx(self) -> list[str]:
        return shlex.split(os.environ.get("CXX", "g++"))

    @cached_property
    def target_macros(self) -> list[str]:
        """They tell compilers apart, and what `native` means here."""
        listing = output_of(*self.cxx, f"-march={self.march}", "-dM", "-E", "-x", "c++", os.devnull)
        return sorted(listing.splitlines())

    def has(self, feature: str) -> bool:
        return f"#define __{feature}__ 1" in self.target_macros

    def folder_of(self, size: Size) -> Path:
        return self.folder / str(size)

    def size_flags(self, size: Size) -> list[str]:
        return [f"-DREAL={'float' if size.element == 'f32' else 'double'}", f"-DORDER={size.order}"]

    def cached(self, source: str, size: Size, *flags: str, link: Sequence[str | Path] = ()) -> Path:
        """An object file, or with `link` a program, kept under a digest of all that it is made from."""
        command = [*self.cxx, "-std=c++17", "-O3", f"-march={self.march}", "-DNDEBUG", *self.size_flags(size)]
        command += flags
        texts = [(HERE / name).read_text(encoding="utf-8") for name in (source, "driver.hpp")]
        key = [*command, *texts, *self.target_macros, *(Path(item).name for item in link)]
        digest = hashlib.sha256("\0".join(key).encode()).hexdigest()[:16]
        made = self.peer_cache / f"{Path(source).stem}-{size}-{digest}{'' if link else '.o'}"
        if not made.exists():
            self.peer_cache.mkdir(parents=True, exist_ok=True)
            partial = made.with_suffix(f".{os.getpid()}.partial")
            output_of(*command, HERE / source, *(link or ["-c"]), "-o", partial)
            partial.replace(made)
        return made

    def eigen(self, size: Size, layout: str) -> list[Contender]:
        include = os.environ.get("EIGEN3_INCLUDE_DIR", "/usr/include/eigen3")
        code = self.cached("eigen.cpp", size, "-isystem", include, f"-DLAYOUT={LAYOUTS[layout]}")
        program, name = self.cached("driver.cpp", size, link=[code]), f"Eigen {layout}"
        return [Contender(name, program), Contender(name, program, "lazy", (*PRODUCTS, "riccati", "kalman"))]

    def xsmm(self, size: Size) -> list[Contender]:
        """Narrower vectors can be quicker on small matrices, so it gets both."""
        sets = [name for name, feature in (("hsw", "AVX2"), ("skx", "AVX512VL")) if self.has(feature)]
        if not sets:
            return []
        libraries = ["-lxsmm", "-lxsmmnoblas", "-pthread", "-ldl"]
        program = self.cached("driver.cpp", size, link=[self.cached("xsmm.cpp", size), *libraries])
        return [Contender("LIBXSMM", program, name, PRODUCTS) for name in sets]

    def peers(self, size: Size) -> list[Contender]:
        return [each for layout in LAYOUTS for each in self.eigen(size, layout)] + self.xsmm(size)

    def write_inputs(self, size: Size) -> None:
        """The operands, and the two sources at this size. Steps that were not chosen are left unused."""
        folder = self.folder_of(size)
        folder.mkdir(parents=True, exist_ok=True)
        for name, array in operands(size).items():
            np.save(folder / f"{name}.npy", array)
        n, m = size.order, size.order // 2
        shapes = {"8, 8": [n, n], "8": [n], "8, 4": [n, m], "4, 8": [m, n], "4, 4": [m, m], "4": [m]}
        steps = (PROGRAMS / "small_steps.fab").read_text(encoding="utf-8")
        steps = re.sub(r"tf64\[(.*?)\]", lambda found: f"t{size.element}{shapes[found[1]]}", steps)
        main = (PROGRAMS / "small.fab").read_text(encoding="utf-8")
        (folder / "small_steps.fab").write_text(steps, encoding="utf-8")
        for step in set(STEPS) - set(self.steps):
            main = main.replace(f'step ≡ "{step}"', "false")
            steps = steps.replace(f"@ public\nfn {step}(", f"fn {step}(")
        (folder / "small.fab").write_text(main, encoding="utf-8")
        (folder / "chosen").mkdir(exist_ok=True)
        (folder / "chosen" / "small_steps.fab").write_text(steps, encoding="utf-8")

    def faber_build(self, *arguments: str | Path) -> None:
        output_of(self.faber, "build", *arguments, cache=self.folder / "cache")

    def library(self, source: Path, form: str, level: str, folder: Path) -> Path:
        """Exports a source into a folder, and gives its object file."""
        self.faber_build("--lib", *(["--cpu", self.march] if form == "tuned" else []), source, "-o", folder)
        code = folder / f"small_steps{level}.o"
        output_of(*self.cc, level, f"-march={self.march}", "-c", folder / "small_steps.c", "-o", code)
        return code

    def ours(self, size: Size, form: str) -> Contender:
        folder = self.folder_of(size)
        if form == "build":
            self.faber_build("--cpu", self.march, folder / "small.fab", "-o", folder / form)
        else:
            code = self.library(folder / "chosen" / "small_steps.fab", form, "-O2", folder / f"{form}-c")
            caller = [*self.size_flags(size), "-iquote", str(code.parent), str(HERE / "exported.cpp")]
            output_of(*self.cxx, "-O2", *caller, self.cached("driver.cpp", size), code, "-o", folder / form)
        return Contender(form, folder / form)

    def code_bytes(self, size: Size, form: str, level: str) -> int:
        """Of all six exported steps, with their constants."""
        folder = self.folder_of(size)
        code = self.library(folder / "small_steps.fab", form, level, folder / f"{form}-whole")
        return int(output_of("size", code).splitlines()[1].split()[0])
