#!/usr/bin/env python3
"""Runs random programs, fused against --no-fuse and gradients against forward mode and differences.

tests/random_programs/run.py --count 20000 --quick    # seeds 0 to 19,999, compiled by tcc
tests/random_programs/run.py --show 1234       # the program of one seed
tests/random_programs/run.py --library --quick   # calls of each function of std/ that has a rule
tests/random_programs/run.py --sparse --quick    # sparse Jacobians and Hessians against dense ones
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import library
import patterns
from judging import QUICK, Outcome, judge, numbers_of

import programs
from harness import FABER, Settings, execute

CASES_PER_PROGRAM = 8


def run_batch(program_text: Callable[[range], str], seeds: range, settings: Settings) -> list[Outcome]:
    outputs = []
    with tempfile.TemporaryDirectory(prefix="faber-random-") as folder:
        program = Path(folder) / "random.fab"
        program.write_text(program_text(seeds), encoding="utf-8")
        for options in ([], ["--no-fuse"]):
            # The reference needs no speed, and tcc shares no fault with the usual compiler.
            is_quick = options and shutil.which("tcc")
            result = execute([FABER, "run", *options, program], Path(folder), QUICK if is_quick else settings)
            if result.returncode == 0 and len(result.stdout.splitlines()) == len(seeds):
                outputs.append(numbers_of(result.stdout))
            elif len(seeds) == 1:
                return [
                    Outcome(
                        seeds[0],
                        f"run {' '.join(options)}: status {result.returncode}\n{result.stderr[:1000]}",
                    )
                ]
            else:
                half = len(seeds) // 2
                return run_batch(program_text, seeds[:half], settings) + run_batch(
                    program_text, seeds[half:], settings
                )
    return [judge(*case) for case in zip(seeds, *outputs)]


def run_seeds(
    program_text: Callable[[range], str], seeds: range, jobs: int, is_quick: bool
) -> Iterator[Outcome]:
    batches = [seeds[start : start + CASES_PER_PROGRAM] for start in range(0, len(seeds), CASES_PER_PROGRAM)]
    with ThreadPoolExecutor(jobs) as pool:
        for outcomes in pool.map(
            lambda batch: run_batch(program_text, batch, QUICK if is_quick else {}), batches
        ):
            yield from outcomes


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300, help="how many programs to run")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--show", type=int, metavar="SEED", help="print that seed's program, and run nothing")
    parser.add_argument("--quick", action="store_true", help="compile the C with tcc, not the usual compiler")
    parser.add_argument("--library", action="store_true", help="take the cases of library.py")
    parser.add_argument("--sparse", action="store_true", help="take the cases of patterns.py")
    options = parser.parse_args()
    program_text = (library if options.library else patterns if options.sparse else programs).program_text
    if options.show is not None:
        print(program_text(range(options.show, options.show + 1)))
        return 0
    faults = rough = 0
    for done, outcome in enumerate(
        run_seeds(
            program_text, range(options.first, options.first + options.count), options.jobs, options.quick
        ),
        1,
    ):
        faults += bool(outcome.fault)
        rough += not outcome.is_smooth
        if outcome.fault:
            print(f"seed {outcome.seed}: {outcome.fault}", flush=True)
        if done % 200 == 0 or done == options.count:
            print(f"{done} programs, {faults} faults, {rough} too rough for finite differences", flush=True)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
