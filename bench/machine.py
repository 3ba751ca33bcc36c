"""The processor, and the versions of the compilers and the peers."""

import contextlib
import os
import platform
import re
from importlib import metadata
from pathlib import Path

from bench.builds import CC, CXX, EIGEN, target_macros
from bench.processes import Failure, Missing, output_of
from bench.tools import FABER

PACKAGES = [
    "JAX",
    "torch",
    "NumPy",
    "SciPy",
    "CasADi",
    "onnxruntime",
    "transformers",
    "Diffrax",
    "numbalsoda",
    "DAQP",
]
# Each with a header, and the macros in it that make up its version.
LIBRARIES = {
    "Eigen": ("Eigen/src/Core/util/Macros.h", ["EIGEN_WORLD_VERSION", "EIGEN_MAJOR_VERSION"]),
    "LIBXSMM": ("libxsmm_version.h", ["LIBXSMM_CONFIG_VERSION_MAJOR", "LIBXSMM_CONFIG_VERSION_MINOR"]),
    "Ceres": ("ceres/version.h", ["CERES_VERSION_MAJOR", "CERES_VERSION_MINOR"]),
    "SUNDIALS": ("sundials/sundials_config.h", ["SUNDIALS_VERSION_MAJOR", "SUNDIALS_VERSION_MINOR"]),
}


def require(library: str) -> str:
    """Gives its version."""
    header, names = LIBRARIES[library]
    try:
        macros = output_of(*CXX, *EIGEN, "-dM", "-E", "-include", header, "-x", "c++", os.devnull)
    except (Failure, FileNotFoundError):
        raise Missing(f"it needs {library} and a C++ compiler") from None
    return ".".join(re.findall(rf"#define {name} (\d+)", macros)[0] for name in names)


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    facts: dict[str, str] = dict(
        re.findall(r"(.*?)\s*: (.*)", listing.read_text() if listing.exists() else "")
    )
    # A virtual machine often hides the model's name, but not its numbers or what the C compiler makes of it.
    details = [f"{fact} {facts[fact]}" for fact in ("cpu family", "model") if fact in facts]
    details += re.findall(r"#define __tune_(\w+)__", target_macros(CC[0]))
    details += [name for name in ("avx512f", "avx2") if name in facts.get("flags", "").split()][:1]
    details += ["in a virtual machine"] * ("hypervisor" in facts.get("flags", ""))
    return facts.get("model name", platform.machine()) + (f" ({', '.join(details)})" if details else "")


def versions() -> str:
    found = [output_of(FABER, "--version").strip(), output_of(*CC, "--version").splitlines()[0]]
    for name in LIBRARIES:
        with contextlib.suppress(Missing):
            found.append(f"{name} {require(name)}")
    for name in PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found.append(f"{name} {metadata.version(name)}")
    return ", ".join(found)
