"""Faber functions, callable on NumPy arrays.

>>> m = faber.compile("@ public fn norm<size N>(tf64[N] x) → f64 { return (x * x).sum().sqrt() }")
>>> m.norm(numpy.array([3.0, 4.0]))
5.0
"""

import importlib
import os
from types import ModuleType

from faber import _native
from faber._compiler import Program
from faber._errors import (
    CompileError,
    Error,
    OutOfMemoryError,
    RunError,
    ShapeError,
    ThrownError,
    TypeMismatchError,
)
from faber._function import Function
from faber._module import Module
from faber._notebook import load_ipython_extension

__all__ = [
    "CompileError",
    "Error",
    "Function",
    "Module",
    "OutOfMemoryError",
    "RunError",
    "ShapeError",
    "ThrownError",
    "TypeMismatchError",
    "compile",
    "load",
    "load_ipython_extension",
    "set_thread_count",
    "thread_count",
]
__version__: str = _native.version
os.register_at_fork(
    before=_native.before_fork, after_in_parent=_native.after_fork, after_in_child=_native.after_fork
)


def __getattr__(name: str) -> ModuleType:
    """`faber.torch` and `faber.onnx` are imported at their first use, since each needs a large package."""
    if name not in ("onnx", "torch"):
        raise AttributeError(f"module 'faber' has no attribute {name!r}")
    return importlib.import_module(f"faber.{name}")


def load(path: str | os.PathLike[str], *, backend: str = "cpu") -> Module:
    """Checks a file or a package, runs its top level but not its `main`, and gives its public functions.

    Their calls run on `backend`: "cpu", "cuda", "metal", "opencl", or "auto" for a GPU if there is one."""
    return Module(Program(os.fspath(path), {}, backend))


def compile(source: str, name: str = "<source>", *, backend: str = "cpu") -> Module:
    """As `load`, for source text. Messages call it `name`, and its relative imports start from there."""
    return Module(Program(name, {name: source}, backend))


def thread_count() -> int:
    """How many threads a call may use."""
    return _native.thread_count()


def set_thread_count(count: int | None) -> None:
    """None goes back to the default: $FABER_THREADS, or else every processor that this process may use."""
    if count is not None and count < 1:
        raise ValueError(f"the number of threads must be at least 1, not {count}")
    _native.set_thread_count(count or 0)
