#!/usr/bin/env python3
"""Takes the programs of a fuzzer's corpus on from where source_fuzz.c stops.

Whatever `faber check` accepts, the C compiler must accept. Built by tcc, it must then end in success or a
reported error, free its memory, and print the same fused and unfused.
"""

from __future__ import annotations

import argparse
import os
import re
import signal
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import FABER, ROOT, Result, capped, execute, first_difference

# A mutated path could name any file, and the clock differs between runs.
NOT_TO_RUN = re.compile(rb"primitive|std:.*(io|plot|dist|progress|time|prelude)")
STRICT = ["-fsyntax-only", "-Werror=incompatible-pointer-types", "-Werror=int-conversion"]
QUICK = {"CC": ROOT / "tests/random_programs/quick_cc", "FABER_THREADS": "1", "FABER_ISA": "scalar"}


def run(folder: Path, *options: str) -> Result | None:
    """None if it passed a cap, as an endless loop does."""
    command = "test" if re.search(rb"(?m)^\s*test\b", (folder / "main.fab").read_bytes()) else "run"
    line = capped([FABER, command, *options, "main.fab"], seconds=2, megabytes=4000)
    result = execute(line, folder, {**QUICK, "FABER_CACHE": folder.parent / "cache"})
    return None if result.returncode == -signal.SIGXCPU else result


def find_fault(text: bytes, folder: Path) -> str | None:
    for name, part in zip(("main.fab", "other.fab"), text.split(b"\f", 1)):
        (folder / name).write_bytes(part)
    if execute([FABER, "check", "main.fab"], folder).returncode != 0:
        return None
    emitted = execute([FABER, "emit", "--target", "c", "main.fab"], folder)
    if emitted.returncode != 0:
        return emitted.stderr
    compiler = [os.environ.get("CC", "cc"), *STRICT, f"-I{ROOT / 'runtime'}", "-xc", "-"]
    compiled = execute(compiler, folder, stdin=emitted.stdout)
    if compiled.returncode != 0:
        return compiled.stderr
    if NOT_TO_RUN.search(text):
        return None
    results = [run(folder)]
    if results[0] and re.search(rb"tensor|\bt[fiub]|\xe2\x88\x87", text):
        results.append(run(folder, "--no-fuse"))
    for result in filter(None, results):
        if result.returncode < 0 or re.search("internal error|never released|C compiler", result.stderr):
            return f"status {result.returncode}: {result.stderr}"
    fused, unfused = results[0], results[-1]
    if fused and unfused and fused.returncode != unfused.returncode:
        return f"fused: {fused.stderr}\nunfused: {unfused.stderr}"
    return first_difference(fused.stdout, unfused.stdout) if fused and unfused else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="what has passed is listed beside it, and not tried again")
    corpus = parser.parse_args().corpus
    ledger = corpus.with_name("passed")
    passed = set(ledger.read_text().split()) if ledger.exists() else set()
    faults = 0
    with tempfile.TemporaryDirectory(prefix="faber-fuzz-") as scratch, ledger.open("a", buffering=1) as names:
        folder = Path(scratch) / "program"
        folder.mkdir()
        for path in sorted(corpus.iterdir()):
            if path.name in passed or not path.exists():  # a running fuzzer removes what it has shortened
                continue
            (folder / "other.fab").unlink(missing_ok=True)
            if fault := find_fault(path.read_bytes(), folder):
                print(f"{path}: {fault[:1000]}", flush=True)
                faults += 1
            else:
                print(path.name, file=names)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
