"""Finding the devices and tools that a test needs, and building the stand-in drivers."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from harness import FABER, ROOT, SANITIZED, FaberTest, Result, execute

PROGRAMS = ROOT / "tests/devices/programs"
STAND_INS = ROOT / "tests/devices/stand_ins"
NO_DEVICES = {
    f"FABER_{name}_LIBRARY": "/absent.so" for name in ("CUDA", "NVRTC", "CUBLAS", "METAL", "OPENCL")
}
# PoCL then compiles a kernel once, not for each size of workgroup, and in about half the time.
QUICK_POCL = {"POCL_WORK_GROUP_SPECIALIZATION": "0", "POCL_WORK_GROUP_METHOD": "loops"}


@functools.cache
def doctor() -> dict[str, str]:
    return {line[:12].strip(): line[12:] for line in execute([FABER, "doctor"]).stdout.splitlines()}


def find_compiler() -> str:
    if sys.platform != "linux" or not shutil.which("c++"):
        raise unittest.SkipTest("needs a C++ compiler, on Linux")
    return "c++"


def stand_in(backend: str) -> dict[str, str]:
    """The settings under which `backend` is its stand-in, and the only device."""
    compiler = find_compiler()
    sources = b"".join(path.read_bytes() for path in sorted(STAND_INS.iterdir())) + bytes(STAND_INS)
    library = FABER.parent / f"stand-in-{backend}-{hashlib.sha256(sources).hexdigest()[:12]}.so"
    if not library.exists():
        partial = library.with_suffix(f".{os.getpid()}")
        flags = ["-std=c++20", "-shared", "-fPIC", f'-DSTAND_INS="{STAND_INS}"']
        subprocess.run([compiler, *flags, STAND_INS / f"{backend}.cpp", "-o", partial, "-ldl"], check=True)
        partial.replace(library)
    names = ["CUDA", "NVRTC"] if backend == "cuda" else ["METAL"]
    return {**NO_DEVICES, **{f"FABER_{name}_LIBRARY": str(library) for name in names}}


def oclgrind() -> dict[str, str]:
    """The settings under which OpenCL is Oclgrind, which reports races and bad accesses on stderr."""
    for library in Path("/usr/lib").glob("oclgrind/liboclgrind-rt.so"):
        # Optimised code uses intrinsics that Oclgrind lacks, and has fewer accesses to check.
        return {
            "FABER_OPENCL_LIBRARY": str(library),
            "OCLGRIND_DATA_RACES": "1",
            "OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable",
        }
    raise unittest.SkipTest("needs Oclgrind")


def find_nvrtc() -> str | None:
    """The value for FABER_NVRTC_LIBRARY."""
    if doctor()["nvrtc"] != "found":
        raise unittest.SkipTest("needs NVRTC: set FABER_NVRTC_LIBRARY")
    return os.environ.get("FABER_NVRTC_LIBRARY")


def statistics_of(result: Result) -> dict[str, int]:
    return {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", result.stderr)}


class DeviceTest(FaberTest):
    def need(self, backend: str) -> None:
        if SANITIZED:
            self.skipTest("drivers are not built with the sanitizers")
        if doctor()[backend].startswith("none"):
            self.skipTest(f"needs a device for {backend}")

    def statistics(self, result: Result) -> dict[str, int]:
        return statistics_of(result)
