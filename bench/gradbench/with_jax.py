"""The problems in JAX. Each gives its `objective` and `derivative`, with the results of the Faber program."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.gradbench.problems import Sizes

Function = Callable[..., Any]
Pair = tuple[Function, Function]


def with_gradient(objective: Function, *selected: int) -> Pair:
    return objective, jax.value_and_grad(objective, selected)


def gmm(sizes: Sizes) -> Pair:
    d = sizes["D"]
    columns, rows = np.triu_indices(d, 1)

    def objective(alpha: Any, mu: Any, q: Any, lower: Any, x: Any) -> Any:
        factor = (jnp.exp(q)[:, None] * jnp.eye(d)).at[:, rows, columns].set(lower)
        scaled = factor @ (x.T - mu[:, :, None])
        beta = (alpha + q.sum(1))[:, None] - 0.5 * (scaled**2).sum(1)
        return jax.nn.logsumexp(beta, 0).sum() - len(x) * jax.nn.logsumexp(alpha) - 0.5 * (factor**2).sum()

    return with_gradient(objective, 0, 1, 2, 3)


def ba(_: Sizes) -> Pair:
    def error(at: Any, feature: Any) -> Any:
        rotation, point = at[:3], at[11:14] - at[3:6]
        square = rotation @ rotation
        angle = jnp.sqrt(jnp.where(square == 0, 1, square))
        axis, cosine = rotation / angle, jnp.cos(angle)
        turned = (
            point * cosine + jnp.cross(axis, point) * jnp.sin(angle) + axis * (axis @ point) * (1 - cosine)
        )
        seen = jnp.where(square == 0, point + jnp.cross(rotation, point), turned)
        flat = seen[:2] / seen[2]
        radius = flat @ flat
        return at[14] * (flat * (1 + at[9] * radius + at[10] * radius**2) * at[6] + at[7:9] - feature)

    def over_observations(each: Function, of_weights: Function) -> Function:
        def run(cameras: Any, points: Any, weights: Any, pairs: Any, features: Any) -> Any:
            at = jnp.concatenate([cameras[pairs[:, 0]], points[pairs[:, 1]], weights[:, None]], axis=1)
            return jax.vmap(each)(at, features), jax.vmap(of_weights)(weights)

        return run

    def weight_error(weight: Any) -> Any:
        return 1 - weight * weight

    return over_observations(error, weight_error), over_observations(
        jax.jacrev(error), jax.grad(weight_error)
    )


def lstm(_: Sizes) -> Pair:
    def objective(layers: Any, extra: Any, start: Any, sequence: Any) -> Any:
        def step(state: Any, rows: Any) -> Any:
            x, after = rows[0] * extra[0], []
            for p, (hidden, cell) in zip(layers, state):
                forget, outgate = jax.nn.sigmoid(x * p[0] + p[4]), jax.nn.sigmoid(x * p[2] + p[6])
                cell = cell * forget + jax.nn.sigmoid(hidden * p[1] + p[5]) * jnp.tanh(hidden * p[3] + p[7])
                x = outgate * jnp.tanh(cell)
                after.append((x, cell))
            y = x * extra[1] + extra[2]
            return after, rows[1] @ (y - jnp.log(jnp.exp(y).sum() + 2))

        terms = jax.lax.scan(step, [tuple(layer) for layer in start], (sequence[:-1], sequence[1:]))[1]
        return -terms.sum() / sequence[1:].size

    return with_gradient(objective, 0, 1)


def ode(sizes: Sizes) -> Pair:
    h = 2 / sizes["S"]

    def objective(x: Any) -> Any:
        def slope(y: Any) -> Any:
            return x * jnp.concatenate([jnp.ones(1), y[:-1]])

        def step(_: int, y: Any) -> Any:
            k1 = slope(y)
            k2 = slope(y + h / 2 * k1)
            k3 = slope(y + h / 2 * k2)
            return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(y + h * k3))

        return jax.lax.fori_loop(0, sizes["S"], step, jnp.zeros_like(x))[-1]

    return with_gradient(objective, 0)


def llsq(sizes: Sizes) -> Pair:
    def objective(x: Any) -> Any:
        t = jnp.linspace(-1, 1, sizes["N"])

        def term(state: Any, coefficient: Any) -> Any:
            residual, power = state
            return (residual - coefficient * power, power * t), None

        residual = jax.lax.scan(term, (jnp.sign(t), jnp.ones_like(t)), x)[0][0]
        return 0.5 * residual @ residual

    return with_gradient(objective, 0)


def lse(_: Sizes) -> Pair:
    return with_gradient(lambda x: x.max() + jnp.log(jnp.exp(x - x.max()).sum()), 0)


def kmeans(_: Sizes) -> Pair:
    def objective(centroids: Any, points: Any) -> Any:
        return ((points[:, None] - centroids) ** 2).sum(2).min(1).sum()

    def derivative(centroids: Any, points: Any) -> Any:
        gradient, diagonal = jax.jvp(
            lambda at: jax.grad(objective)(at, points), (centroids,), (jnp.ones_like(centroids),)
        )
        return gradient / diagonal

    return objective, derivative


def det(sizes: Sizes) -> Pair:
    """The same tree of minors, a level at a time, since tracing it call by call would take minutes."""
    n = sizes["N"]
    levels = [np.arange(n)[None]]
    for m in range(n, 1, -1):
        others = [[k for k in range(m) if k != j] for j in range(m)]
        levels.append(levels[-1][:, others].reshape(-1, m - 1))

    def objective(a: Any) -> Any:
        minors = jnp.ones(math.factorial(n))
        for row, columns in reversed(list(enumerate(levels))):
            minors = (a[row][columns] * minors.reshape(columns.shape)) @ (-1.0) ** np.arange(n - row)
        return minors[0]

    return with_gradient(objective, 0)


PROBLEMS = {problem.__name__: problem for problem in (gmm, ba, lstm, ode, llsq, lse, kmeans, det)}
