"""Products, factorisations and solves."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
import torch

from bench.problem import Arrays, Problem, Step, jax_descent, normal, torch_descent


def product(
    m: int, k: int, n: int, transposed: str = "", batch: tuple[int, ...] = (), dtype: str = "float32"
) -> Problem:
    """[m, k] · [k, n]. The operands that `transposed` names, of a and b, are stored the other way round."""
    a = normal(1, *batch, *((k, m) if "a" in transposed else (m, k)), dtype=dtype)
    b = normal(2, *batch, *((n, k) if "b" in transposed else (k, n)), dtype=dtype)
    c: Any = np.zeros((*batch, m, n), dtype)

    def operands(state: Arrays, data: Arrays) -> list[Any]:
        return [x.mT if name in transposed else x for name, x in (("a", state["a"]), ("b", data["b"]))]

    def in_place(library: Any) -> Step:
        return lambda state, data: {
            "a": state["a"],
            "c": library.matmul(*operands(state, data), out=state["c"]),
        }

    edits = {
        f"{name} = tf32[1024, 1024]": f"{name} = tf{8 * x.itemsize}{list(x.shape)}"
        for name, x in (("Left", a), ("Right", b), ("Result", c))
    }
    edits["a · b"] = " · ".join(f"{name}.transpose()" if name in transposed else name for name in "ab")
    edits["[0, 0]"] = str([0] * c.ndim)
    return Problem(
        "product.fab",
        state={"a": a, "c": c},
        data={"b": b},
        jax=[lambda state, data: {"a": state["a"], "c": jnp.matmul(*operands(state, data))}],
        torch=[in_place(torch)],
        numpy=[in_place(np)],
        edits=edits,
        feedback=("a", "c"),
        flops=2 * math.prod(batch) * m * k * n,
    )


def chain() -> Problem:
    def step_with(library: Any) -> Step:
        def step(state: Arrays, data: Arrays) -> Arrays:
            x = state["x"]
            for i in range(len(data)):
                x = library.tanh(data[f"layers.{i}"] @ x + 0.5)
            return {"x": x}

        return step

    layers = {f"layers.{i}": normal(i, 2048, 2048, scale=2048**-0.5) for i in range(18)}
    return Problem(
        "chain.fab",
        state={"x": normal(0, 2048)},
        data=layers,
        jax=[step_with(jnp)],
        torch=[step_with(torch)],
        numpy=[step_with(np)],
        bytes_read=sum(weight.nbytes for weight in layers.values()),
    )


def positive_definite(seed: int, *shape: int) -> Any:
    root = normal(seed, *shape, scale=shape[-1] ** -0.5, dtype="float64")
    return root @ root.mT + np.eye(shape[-1])


def cholesky() -> Problem:
    def step_with(factor: Any) -> Step:
        return lambda state, _: {"a": state["a"], "l": factor(state["a"])}

    def lapack(a: Any) -> Any:
        """The transpose is in Fortran's order already, so nothing but one copy is added to potrf."""
        return scipy.linalg.lapack.dpotrf(a.T, lower=False)[0].T

    return Problem(
        "cholesky.fab",
        state={"a": positive_definite(1, 1024, 1024), "l": np.zeros((1024, 1024))},
        data={},
        jax=[step_with(lambda a: jax.lax.linalg.cholesky(a, symmetrize_input=False))],
        torch=[step_with(torch.linalg.cholesky)],
        numpy=[step_with(lapack)],
        feedback=("a", "l"),
        flops=1024**3 / 3,
    )


def unrolled_solve(a: Any, b: Any) -> Any:
    """In JAX, by a Cholesky factorisation that is written out element by element, for XLA to fuse. Its gradient is
    one more solve, which is many times quicker than each operation reversed."""
    n = a.shape[-1]
    lower: dict[tuple[int, int], Any] = {}
    for i in range(n):
        for j in range(i + 1):
            rest = a[..., i, j] - sum(lower[i, k] * lower[j, k] for k in range(j))
            lower[i, j] = jnp.sqrt(rest) if i == j else rest / lower[j, j]

    def substitute(_: Any, right: Any) -> Any:
        x = [right[..., i] for i in range(n)]
        for i in range(n):
            x[i] = (x[i] - sum(lower[i, k] * x[k] for k in range(i))) / lower[i, i]
        for i in reversed(range(n)):
            x[i] = (x[i] - sum(lower[k, i] * x[k] for k in range(i + 1, n))) / lower[i, i]
        return jnp.stack(x, -1)

    def multiply(x: Any) -> Any:
        return ((a + a.mT) / 2 * x[..., None, :]).sum(-1)

    return jax.lax.custom_linear_solve(multiply, b, substitute, symmetric=True)


def solves() -> Problem:
    def loss_with(solve: Any, identity: Any) -> Any:
        def loss(systems: Arrays, data: Arrays) -> Any:
            x = solve(systems["a"] + 0.5 * identity, systems["b"][..., None])[..., 0]
            return ((x - data["goal"]) ** 2).sum()

        return loss

    # Symmetrising gives the general solver the gradient that a Cholesky factorisation has.
    in_jax = [
        lambda a, b: jax.scipy.linalg.cho_solve((jnp.linalg.cholesky(a), True), b),
        lambda a, b: jnp.linalg.solve((a + a.mT) / 2, b),
        lambda a, b: unrolled_solve(a, b[..., 0])[..., None],
    ]
    in_torch = [
        lambda a, b: torch.cholesky_solve(b, torch.linalg.cholesky(a)),
        lambda a, b: torch.linalg.solve((a + a.mT) / 2, b),
    ]
    return Problem(
        "solves.fab",
        state={"a": positive_definite(1, 4096, 6, 6), "b": normal(2, 4096, 6, dtype="float64")},
        data={"goal": normal(3, 4096, 6, scale=0.1, dtype="float64")},
        jax=[jax_descent(loss_with(solve, np.eye(6)), 0.001) for solve in in_jax],
        torch=[torch_descent(loss_with(solve, torch.eye(6).double()), 0.001) for solve in in_torch],
        eigen="solves.cpp",
    )


def simulation() -> Problem:
    def advance(solve: Any, mechanism: Arrays, data: Arrays, q: Any, v: Any) -> tuple[Any, Any]:
        force = -(mechanism["stiffness"] @ q) - mechanism["damping"] * v
        v = v + 0.01 * solve(data["inertia"] + q[:, None] * q, force)
        return q + 0.01 * v, v

    def jax_loss(solve: Any, mechanism: Arrays, data: Arrays) -> Any:
        start = (data["position"], jnp.zeros(4))
        q, _ = jax.lax.fori_loop(0, 1000, lambda _, now: advance(solve, mechanism, data, *now), start)
        return q @ q

    def torch_loss(mechanism: Arrays, data: Arrays) -> Any:
        q, v = data["position"], torch.zeros(4).double()
        for _ in range(1000):
            q, v = advance(torch.linalg.solve, mechanism, data, q, v)
        return q @ q

    return Problem(
        "simulation.fab",
        state={"stiffness": positive_definite(1, 4, 4), "damping": np.full(4, 0.1)},
        data={"inertia": positive_definite(2, 4, 4), "position": normal(3, 4, dtype="float64")},
        jax=[jax_descent(partial(jax_loss, solve), 0.001) for solve in (jnp.linalg.solve, unrolled_solve)],
        torch=[torch_descent(torch_loss, 0.001)],
        eigen="simulation.cpp",
    )
