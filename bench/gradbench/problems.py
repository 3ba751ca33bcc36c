"""Each problem's program, sizes and seeded inputs."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

HERE = Path(__file__).resolve().parent
FUNCTIONS = ("objective", "derivative")

Array: TypeAlias = np.ndarray[Any, Any]
Sizes = Mapping[str, int]
Inputs = Callable[[np.random.Generator, Sizes], list[Array]]


def gmm(random: np.random.Generator, sizes: Sizes) -> list[Array]:
    d, k, n = sizes["D"], sizes["K"], sizes["N"]
    shapes = [(k,), (k, d), (k, d), (k, d * (d - 1) // 2), (n, d)]
    return [0.5 * random.normal(size=shape) for shape in shapes]


def ba(random: np.random.Generator, sizes: Sizes) -> list[Array]:
    n, m, p = sizes["N"], sizes["M"], sizes["P"]
    cameras = 0.3 * random.normal(size=(n, 11)) + np.array([0, 0, 0, 0, 0, -10, 400, 0, 0, 0, 0])
    pairs = np.stack([np.arange(p) % n, np.arange(p) % m], axis=1)
    return [cameras, random.normal(size=(m, 3)), random.uniform(size=p), pairs, random.normal(size=(p, 2))]


def lstm(random: np.random.Generator, sizes: Sizes) -> list[Array]:
    layers, b = sizes["L"], sizes["B"]
    weights = [random.uniform(size=shape) for shape in [(layers, 8, b), (3, b), (layers, 2, b)]]
    return [*weights, random.integers(2, size=(sizes["C"], b)).astype(np.float64)]


def ode(random: np.random.Generator, sizes: Sizes) -> list[Array]:
    """The last component is the product of x times 2ᴺ / N!, so these keep it near 1."""
    return [np.arange(1, sizes["N"] + 1) / 2 * random.uniform(0.9, 1.1, size=sizes["N"])]


def kmeans(random: np.random.Generator, sizes: Sizes) -> list[Array]:
    """Each centroid lies beside a point, so that none is left without."""
    points = random.normal(size=(sizes["N"], sizes["D"]))
    return [points[: sizes["K"]] + 1e-3, points]


def det(random: np.random.Generator, sizes: Sizes) -> list[Array]:
    return [random.uniform(-1, 1, size=(sizes["N"], sizes["N"]))]


INPUTS: dict[str, Inputs] = {
    "gmm": gmm,
    "ba": ba,
    "lstm": lstm,
    "ode": ode,
    "llsq": lambda random, sizes: [random.uniform(-1, 1, size=sizes["M"])],
    "lse": lambda random, sizes: [random.uniform(-100, 100, size=sizes["N"])],
    "kmeans": kmeans,
    "det": det,
}
# Another way to write a problem, which is not exported and stays out of the means.
VARIANTS = {"det_recursive": "det"}
NAMES = [*INPUTS, *VARIANTS]

SIZE = re.compile(r"const int (\w+) ← (\d+)\n")


@dataclass(frozen=True)
class Problem:
    name: str
    source: str
    sizes: Sizes

    @staticmethod
    def read(name: str) -> "Problem":
        """The sizes are the constants at the top of the program."""
        source = (HERE / "programs" / f"{name}.fab").read_text(encoding="utf-8")
        return Problem(name, source, {size: int(value) for size, value in SIZE.findall(source)})

    @property
    def peer(self) -> str:
        return VARIANTS.get(self.name, self.name)

    def inputs(self) -> list[Array]:
        return INPUTS[self.peer](np.random.default_rng(0), self.sizes)

    def result_shapes(self, function: str) -> list[tuple[int, ...]]:
        """From the function's signature, whose sizes are constants, names, or gmm's `L`."""
        sizes = {"L": self.sizes.get("D", 0) * (self.sizes.get("D", 0) - 1) // 2, **self.sizes}
        results = re.findall(rf"fn {function}\(.*?\) → (.*?) {{", self.source, re.DOTALL)[0]
        return [
            tuple(sizes.get(size) or int(size) for size in axes.split(", ") if size)
            for axes in re.findall(r"f64(?:\[(.*?)\])?", results)
        ]
