"""Runs Faber expressions beside PyTorch's, and compares shapes, values and gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from harness import FABER, execute

MODULES = ("diff", "io", "linalg", "make", "math", "nn", "ode", "optim", "random")
IMPORTS = "".join(f'import from "std:{name}" {name}\n' for name in MODULES)
HELPERS = """
fn first<T>(T pair) → _ {
    const [one, _] ← pair
    return one
}
fn second<T>(T pair) → _ {
    const [_, other] ← pair
    return other
}
fn outputs<T>(T triple) → _ {
    return triple[0]
}
fn checked<T>(T a) → T {
    do {
        return linalg.checked_cholesky(a)
    } catch reason {
        panic reason
    }
}
"""
NAMES = "abcd"
DTYPES = {"f32": torch.float32, "f64": torch.float64}
ELEMENTS = {torch.float32: "f32", torch.float64: "f64", torch.int64: "i64", torch.bool: "bool"}
TOLERANCES = {"f32": 3e-4, "f64": 1e-10}


@dataclass
class Case:
    """`expression` names the inputs a, b, c, d, and their float type E. `order` counts the derivatives."""

    expression: str
    reference: Callable[..., torch.Tensor]
    inputs: Sequence[torch.Tensor]
    order: int = 1


def normal(*shape: int, seed: int = 0) -> torch.Tensor:
    generator = torch.Generator().manual_seed(seed + 7919 * sum(shape) + len(shape))
    return torch.randn(shape, dtype=torch.float64, generator=generator)


def integers(limit: int, *shape: int) -> torch.Tensor:
    return torch.randint(limit, shape, generator=torch.Generator().manual_seed(limit))


def type_of(value: torch.Tensor, is_fixed: bool = True) -> str:
    element = ELEMENTS[value.dtype]
    # Only a literal 1 broadcasts, so those stay.
    sizes = ", ".join(str(size) if is_fixed or size == 1 else "_" for size in value.shape)
    return f"tensor<{element}, [{sizes}]>" if value.dim() else element


def run(folder: Path, source: str) -> list[np.ndarray]:
    """The numbers on each line that the program prints."""
    (folder / "program.fab").write_text(IMPORTS + HELPERS + source, encoding="utf-8")
    result = execute([FABER, "run", "program.fab"], folder)
    assert result.returncode == 0, result.stderr
    table = str.maketrans("[],", "   ")
    text = result.stdout.replace("true", "1").replace("false", "0").translate(table)
    return [np.array(line.split(), dtype=np.float64) for line in text.splitlines()]


def agree(found: np.ndarray, expected: torch.Tensor, tolerance: float, what: str) -> None:
    goal = expected.detach().to(torch.float64).numpy().ravel()
    scale = max(1.0, np.abs(goal[np.isfinite(goal)]).max(initial=0.0))
    np.testing.assert_allclose(found, goal, rtol=0, atol=tolerance * scale, err_msg=what)


class Program:
    """Faber source that prints one line for each of `expected`."""

    def __init__(self, folder: Path, element: str, is_fixed: bool) -> None:
        self.folder, self.element, self.is_fixed = folder, element, is_fixed
        self.source = f"type E = {element}\n"
        self.calls = ""
        self.file_count = 0
        self.expected: list[tuple[str, torch.Tensor]] = []

    def load(self, value: torch.Tensor, is_fixed: bool) -> str:
        if value.is_floating_point():
            value = value.to(DTYPES[self.element])
        self.file_count += 1
        np.save(self.folder / f"{self.file_count}.npy", value.detach().numpy())
        return f'io.load<{type_of(value, is_fixed)}>("{self.file_count}.npy")'

    def add(self, case: Case) -> None:
        name = f"case{len(self.expected)}"
        # PyTorch computes in f64, from inputs that are rounded as ours are.
        inputs = [
            value.to(DTYPES[self.element]).double().requires_grad_() if value.is_floating_point() else value
            for value in case.inputs
        ]
        result = case.reference(*inputs)
        names = NAMES[: len(inputs)]
        kinds = ", ".join(letter.upper() for letter in names + "w")
        parameters = ", ".join(f"{letter.upper()} {letter}" for letter in names + "w")
        arguments = ", ".join(names + "w")
        body = "".join(f"const _ {n} ← {self.load(v, self.is_fixed)}\n" for n, v in zip(names, inputs))
        body += f"const _ result ← {case.expression}\n"
        body += "print result.shape()\n" if result.dim() else 'print ""\n'
        body += "print result\n"
        self.expected += [
            (f"shape of {case.expression}", torch.tensor(result.shape)),
            (case.expression, result),
        ]

        active = [(letter, value) for letter, value in zip(names, inputs) if value.requires_grad]
        selected = ", ".join(letter for letter, _ in active)
        pattern = ", ".join(f"by_{letter}" for letter, _ in active)
        weights = normal(*result.shape, seed=1).float().double()
        loss = (result * weights).sum()
        order = case.order if result.requires_grad else 0
        if order:
            body += f"const _ w ← {self.load(weights, self.is_fixed)}\n"
        formula = f"return (({case.expression}) * w).sum()"
        for level in range(1, order + 1):
            self.source += f"fn {name}_{level}<{kinds}>({parameters}) → E {{\n{formula}\n}}\n"
            derivative = f"const [_, {pattern}] ← {name}_{level}({arguments})∇[{selected}]\n"
            body += "do {\n" + derivative + "".join(f"print by_{n}\n" for n, _ in active) + "}\n"
            leaves = [value for _, value in active]
            gradients = torch.autograd.grad(loss, leaves, create_graph=True, materialize_grads=True)
            for (letter, _), gradient in zip(active, gradients):
                self.expected.append((f"derivative {level} of {case.expression} by {letter}", gradient))
            formula = derivative + "return " + " + ".join(f"(by_{n} * by_{n}).sum()" for n, _ in active)
            loss = sum((gradient * gradient).sum() for gradient in gradients)
        self.source += f"fn {name}() {{\n{body}}}\n"
        self.calls += f"{name}()\n"


def compare(folder: Path, cases: Sequence[Case], element: str, is_fixed: bool) -> None:
    program = Program(folder, element, is_fixed)
    for case in cases:
        program.add(case)
    lines = run(folder, f"{program.source}main {{\n{program.calls}}}\n")
    assert len(lines) == len(program.expected)
    for found, (what, expected) in zip(lines, program.expected):
        agree(found, expected, TOLERANCES[element], what)
