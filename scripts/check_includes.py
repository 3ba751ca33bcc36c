"""Checks that each part of the C code includes only the parts that it is built on."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each folder of src/ builds on. It may also include whatever those may.
LAYERS: dict[str, list[str]] = {
    "base": [],
    "syntax": ["base"],
    "check": ["syntax"],
    "ir": ["base"],
    "lower": ["check", "ir"],
    "passes": ["ir"],
    "emit": ["ir"],
    "driver": ["lower", "passes", "emit"],
}
# The compiler reads files for `comptime`, and replaces files, as a running program does.
BORROWED = {("driver", "formats/files.h"), ("driver", "files/draft.h"), ("driver", "files/leftovers.h")}

# `faber inspect` lists what they find in a file.
BORROWED.add(("driver", "formats/contents.h"))

# A constant rounds to 16 bits as a value does at run time.
BORROWED.add(("ir", "values/element.h"))

# It also looks for the C functions of `@ foreign` as the program will.
BORROWED.add(("driver", "process/foreign.h"))

# And it runs a C compiler on each core that a program would use.
BORROWED.add(("driver", "process/processors.h"))

# The runtime's headers through which the driver lists devices and calls NVRTC.
DEVICE_PROBES = {"devices/backend.h", "devices/nvrtc.h"}


def reach(layer: str) -> set[str]:
    return {layer}.union(*(reach(below) for below in LAYERS[layer]))


def includes(folder: str) -> Iterator[tuple[Path, int, str]]:
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in (".c", ".h", ".def"):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if found := re.match(r'\s*#\s*include "([^"]+)"', line):
                    yield path.relative_to(ROOT), number, found[1]


def problems() -> Iterator[str]:
    for path, number, name in includes("src"):
        layer = path.parts[1]
        if layer not in LAYERS:
            yield f"{path}:{number}: src/{layer} has no row in {Path(__file__).name}"
        elif layer == "driver" and name in DEVICE_PROBES:
            continue
        elif ".." in name or name.split("/")[0] not in reach(layer):
            if (layer, name) in BORROWED:
                continue
            yield f'{path}:{number}: src/{layer} may not include "{name}"'
        elif layer == "emit" and name.startswith("emit/") and name.split("/")[1] not in ("c", path.parts[2]):
            # The printer in emit/c knows no dialect but that of programs, and the others do not know each other.
            yield f'{path}:{number}: {path.parent} may not include "{name}"'
    for path, number, name in includes("runtime"):
        if ".." in name or not (ROOT / "runtime" / name).exists():
            yield f'{path}:{number}: "{name}" is not a path from runtime/'


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
