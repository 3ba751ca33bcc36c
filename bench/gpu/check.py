#!/usr/bin/env python3
"""Runs the executables beside it, which `make gpu-bundle` built, on an NVIDIA GPU. It compares each test's
output with the CPU's, then the speed of kernels and training steps with cuBLAS, a copy and, if it is
installed, PyTorch. On OpenCL it compares the output, and only reports the times."""

from __future__ import annotations

import argparse
import ctypes
import importlib
import importlib.util
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
MATMUL_TARGET, BANDWIDTH_TARGET, TRAINING_TARGET = 0.9, 0.9, 3.0
TRAINING = ("mlp", "cnn", "block")
STEPS = {"full": (100, 1100), "small": (1, 3)}
KERNELS = ("skinny", "row", "softmax", "attention")
GPU = int(os.environ.get("FABER_GPU") or 0)
TURNS = 20


def run(program: Path, backend: str, *arguments: str) -> list[str]:
    """With no cuBLAS, so that each product is faber's own."""
    settings = {**os.environ, "FABER_BACKEND": backend, "FABER_CUBLAS_LIBRARY": "none"}
    done = subprocess.run([program, *arguments], env=settings, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{program.name} failed on {backend}:\n{done.stderr}")
    return re.sub(r"[\[\],]", " ", done.stdout).split()


def is_close(found: str, expected: str) -> bool:
    try:
        return found == expected or math.isclose(float(found), float(expected), rel_tol=1e-4, abs_tol=1e-5)
    except ValueError:
        return False


def passes_tests(backend: str) -> bool:
    programs = sorted(HERE.glob("test-*"))
    failed = 0
    for program in programs:
        found, expected = run(program, backend), run(program, "cpu")
        agrees = len(found) == len(expected) and all(map(is_close, found, expected))
        print(f"{program.name}: {'ok' if agrees else f'expected {expected}, found {found}'}")
        failed += not agrees
    return bool(programs) and not failed


def load(variable: str, *names: str) -> ctypes.CDLL | None:
    for name in [os.environ[variable]] if variable in os.environ else names:
        try:
            return ctypes.CDLL(name)
        except OSError:
            continue
    return None


def call(library: ctypes.CDLL, name: str, *arguments: object) -> None:
    if status := getattr(library, name)(*arguments):
        sys.exit(f"{name} gave error {status}")


class Peer:
    """What NVIDIA's own code takes for the same work, in seconds."""

    def __init__(self) -> None:
        cuda = load("FABER_CUDA_LIBRARY", "libcuda.so.1")
        if not cuda:
            sys.exit("NVIDIA's driver is not installed")
        self.cuda = cuda
        device, context = ctypes.c_int(), ctypes.c_void_p()
        call(cuda, "cuInit", 0)
        call(cuda, "cuDeviceGet", ctypes.byref(device), GPU)
        call(cuda, "cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        call(cuda, "cuCtxSetCurrent", context)
        version = ctypes.c_int()
        call(cuda, "cuDriverGetVersion", ctypes.byref(version))
        self.major = version.value // 1000  # no later cuBLAS runs on this driver
        name = ctypes.create_string_buffer(256)
        call(cuda, "cuDeviceGetName", name, len(name), device)
        self.name = name.value.decode()

    def allocate(self, count: int) -> ctypes.c_uint64:
        address = ctypes.c_uint64()
        call(self.cuda, "cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(4 * count))
        return address

    def quickest(self, work: Callable[[], object]) -> float:
        seconds = math.inf
        for _ in range(4):
            start = time.perf_counter()
            for _ in range(TURNS):
                work()
            call(self.cuda, "cuCtxSynchronize")
            seconds = min(seconds, (time.perf_counter() - start) / TURNS)
        return seconds

    def copy(self, count: int) -> float:
        to, source, size = self.allocate(count), self.allocate(count), ctypes.c_size_t(4 * count)
        return self.quickest(lambda: call(self.cuda, "cuMemcpyDtoD_v2", to, source, size))

    def matmul(self, side: int) -> float | None:
        """cuBLAS's default maths mode uses no TF32."""
        names = [f"libcublas.so.{major}" for major in range(self.major, 10, -1)]
        blas = load("FABER_CUBLAS_LIBRARY", *names, *(f"/usr/local/cuda/lib64/{name}" for name in names))
        if not blas:
            return None
        handle = ctypes.c_void_p()
        call(blas, "cublasCreate_v2", ctypes.byref(handle))
        a, c = self.allocate(side * side), self.allocate(side * side)
        # Zeros would draw less power than real data, and so run at a higher clock.
        waves = (ctypes.c_float * (side * side))()
        waves[:] = [math.sin(i) for i in range(side * side)]
        call(self.cuda, "cuMemcpyHtoD_v2", a, waves, ctypes.c_size_t(4 * side * side))
        one, zero = ctypes.byref(ctypes.c_float(1)), ctypes.byref(ctypes.c_float(0))
        arguments = (handle, 0, 0, side, side, side, one, a, side, a, side, zero, c, side)
        return self.quickest(lambda: call(blas, "cublasSgemm_v2", *arguments))


def meets(title: str, ours: float, theirs: float, unit: str, target: float) -> bool:
    print(f"{title}: {ours:.4g} {unit} against {theirs:.4g}, {ours / theirs:.0%} (target {target:.0%})")
    return ours >= target * theirs


def step_seconds(program: Path, backend: str, size: str) -> float:
    """The difference between two runs leaves out what the first steps cost. One before them fills the caches."""
    few, many = STEPS[size]
    _, short, long = (float(run(program, backend, str(steps))[-1]) for steps in (1, few, many))
    return (long - short) / (many - few)


def measure(backend: str, size: str) -> dict[str, float]:
    """The sizes that speed.fab names, and the seconds for each kernel and each step."""
    words = run(HERE / "speed", backend, size)
    least: dict[str, float] = {}
    for name, number in zip(words[::2], words[1::2]):
        least[name] = min(least.get(name, math.inf), float(number))
    for path in sorted(HERE.glob("step-*")):
        least[path.name.removeprefix("step-")] = step_seconds(path, backend, size)
    return least


def times_among(least: dict[str, float], *names: str) -> dict[str, float]:
    return {name: least[name] for name in (*names, *KERNELS, *TRAINING, "solves") if name in least}


def keeps_up_with_pytorch(least: dict[str, float], peer: Peer) -> bool:
    works: dict[str, Callable[[], object]] = {}
    if importlib.util.find_spec("torch") and importlib.import_module("torch").cuda.is_available():
        works = importlib.import_module("torch_peer").works(
            int(least["side"]), int(least["depth"]), f"cuda:{GPU}"
        )
    missed = 0
    for name, seconds in times_among(least).items():
        line = f"{name}: {1e6 * seconds:.4g} µs"
        if works:
            ratio = peer.quickest(works[name]) / seconds
            line += (
                f", {ratio:.2f} times PyTorch's speed" + (name in TRAINING) * f" (target {TRAINING_TARGET:g})"
            )
            missed += name in TRAINING and ratio < TRAINING_TARGET
        print(line)
    return not missed


def meets_targets(least: dict[str, float]) -> bool:
    side, length = int(least["side"]), int(least["length"])
    peer = Peer()
    print(peer.name)
    copy = 8e-9 * length / peer.copy(length)
    results = [
        meets("fused map", 12e-9 * length / least["map"], copy, "GB/s", BANDWIDTH_TARGET),
        meets("sum", 4e-9 * length / least["sum"], copy, "GB/s", BANDWIDTH_TARGET),
        keeps_up_with_pytorch(least, peer),
    ]
    work, seconds = 2e-12 * side**3, peer.matmul(side)
    if seconds is None:
        print(
            f"matmul: {work / least['matmul']:.4g} TFLOP/s; set FABER_CUBLAS_LIBRARY to compare with cuBLAS"
        )
        return False
    return meets("matmul", work / least["matmul"], work / seconds, "TFLOP/s", MATMUL_TARGET) and all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="tiny sizes, to try the script itself")
    parser.add_argument("--backend", choices=["cuda", "opencl"], default="cuda")
    options = parser.parse_args()
    is_right = passes_tests(options.backend)
    least = measure(options.backend, "small" if options.small else "full")
    if options.backend == "cuda":
        return 0 if meets_targets(least) and is_right else 1
    for name, seconds in times_among(least, "matmul", "map", "sum").items():
        print(f"{name}: {1e6 * seconds:.4g} µs")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
