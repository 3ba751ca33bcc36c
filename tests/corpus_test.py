#!/usr/bin/env python3
"""The public corpus: `corpus/` of github.com/faberlang/examples at commit 4b20a5bc. It is not ours to include,
so the test runs only when $FABER_CORPUS names that folder. For a report: `tests/corpus_test.py FOLDER [PART…]`,
where each PART picks the programs whose path contains it.

A program is *refused* if `faber check` names a construct, type or library that we leave out. Every other one
counts. It passes if it prints its `.expected` file; without one, if it ends as its header says it should."""

from __future__ import annotations

import json
import os
import re
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import FABER, execute, first_difference

REQUIRED_RATE = 0.98
LEFT_OUT = re.compile(r"E013[01] |`(norma|faber):")

# The corpus gives these outcomes only in prose.
REJECTED = re.compile(r"-reject\.fab$|-error\.fab$|^protecta/")
EXIT_STATUS = {"exitus/exitus.fab": 1, "operatores/numerus-overflow.fab": 1}
# Their `.expected` files hold what they cannot print: the result of a device run, and a sum that traps.
OUTPUT_NOT_GIVEN = {"operatores/numerus-overflow.fab", "tensor-fragment/tiny-linear-device/src/main.fab"}
FAILS_WHEN_CHECKED_OR_RUN = {"tensor/method-errors.fab"}
ARGUMENTS = {"cli/cli.fab": ["greet", "Marcus"], "operandus/operandus.fab": ["input", "extra"]}


def difference(found: str, expected: str) -> str | None:
    """Exact, except for the last digits of floats: upstream computes `f32` in double precision."""
    found, expected = found.rstrip("\n"), expected.rstrip("\n")
    floats = re.compile(r"\d+\.\d+")
    if floats.sub("0.0", found) == floats.sub("0.0", expected):
        return first_difference(" ".join(floats.findall(found)), " ".join(floats.findall(expected)))
    for number, (line, goal) in enumerate(zip(found.split("\n"), expected.split("\n")), 1):
        if floats.sub("0.0", line) != floats.sub("0.0", goal):
            return f"line {number} is {line!r}, not {goal!r}"
    return f"{len(found.splitlines())} lines, not {len(expected.splitlines())}"


def judge(corpus: Path, name: str) -> tuple[str, str]:
    """Gives "passed", "failed" or "refused", and the reason."""
    program = corpus / name
    checked = execute([FABER, "check", "--json", program])
    if checked.returncode not in (0, 1) or not checked.stdout:
        return "failed", f"check ended with {checked.returncode}: {checked.stderr[-200:]}"
    errors = [
        f"{error['code']} {error['message']} (line {error.get('line')})"
        for error in json.loads(checked.stdout)
    ]
    for error in filter(LEFT_OUT.search, errors):
        return "refused", error
    if REJECTED.search(name):
        return ("passed", "") if errors else ("failed", "accepted, but upstream rejects it")
    if errors:
        return ("passed", "") if name in FAILS_WHEN_CHECKED_OR_RUN else ("failed", errors[0])

    result = execute([FABER, "run", program, "--", *ARGUMENTS.get(name, [])])
    if result.returncode != (1 if name in FAILS_WHEN_CHECKED_OR_RUN else EXIT_STATUS.get(name, 0)):
        return "failed", f"run ended with {result.returncode}: {result.stderr.strip()[:200]}"
    expected = program.with_suffix(".expected")
    has_output = expected.exists() and name not in OUTPUT_NOT_GIVEN
    reason = difference(result.stdout, expected.read_text(encoding="utf-8")) if has_output else None
    if not reason and re.search(r"^proba", program.read_text(encoding="utf-8"), re.MULTILINE):
        tested = execute([FABER, "test", program])
        reason = f"its tests fail: {(tested.stdout + tested.stderr)[-200:]}" if tested.returncode else None
    return ("failed", reason) if reason else ("passed", "")


def survey(corpus: Path, parts: list[str]) -> tuple[float, str]:
    """Gives the share of the counted programs that pass, and a report."""
    names = sorted(str(path.relative_to(corpus)) for path in corpus.rglob("*.fab"))
    names = [name for name in names if not parts or any(part in name for part in parts)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda name: judge(corpus, name), names))
    lines = [
        f"{verdict} {name}: {reason}"
        for kind in ("refused", "failed")
        for name, (verdict, reason) in zip(names, verdicts)
        if verdict == kind
    ]
    passed = sum(verdict == "passed" for verdict, _ in verdicts)
    counted = sum(verdict != "refused" for verdict, _ in verdicts)
    rate = passed / counted if counted else 0.0
    lines.append(f"{passed} of {counted} pass ({rate:.1%}); {len(names) - counted} more are refused by name")
    return rate, "\n".join(lines)


@unittest.skipUnless(os.environ.get("FABER_CORPUS"), "FABER_CORPUS is not set")
class CorpusTest(unittest.TestCase):
    def test_nearly_all_pass(self):
        rate, report = survey(Path(os.environ["FABER_CORPUS"]).resolve(), [])
        self.assertGreaterEqual(rate, REQUIRED_RATE, report)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    share, text = survey(Path(sys.argv[1]).resolve(), sys.argv[2:])
    print(text)
    sys.exit(share < REQUIRED_RATE)
