"""The steps, their sizes and operands, and what NumPy makes of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

STEPS = ("product", "product_t", "cholesky", "lu", "riccati", "kalman")
PRODUCTS = STEPS[:2]
ORDERS = {"f64": (3, 6, 9, 12, 24), "f32": (4, 12)}

Arrays = dict[str, Any]


@dataclass(frozen=True)
class Size:
    element: str
    order: int

    def __str__(self) -> str:
        return f"{self.element}-{self.order}"

    @property
    def dtype(self) -> Any:
        return {"f32": np.float32, "f64": np.float64}[self.element]


def operands(size: Size) -> Arrays:
    """Chosen so that no state grows or fades: u is orthogonal, and the other steps have a stable fixed point."""
    n, m = size.order, size.order // 2
    random = np.random.default_rng(n)

    def normal(*shape: int) -> Any:
        return random.standard_normal(shape) * n**-0.5

    def orthogonal() -> Any:
        return np.linalg.qr(normal(n, n))[0]

    def positive_definite(order: int) -> Any:
        root = normal(order, order)
        return root @ root.T + np.eye(order)

    def short_vector() -> Any:
        """Short enough that u + x ⊗ x stays far from singular."""
        return 0.3 * orthogonal()[0]

    arrays = {
        "p": positive_definite(n),
        "x": short_vector(),
        "u": orthogonal(),
        "a": 0.9 * orthogonal(),
        "q": positive_definite(n),
        "b": normal(n, m),
        "h": normal(m, n),
        "r": positive_definite(m),
        "c": short_vector(),
        "z": normal(m),
    }
    return {name: np.ascontiguousarray(array, size.dtype) for name, array in arrays.items()}


def expected(step: str, arrays: Arrays, count: int) -> tuple[Any, Any]:
    """p and x after `count` steps, in f64."""
    p, x, u, a, q, b, h, r, c, z = (arrays[name].astype(np.float64) for name in "pxuaqbhrcz")
    for _ in range(count):
        if step == "product":
            p = p @ u
        elif step == "product_t":
            p = u @ p.T
        elif step == "cholesky":
            x = np.linalg.solve(q + np.outer(x, x), c)
        elif step == "lu":
            x = np.linalg.solve(u + np.outer(x, x), c)
        elif step == "riccati":
            g = b.T @ p @ a
            p = q + a.T @ p @ a - g.T @ np.linalg.solve(r + b.T @ p @ b, g)
        else:
            x, p = a @ x, a @ p @ a.T + q
            gain = np.linalg.solve(h @ p @ h.T + r, h @ p).T
            x, p = x + gain @ (z - h @ x), p - gain @ h @ p
    return p, x
