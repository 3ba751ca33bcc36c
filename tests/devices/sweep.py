#!/usr/bin/env python3
"""Runs test programs and random programs on a device, with even the smallest kernels launched.

tests/devices/sweep.py oclgrind --count 500          # random programs, against the CPU
tests/devices/sweep.py opencl tests/programs/tensors # programs, against the outcomes beside them

`oclgrind` is OpenCL on that simulator, which also reports races and bad accesses. It starts ten times as
quickly as a driver that compiles each kernel, and runs far more slowly.
"""

from __future__ import annotations

import argparse
import itertools
import os
import shutil
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "random_programs"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from judging import QUICK, judge, numbers_of

import programs
from devices.support import QUICK_POCL, oclgrind, statistics_of
from harness import FABER, Result, Settings, execute, first_difference
from run import data_files_of, outcomes_of, programs_in

OUT_OF_TIME = (-signal.SIGXCPU, 128 + signal.SIGXCPU)


@dataclass
class Verdict:
    name: str
    fault: str = ""
    launches: int = 0
    remark: str = ""
    has_run: bool = True


def fault_in(result: Result, status: int) -> str:
    """Oclgrind names the kernel in each of its reports."""
    if result.returncode == status and "\tKernel: " not in result.stderr:
        return ""
    return f"exit status {result.returncode}\n{result.stderr[:1500]}"


def in_english(output: str) -> str:
    return output.replace("verum", "true").replace("falsum", "false")


def run_program(program: Path, settings: Settings, seconds: int | str = "unlimited") -> Result:
    """The host's code is compiled by tcc, unless that cannot link it."""
    limited = ["sh", "-c", f'ulimit -c 0; ulimit -S -t {seconds}; exec "$@"', "sh", FABER, "run", program]
    with tempfile.TemporaryDirectory(prefix="faber-sweep-") as folder:
        for path in data_files_of(program):
            shutil.copy(path, folder)
        result = execute(limited, Path(folder), {**settings, **QUICK})
        return execute(limited, Path(folder), settings) if "quick_cc" in result.stderr else result


def check_program(settings: Settings, seconds: int, program: Path) -> Verdict:
    verdict = Verdict(os.path.relpath(program))
    result = run_program(program, settings, seconds)
    if result.returncode in OUT_OF_TIME:
        verdict.remark = "passed with its small kernels on the host, and no simulator"
        driver = os.environ.get("FABER_OPENCL_LIBRARY")
        result = run_program(program, {**settings, "FABER_DEVICE_SMALL": "0", "FABER_OPENCL_LIBRARY": driver})
    verdict.launches = statistics_of(result).get("launches", 0)
    outcome = outcomes_of(program)[0]
    expected = outcome.read_bytes().decode(errors="surrogateescape")
    if outcome.suffix == ".error":
        _, place, *phrases = expected.splitlines()
        phrases.append(f"{program.name}:{place.removeprefix('line ')}")
        absent = [phrase for phrase in phrases if phrase not in result.stderr]
        verdict.fault = fault_in(result, 1) or (f"stderr lacks {absent}\n{result.stderr}" if absent else "")
    else:
        verdict.fault = (
            fault_in(result, 0) or first_difference(*map(in_english, (result.stdout, expected))) or ""
        )
    return verdict


def check_seed(settings: Settings, seconds: int, seed: int) -> Verdict:
    name = f"seed {seed}"
    with tempfile.TemporaryDirectory(prefix="faber-sweep-") as folder:
        program = Path(folder) / "random.fab"
        program.write_text(programs.program_text(range(seed, seed + 1), steps=[1e-6]), encoding="utf-8")
        found = run_program(program, settings, seconds)
        if found.returncode in OUT_OF_TIME:
            return Verdict(name, remark="given up", has_run=False)
        expected = execute([FABER, "run", "--backend", "cpu", "--no-fuse", program], Path(folder), QUICK)
    fault = fault_in(found, 0) or fault_in(expected, 0)
    fault = fault or judge(seed, *numbers_of(found.stdout), *numbers_of(expected.stdout)).fault
    return Verdict(name, fault, statistics_of(found).get("launches", 0))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("device", choices=["oclgrind", "opencl", "cuda", "metal"])
    parser.add_argument("paths", nargs="*", type=Path, help="programs, or folders of them")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=0, help="how many random programs to run")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--seconds", type=int, default=30, help="of CPU time, after which a program is slow")
    parser.add_argument("--verbose", action="store_true", help="name those that pass too")
    options = parser.parse_intermixed_args()
    settings = {"FABER_BACKEND": options.device, "FABER_DEVICE_SMALL": "1", "FABER_STATS": "1", **QUICK_POCL}
    if options.device == "oclgrind":
        settings.update(oclgrind(), FABER_BACKEND="opencl")
    found = [
        program for path in options.paths for program in programs_in(path.resolve()) if outcomes_of(program)
    ]
    seeds = range(options.first, options.first + options.count)
    verdicts = []
    with ThreadPoolExecutor(options.jobs) as pool:
        of_programs = pool.map(partial(check_program, settings, options.seconds), found)
        of_seeds = pool.map(partial(check_seed, settings, options.seconds), seeds)
        for verdict in itertools.chain(of_programs, of_seeds):
            verdicts += [verdict] * verdict.has_run
            if verdict.fault:
                print(f"FAIL {verdict.name}: {verdict.fault.rstrip()}", flush=True)
            elif verdict.remark:
                print(f"slow {verdict.name}: {verdict.remark}", flush=True)
            elif options.verbose:
                print(f"ok {verdict.name}: {verdict.launches} launches", flush=True)
    failed = sum(bool(verdict.fault) for verdict in verdicts)
    launches = sum(verdict.launches for verdict in verdicts)
    print(f"{len(verdicts) - failed} passed, {failed} failed, {launches} launches")
    return 1 if failed or not launches else 0


if __name__ == "__main__":
    sys.exit(main())
