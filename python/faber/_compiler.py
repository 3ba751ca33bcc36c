"""Runs the compiler that the package carries. src/driver/bind/bind.c describes the requests."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from faber import _native
from faber._errors import CompileError

COMPILER = Path(__file__).resolve().parent / "bin" / "faber"
BACKENDS = ("cpu", "cuda", "metal", "opencl", "auto")


class Call(NamedTuple):
    """What a module is compiled to do. Parameters are given by their positions."""

    function: str | None  # None for the top level
    omitted: tuple[int, ...] = ()  # left to their defaults
    selected: tuple[int, ...] = ()  # whose gradients it gives, from a last argument that is the result's


class Program:
    """A program as it was when it was loaded: later edits to its files change nothing."""

    def __init__(self, path: str, sources: Mapping[str, str], backend: str) -> None:
        if backend not in BACKENDS:
            raise ValueError(f"the back end must be one of {', '.join(BACKENDS)}, not {backend!r}")
        self._backend = backend
        self.path = path
        self._folder = os.getcwd()
        self.interface: dict[str, Any] = json.loads(self._ask({"sources": sources}))

    def _ask(self, request: Mapping[str, object], *options: str) -> bytes:
        done = subprocess.run(
            [COMPILER, "bind", *options],
            input=json.dumps({"path": self.path, **request}, ensure_ascii=False).encode(),
            capture_output=True,
            cwd=self._folder if os.path.isdir(self._folder) else None,
            check=False,
        )
        if done.returncode != 0:
            said = done.stderr.decode(errors="replace").rstrip()
            raise CompileError(said or f"the compiler stopped with status {done.returncode}")
        return done.stdout

    def _about(self, call: Call) -> dict[str, object]:
        return {key: self.interface[key] for key in ("sources", "inputs")} | call._asdict()

    def describe(self, call: Call) -> dict[str, Any]:
        """The signature of a call that omits arguments or asks for gradients."""
        described: dict[str, Any] = json.loads(self._ask(self._about(call)))["call"]
        if "refusal" in described:
            raise CompileError(described["refusal"].rstrip())
        return described

    def build(self, call: Call, sizes: Sequence[int] | None) -> int:
        """Compiles and loads a call, and gives the entry's address."""
        with tempfile.TemporaryDirectory(prefix="faber-") as folder:
            module = os.path.join(folder, "module.so")
            self._ask({**self._about(call), "sizes": sizes, "backend": self._backend}, "-o", module)
            return _native.load_entry(os.fsencode(module))
