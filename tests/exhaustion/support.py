"""What the tests of exhausted memory, stacks and streams share."""

import os
import platform
import resource
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import FABER, SANITIZED, FaberTest, execute

HERE = Path(__file__).resolve().parent
MEGABYTE = 1 << 20

uses_limits = unittest.skipIf(SANITIZED, "ASan has its own allocator, and needs all the address space")


def set_limits(limits):
    for kind, most in limits.items():
        resource.setrlimit(kind, (most, most))


def scarce_memory(folder):
    """Builds scarce_memory.c, and gives the value for LD_PRELOAD."""
    if platform.libc_ver()[0] != "glibc":
        raise unittest.SkipTest("needs glibc")
    library = folder / "scarce_memory.so"
    compiler = shlex.split(os.environ.get("CC") or "cc")
    flags = ["-D_GNU_SOURCE", "-shared", "-fPIC"]
    subprocess.run([*compiler, *flags, HERE / "scarce_memory.c", "-o", library, "-ldl"], check=True)
    return library


class BuiltProgramTest(FaberTest):
    """Builds `source` once, as `program`."""

    source: Path

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="faber-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.program = Path(folder.name) / "program"
        built = execute([FABER, "build", cls.source, "-o", cls.program])
        assert built.returncode == 0, built.stderr
