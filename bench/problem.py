"""What a workload is: a state, constant data, and one step from state to state in each contender."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
import torch

Arrays = dict[str, Any]
Step = Callable[[Arrays, Arrays], Arrays]
Loss = Callable[[Arrays, Arrays], Any]


@dataclass
class Problem:
    program: str  # in bench/programs; the names of the arrays are the paths of its records' fields
    state: Arrays
    data: Arrays
    # Each peer may have several ways to take the step. The quickest counts.
    jax: Sequence[Step]
    torch: Sequence[Step]
    numpy: Sequence[Step] = ()
    # In bench/programs, with a `step` that takes each array of the state, in place, and then of the data.
    eigen: str | None = None
    edits: Mapping[str, str] = field(default_factory=dict)
    # (input, output), for a step that does not read what it writes: a compiled loop has to tie them.
    feedback: tuple[str, str] | None = None
    flops: float = 0
    bytes_read: float = 0


def normal(seed: int, *shape: int, scale: float = 1.0, dtype: str = "float32") -> Any:
    return (np.random.default_rng(seed).standard_normal(shape) * scale).astype(dtype)


def labels(count: int, classes: int) -> Any:
    return np.random.default_rng(0).integers(classes, size=count, dtype=np.int64)


def jax_descent(loss: Loss, rate: float) -> Step:
    def step(state: Arrays, data: Arrays) -> Arrays:
        gradient = jax.grad(loss)(state, data)
        return {name: value - rate * gradient[name] for name, value in state.items()}

    return step


def torch_descent(loss: Loss, rate: float) -> Step:
    def step(state: Arrays, data: Arrays) -> Arrays:
        parameters = [value.requires_grad_() for value in state.values()]
        gradients = torch.autograd.grad(loss(state, data), parameters)
        with torch.no_grad():
            torch._foreach_add_(parameters, gradients, alpha=-rate)
        return state

    return step
