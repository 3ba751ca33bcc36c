"""Compiles each contender into a program that takes a number of bursts and the calls in each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import casadi

from bench.builds import NATIVE_C, code_bytes, compile_seconds, compiled, written
from bench.tools import PROGRAMS, Tools

# Both mains switch between two points and read one element of each result, so that no call can be left out.
FABER_MAIN = """
import from "./{name}" model
import from "std:make" make
import from "std:time" time

main args argv {{
    const [bursts, calls] ← [argv[0] ↦ int, argv[1] ↦ int]
    const tf64[2, {size}] points ← (make.iota<tf64[2, {size}]>().power(2) + 0.5).sin()
    var f64 least ← 1e9
    var f64 total ← 0.0
    for range 0‥bursts const burst {{
        const f64 start ← time.now()
        for range 0‥calls const call {{
            total ← total + model.derivative(points[call % 2]).reshape([{count}])[burst % {count}]
        }}
        least ← least.minimum(time.now() - start)
    }}
    print total.is_finite() ? least / (calls ↦ f64) : total
    for from model.derivative(points[0]).flatten() const element {{
        print element
    }}
}}
"""
C_MAIN = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
{call}
static double now(void)
{{
    struct timespec moment;
    clock_gettime(CLOCK_MONOTONIC, &moment);
    return moment.tv_sec + 1e-9 * moment.tv_nsec;
}}
int main(int argc, char **argv)
{{
    static _Alignas(64) double points[2][{size}], result[{count}];
    int bursts = atoi(argv[1]), calls = atoi(argv[2]), status = 0;
    double least = 1e9;
    for (int i = 0; i < 2 * {size}; i++) points[i / {size}][i % {size}] = sin(i * i + 0.5);
    for (int burst = 0; burst < bursts; burst++) {{
        double start = now();
        for (int i = 0; i < calls; i++) status |= call(points[i % 2], result);
        least = fmin(least, now() - start);
    }}
    status |= call(points[0], result);
    printf("%g\\n", least / calls);
    for (int i = 0; i < {count}; i++) printf("%.17g\\n", result[i]);
    return status;
}}
"""
FABER_CALL = """#include "{name}.h"
static _Alignas(64) char workspace[{name}_derivative_WORKSPACE + 1];
#define call(x, result) {name}_derivative(workspace, x, result)"""
CASADI_CALL = """#include "peer.h"
static casadi_real reals[peer_SZ_W + 1];
#define call(x, result) peer((const double *[]){x}, (double *[]){result}, NULL, reals, 0)"""


@dataclass
class Contender:
    program: Path
    code_bytes: int = 0
    compile_seconds: float = 0


@dataclass
class Case:
    model: Callable[[Any], Any]
    size: int
    tools: Tools

    @property
    def folder(self) -> Path:
        return self.tools.folder(self.name)

    @property
    def name(self) -> str:
        return self.model.__name__

    @cached_property
    def function(self) -> Any:
        """CasADi stores by columns, so it gives the transpose."""
        x = casadi.SX.sym("x", self.size)
        return casadi.Function("peer", [x], [self.model(x).T], {"cse": True})

    def filled(self, template: str, **more: str) -> str:
        return template.format(name=self.name, size=self.size, count=self.function.nnz_out(0), **more)

    def from_c(self, title: str, source: Path, call: str) -> Contender:
        code = compiled(*NATIVE_C, "-fno-math-errno", "-c", source)
        main = written(self.folder / f"{title}_main.c", self.filled(C_MAIN, call=call))
        return Contender(compiled(*NATIVE_C, main, code, "-lm"), code_bytes(code), compile_seconds(code))

    def casadi(self) -> Contender:
        generator = casadi.CodeGenerator("peer.c", {"with_header": True, "verbose": False})
        generator.add(self.function)
        generator.generate(f"{self.folder}/")
        return self.from_c("casadi", self.folder / "peer.c", CASADI_CALL)

    def ours(self) -> list[Contender]:
        """Built, and exported."""
        model = self.tools.copy(PROGRAMS / "casadi" / f"{self.name}.fab")
        built = self.tools.build(written(self.folder / "main.fab", self.filled(FABER_MAIN)))
        return [Contender(built), self.from_c("export", self.tools.export(model), self.filled(FABER_CALL))]
