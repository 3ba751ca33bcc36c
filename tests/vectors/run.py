#!/usr/bin/env python3
"""Compares random cases in vectors and tiles with their plain form: --no-fuse, scalar, compiled by tcc.

tests/vectors/run.py --count 5000                # seeds 0 to 4,999, at the flags of `faber run`
CC=clang FABER_ISA=avx2 tests/vectors/run.py     # another compiler, and narrower vectors
CC="gcc -fsanitize=address" tests/vectors/run.py --export x86-64-v3
tests/vectors/run.py --show 1234                 # the program of one seed
"""

from __future__ import annotations

import argparse
import math
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from export.calls import Array, Call, driver, signatures
from harness import FABER, ROOT, SANITIZED, Settings, execute, words_of
from vectors.batch import drawn, library_text, make_case, program_text
from vectors.case import HALVES, Case

CASES_PER_PROGRAM = 100
TOLERANCES = {"f32": 2e-5, "f64": 1e-12, "f16": 2e-3, "bf16": 2e-2}
SMALLEST = {"f32": 1e-37, "f64": 1e-307}
FAILED = "failed: "


class Unbuilt(Exception):
    """A whole program gave no results."""


def run_program(cases: Sequence[Case], folder: Path, settings: Settings, *options: str) -> list[str]:
    """A line for each case: its result or its error. After an error, the program starts again at the next."""
    (folder / "cases.fab").write_text(program_text(cases), encoding="utf-8")
    lines: list[str] = []
    while len(lines) < len(cases):
        command: list[str | Path] = [FABER, "run", *options, "cases.fab", "--", str(len(lines))]
        result = execute(command, folder, settings)
        lines += result.stdout.splitlines()
        if result.returncode == 1 and ": error: " in result.stderr and len(lines) < len(cases):
            lines.append(FAILED + result.stderr.splitlines()[0])
        elif result.returncode or len(lines) < len(cases):
            raise Unbuilt(f"run {' '.join(options)}: status {result.returncode}\n{result.stderr[:1500]}")
    return lines


def reference(cases: Sequence[Case], folder: Path) -> list[str]:
    compiler = (
        {"CC": ROOT / "tests/random_programs/quick_cc"} if shutil.which("tcc") and not SANITIZED else {}
    )
    return run_program(cases, folder, {**compiler, "FABER_THREADS": "1", "FABER_ISA": "scalar"}, "--no-fuse")


def numbers_of(line: str) -> list[str]:
    return words_of(line.replace("true", "1").replace("false", "0"))


def difference(case: Case, found: str, expected: str) -> str | None:
    if found == expected:
        return None
    if found.startswith(FAILED) or expected.startswith(FAILED):
        both_fail = found.startswith(FAILED) and expected.startswith(FAILED)
        return None if both_fail and not case.has_one_check else f"{found[:200]}, not {expected[:200]}"
    words, goals = numbers_of(found), numbers_of(expected)
    if len(words) != len(goals):
        return f"{len(words)} elements, not {len(goals)}"
    tolerance = TOLERANCES.get(case.element, 0)
    largest = max(filter(math.isfinite, map(abs, map(float, goals))), default=0.0)
    for position, (word, text) in enumerate(zip(words, goals)):
        number, goal = float(word), float(text)
        if word == text or (math.isnan(number) and math.isnan(goal)):
            continue
        agrees = math.isfinite(goal) and bool(tolerance)
        if case.accuracy == "all":
            agrees &= abs(number - goal) <= tolerance * (1 + largest)
        else:
            # An export's `f32` is printed with more digits than `faber run` gives it.
            exact = 0 if case.element == "f64" else 6e-8
            slack = (exact if case.accuracy == "exact" else tolerance) * (
                abs(goal) + SMALLEST.get(case.element, 0)
            )
            agrees &= abs(number - goal) <= slack and math.copysign(1, number) == math.copysign(1, goal)
        if not agrees:
            return f"element {position} is {word}, not {text}"
    return None


def program_faults(cases: Sequence[Case], folder: Path, variants: Sequence[Settings]) -> Iterator[str]:
    expected = reference(cases, folder)
    for settings in variants:
        alone, shared = (run_program(cases, folder, {**settings, "FABER_THREADS": count}) for count in "12")
        for case, found, threaded, goal in zip(cases, alone, shared, expected):
            fault = difference(case, found, goal) if found == threaded else "two threads give other bits"
            if fault:
                yield f"seed {case.seed}{f' with {settings}' if settings else ''}: {fault}"


