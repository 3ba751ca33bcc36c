"""`sparse.solve_spd` against SciPy's `spsolve`. Each orders, factors and solves, from a matrix that is ready."""

import math
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy import sparse
from scipy.sparse.linalg import spsolve

from bench.processes import Failure, output_of
from bench.tables import BUILT, Entries, duration, ratio
from bench.tools import PROGRAMS, Tools


def grid(side: int) -> sparse.coo_array:
    """The five-point Laplacian."""
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.coo_array(sparse.kronsum(line, line, format="csr"))


def pose_graph(count: int) -> sparse.coo_array:
    """The normal equations of a robot's walk through city blocks, with a loop closure to each of its last
    two visits to a place. A pose has three variables, and there are about 1.6 measurements to a pose."""
    random = np.random.default_rng(0)
    side = round(0.85 * math.sqrt(count))
    place, heading = (0, 0), (1, 0)
    visits: dict[tuple[int, int], list[int]] = {}
    edges = []
    for pose in range(count):
        edges += [(earlier, pose) for earlier in visits.setdefault(place, [])[-2:]]
        edges += [(pose - 1, pose)] if pose else []
        visits[place].append(pose)
        while True:
            turn = random.choice([-1, 0, 1], p=[0.15, 0.7, 0.15])
            heading = (-turn * heading[1], turn * heading[0]) if turn else heading
            if 0 <= place[0] + heading[0] < side and 0 <= place[1] + heading[1] < side:
                break
        place = (place[0] + heading[0], place[1] + heading[1])
    blocks = np.stack([-np.eye(3), np.eye(3)]) + 0.1 * random.normal(size=(len(edges), 2, 3, 3))
    jacobian = sparse.bsr_array(
        (blocks.reshape(-1, 3, 3), np.ravel(edges), np.arange(0, 2 * len(edges) + 1, 2))
    ).tocsr()
    anchor = sparse.diags_array((np.arange(3 * count) < 3).astype(float))
    return sparse.coo_array(jacobian.T @ jacobian + anchor)


def right_side(matrix: sparse.coo_array) -> NDArray[np.float64]:
    return np.random.default_rng(1).normal(size=matrix.shape[0])


def faber_seconds(program: Path, matrix: sparse.coo_array, rounds: int) -> float:
    b = right_side(matrix)
    rows, columns = matrix.row.astype(np.int64), matrix.col.astype(np.int64)
    system = {"rows": rows, "columns": columns, "values": matrix.data, "b": b}
    save_file(system, program.parent / "system.safetensors")
    seconds = float(output_of(program, program.parent, str(rounds)))
    residual = np.linalg.norm(matrix @ np.load(program.parent / "x.npy") - b) / np.linalg.norm(b)
    if not residual < 1e-9:
        raise Failure(f"solve_spd of order {len(b)} leaves a relative residual of {residual}")
    return seconds


def scipy_seconds(matrix: sparse.coo_array, rounds: int) -> float:
    compressed, b, best = matrix.tocsc(), right_side(matrix), math.inf
    for _ in range(rounds):
        start = time.perf_counter()
        spsolve(compressed, b)
        best = min(best, time.perf_counter() - start)
    return best


def sparse_solves(tools: Tools) -> Entries:
    program = tools.build(PROGRAMS / "sparse_solve.fab")
    yield BUILT
    # A grid's factorisation takes time in the power 1.5 of its order.
    for name, make, size, larger, growth in (
        ("the Laplacian of a 256² grid", grid, 256, 810, 32),
        ("a graph of 3,500 poses", pose_graph, 3500, 35000, 32),
    ):
        matrix = make(size)
        seconds = faber_seconds(program, matrix, tools.rounds)
        speed = scipy_seconds(matrix, tools.rounds) / seconds
        yield {
            "matrix": name,
            "order": f"{matrix.shape[0]:,}",
            "time": duration(seconds),
            "speed": ratio(speed, 1.5),
            "time at ten times the order": ratio(
                faber_seconds(program, make(larger), 1) / seconds, most=growth
            ),
        }
