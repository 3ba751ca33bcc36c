#!/usr/bin/env python3
"""Runs test programs: `tests/run.py [FILE|FOLDER...]`. tests/README.md describes their kinds."""

from __future__ import annotations

import argparse
import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import FABER, ROOT, SANITIZED, UNOPTIMISED, Result, Settings, execute, first_difference

OUTCOMES = (".expected", ".stdout", ".error")
MARK = re.compile(r"# error (E\d{4}) *(.*?) *(?=# error E|$)")


class Failure(Exception):
    pass


def data_files_of(program: Path) -> list[Path]:
    named_alike = program.parent.glob(f"{program.stem}.*")
    return [path for path in named_alike if path.suffix not in (".fab", *OUTCOMES)]


def faber(*words: str | Path, status: int, settings: Settings | None = None) -> Result:
    """The last word is the program."""
    with tempfile.TemporaryDirectory(prefix="faber-test-") as folder:
        for path in data_files_of(Path(words[-1])):
            shutil.copy(path, folder)
        result = execute([FABER, *words], Path(folder), settings)
    if result.returncode != status or "Sanitizer" in result.stderr or "internal error" in result.stderr:
        raise failure(result, f"exit status {result.returncode}, expected {status}")
    return result


def failure(result: Result, reason: str) -> Failure:
    command = " ".join(str(word) for word in result.args[1:-1])
    return Failure(f"faber {command}: {reason}\n{result.stdout[-1500:]}{result.stderr[:3000]}")


def runs(program: Path, status: int) -> Iterator[Result]:
    yield faber("run", program, status=status)
    if not SANITIZED:  # there, compiling the C is most of the time of the tests
        yield faber("run", "--no-fuse", program, status=status, settings=UNOPTIMISED)


def expect_numbers(program: Path, expected: str) -> None:
    for result in runs(program, 0):
        if difference := first_difference(result.stdout, expected, is_precise=True):
            raise failure(result, difference)


def expect_text(program: Path, expected: str) -> None:
    for result in runs(program, 0):
        if result.stdout != expected:
            lines = difflib.unified_diff(
                expected.split("\n"), result.stdout.split("\n"), "expected", "found", n=1, lineterm=""
            )
            result.stdout = ""
            raise failure(result, "the output differs\n" + "\n".join(list(lines)[:60]))


def expect_error(program: Path, expected: str) -> None:
    command, place, *phrases = expected.splitlines()
    checked = faber("check", program, status=1 if command == "check" else 0)
    for result in [checked] if command == "check" else runs(program, 1):
        for phrase in [f"{program.name}:{place.removeprefix('line ')}", *phrases]:
            if not re.search(rf"(?<!\d){re.escape(phrase)}(?!\d)", result.stderr):
                raise failure(result, f"stderr lacks {phrase!r}")


def expect_marked_errors(program: Path) -> None:
    lines = program.read_text(encoding="utf-8", errors="replace").split("\n")
    marks = [
        (n, code, phrase) for n, line in enumerate(lines, 1) for code, phrase in MARK.findall(line.rstrip())
    ]
    errors = json.loads(faber("check", "--json", program, status=1 if marks else 0).stdout)
    problems = []
    for number, code, phrase in marks:
        for error in errors:
            texts = [error["message"], *(label["message"] for label in error["labels"]), *error["helps"]]
            is_here = (error.get("file"), error.get("line"), error["code"]) == (str(program), number, code)
            if is_here and any(phrase in text for text in texts):
                errors.remove(error)
                break
        else:
            problems.append(f"line {number}: missing {code} {phrase}")
    problems += [
        f"line {error.get('line')}: unexpected {error['code']} {error['message']}" for error in errors
    ]
    if problems:
        raise Failure("\n".join(problems))


def is_diagnostic(program: Path) -> bool:
    return program.parent.name == "diagnostics"


def outcomes_of(program: Path) -> list[Path]:
    return [path for suffix in OUTCOMES if (path := program.with_suffix(suffix)).exists()]


def judge(program: Path) -> str | None:
    """Gives what is wrong, if anything."""
    judges = {".expected": expect_numbers, ".stdout": expect_text, ".error": expect_error}
    try:
        if is_diagnostic(program):
            expect_marked_errors(program)
        elif not outcomes_of(program):
            return f"there is no {' or '.join(OUTCOMES)} file beside it"
        for outcome in outcomes_of(program):
            judges[outcome.suffix](program, outcome.read_bytes().decode(errors="surrogateescape"))
    except (Failure, subprocess.TimeoutExpired) as error:
        return str(error)
    return None


def programs_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path.with_suffix(".fab")]
    return [
        program for program in sorted(path.rglob("*.fab")) if is_diagnostic(program) or outcomes_of(program)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[ROOT / "tests"])
    parser.add_argument("-j", "--jobs", type=int, default=1, help="how many programs to run at once")
    parser.add_argument("-q", "--quiet", action="store_true", help="name the failures without their output")
    options = parser.parse_args()
    programs = [program for path in options.paths for program in programs_in(path.resolve())]
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for program, problem in zip(programs, pool.map(judge, programs)):
            if problem:
                failed += 1
                shown = problem.splitlines()[0] if options.quiet else problem.rstrip() + "\n"
                print(f"FAIL {os.path.relpath(program)}: {shown}", flush=True)
    print(f"{len(programs) - failed} passed, {failed} failed")
    return 1 if failed or not programs else 0


if __name__ == "__main__":
    sys.exit(main())