def export_faults(cases: Sequence[Case], folder: Path, processor: str, compiler: str) -> Iterator[str]:
    """Each array is an allocation of its own, so a sanitizer sees any vector that reaches past one."""
    cases = [case for case in cases if {case.element, *(x.element for x in case.inputs)}.isdisjoint(HALVES)]
    kept = [pair for pair in zip(cases, reference(cases, folder)) if not pair[1].startswith(FAILED)]
    (folder / "library.fab").write_text(library_text([case for case, _ in kept]), encoding="utf-8")

    def output_of(*command: str | Path, stdin: str = "") -> str:
        result = execute(command, folder, stdin=stdin)
        if result.returncode:
            raise Unbuilt(f"{command[0]}: status {result.returncode}\n{result.stderr[:1500]}")
        return result.stdout

    output_of(FABER, "build", "--lib", "library.fab", "-o", ".")
    ports = signatures((folder / "library.h").read_text(encoding="utf-8"))
    calls = []
    for case, line in kept:
        given: dict[str, Sequence[float]] = {x.name: drawn(x) for x in case.inputs}
        given |= {size.text: [size.value] for size in case.sizes} | {"count": [len(numbers_of(line))]}
        arrays = []
        for port in ports[f"library_case{case.seed}"]:
            inputs = [str(+number) for number in given.get(port.name, [])]
            outputs = numbers_of(line) if port.role == "out" else []
            arrays.append(Array(port, len(inputs + outputs), inputs, outputs))
        calls.append(Call(f"library_case{case.seed}", arrays))
    source, stdin = driver(folder / "library.h", calls)
    (folder / "main.c").write_text(source, encoding="utf-8")
    output_of(*shlex.split(compiler), "-O0", "-c", "main.c")
    output_of(
        shlex.split(compiler)[0],
        "-O2",
        *shlex.split(compiler)[1:],
        f"-march={processor}",
        "main.o",
        "library.c",
        "-lm",
    )
    for (case, goal), line in zip(kept, output_of("./a.out", stdin=stdin).splitlines(), strict=True):
        status, _, found = line.partition(" ")
        fault = difference(case, found, goal) if status == "0" else f"it returned {status}"
        if fault:
            yield f"seed {case.seed}: {fault}"


def faults_of(
    seeds: range, variants: Sequence[Settings] = ({},), processor: str = "", compiler: str = "cc"
) -> list[str]:
    """With a `processor`, the cases are exported and compiled for that."""
    cases = [make_case(seed) for seed in seeds]
    try:
        with tempfile.TemporaryDirectory(prefix="faber-vectors-") as folder:
            if processor:
                return list(export_faults(cases, Path(folder), processor, compiler))
            return list(program_faults(cases, Path(folder), variants))
    except Unbuilt as error:
        if len(seeds) == 1:
            return [f"seed {seeds[0]}: {error}"]
        halves = seeds[: len(seeds) // 2], seeds[len(seeds) // 2 :]
        faults = (faults_of(half, variants, processor, compiler) for half in halves)
        return next(filter(None, faults), [f"seeds {seeds[0]} to {seeds[-1]} together: {error}"])


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=500, help="how many cases to run")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--show", type=int, metavar="SEED", help="print that seed's program, and run nothing")
    parser.add_argument(
        "--export", metavar="CPU", default="", help="export the cases, and compile with -march=CPU"
    )
    options = parser.parse_args()
    if options.show is not None:
        print((library_text if options.export else program_text)([make_case(options.show)]))
        return 0
    seeds = range(options.first, options.first + options.count)
    batches = [seeds[start : start + CASES_PER_PROGRAM] for start in range(0, len(seeds), CASES_PER_PROGRAM)]
    compiler = os.environ.get("CC", "cc")
    done = count = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(
            lambda batch: faults_of(batch, processor=options.export, compiler=compiler), batches
        )
        for batch, faults in zip(batches, results):
            done, count = done + len(batch), count + len(faults)
            print(*faults, f"{done} cases, {count} faults", sep="\n", flush=True)
    return 1 if count else 0


if __name__ == "__main__":
    sys.exit(main())
