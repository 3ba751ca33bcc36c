"""Compiles C and C++ into a lasting cache, where each result is kept under a digest of all that it is made from."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from bench.processes import ROOT, output_of, processor_seconds

# Compiled code, Faber's programs with their inputs, and the saved results.
FOLDER = Path(os.environ.get("FABER_BENCH_FOLDER", ROOT / "build" / "bench")).resolve()

CC = shlex.split(os.environ.get("CC", "cc"))
CXX = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++17", "-DNDEBUG"]
EIGEN = ["-isystem", os.environ.get("EIGEN3_INCLUDE_DIR", "/usr/include/eigen3")]
NATIVE_C = [*CC, "-O2", "-march=native"]
NATIVE_CXX = [*CXX, "-O3", "-march=native", *EIGEN]
SHARED = ["-shared", "-fPIC", "-Wl,-Bsymbolic"]


@cache
def target_macros(compiler: str) -> str:
    """They tell compilers apart, and what `native` means here."""
    listing = output_of(compiler, "-march=native", "-dM", "-E", "-x", "c", os.devnull)
    return "\n".join(sorted(listing.splitlines()))


def with_includes(source: Path, folders: Sequence[Path]) -> Iterator[bytes]:
    contents = source.read_bytes()
    yield contents
    for name in re.findall(rb'^#include "(.*)"', contents, re.MULTILINE):
        for folder in (source.parent, *folders):
            if (folder / name.decode()).is_file():
                yield from with_includes(folder / name.decode(), folders)


def compiled(*command: str | Path) -> Path:
    """What a compiler's command makes. A Path in it counts by what it holds, and not by where it is."""
    paths = [word for word in command if isinstance(word, Path)]
    folders, files = [path for path in paths if path.is_dir()], [path for path in paths if not path.is_dir()]
    words = [word for word in command if isinstance(word, str)]
    digest = hashlib.sha256(repr([target_macros(words[0]), *words]).encode())
    for file in files:
        digest.update(b"".join(with_includes(file, folders)))
    made = FOLDER / "compiled" / f"{files[0].stem}-{digest.hexdigest()[:16]}{'.o' if '-c' in words else ''}"
    if not made.exists():
        made.parent.mkdir(parents=True, exist_ok=True)
        partial, before = made.with_suffix(f".{os.getpid()}.partial"), processor_seconds()
        output_of(*command, "-o", partial)
        made.with_suffix(".seconds").write_text(str(processor_seconds() - before))
        partial.replace(made)
    return made


def compile_seconds(made: Path) -> float:
    """The processor time that it took, when it was made."""
    return float(made.with_suffix(".seconds").read_text())


def code_bytes(code: Path) -> int:
    """Of an object file, with its constants."""
    return int(output_of("size", code).splitlines()[1].split()[0])


def written(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8")
    return path
