"""Builds the chosen suites on all processors, and then times them one after another."""

import argparse
import contextlib
import importlib
import os
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from bench import machine, results
from bench.builds import FOLDER
from bench.processes import ROOT, Failure, Missing
from bench.results import Result
from bench.suites import SUITES
from bench.tables import Entries, Headline, Held, head, line
from bench.tools import FABER, PROCESSORS, Tools, on_processors

RESULTS = FOLDER / "results"
PAGES = [ROOT / "README.md", ROOT / "docs" / "performance.md"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench", description=__doc__, epilog=f"Suites: {', '.join(SUITES)}."
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="SUITE[/CASE]", help="by default every suite; in a case, * matches")
    add("--write", action="store_true", help="then rewrite the tables of the README and docs/performance.md")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--resume", action="store_true", help="leave out the suites that the last run completed")
    mode("--prepare", action="store_true", help="build, and time nothing")
    mode("--write-only", action="store_true", help="rewrite the tables from the saved results")
    add("--threads", type=positive, default=1, help="results are saved only with one")
    add("--rounds", type=positive, default=3, help="turns that each contender takes")
    options = parser.parse_intermixed_args(arguments)
    options.cases = {}
    for name in options.names or SUITES:
        suite, _, case = name.partition("/")
        if suite not in SUITES:
            parser.error(f"no suite is named {suite}; they are {', '.join(SUITES)}")
        options.cases.setdefault(suite, []).extend([case] if case else [])
    if PROCESSORS and options.threads > len(PROCESSORS):
        parser.error(f"there are only {len(PROCESSORS)} processors")
    if options.write and (options.prepare or options.threads > 1 or any(options.cases.values())):
        parser.error("--write takes whole suites, timed on one thread")
    return options


def limit_peers(threads: int) -> None:
    """They read this as they are imported."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = str(threads)
    # These would hold NumPy to an older processor's kernels.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    os.environ["JAX_PLATFORMS"] = "cpu"


@contextlib.contextmanager
def started(options: argparse.Namespace, suite: str) -> Iterator[Entries]:
    module, function = SUITES[suite].split(":")
    with tempfile.TemporaryDirectory(prefix="faber-bench-") as scratch:
        tools = Tools(suite, options.cases[suite], options.threads, options.rounds, Path(scratch))
        try:
            yield getattr(importlib.import_module(f"bench.{module}"), function)(tools)
        except ModuleNotFoundError as error:
            raise Missing(f"it needs the Python package {error.name}") from error


def succeeds_in_building(options: argparse.Namespace, suite: str) -> bool:
    began, problem = time.monotonic(), None
    try:
        with started(options, suite) as entries:
            next(entries)
    except Exception as error:
        problem = error
    print(f"{suite}: {problem or f'built in {time.monotonic() - began:.0f} s'}", file=sys.stderr)
    return problem is None or isinstance(problem, Missing)


def record(entries: Entries, result: Result) -> None:
    """Prints each entry as it comes, with any target that it misses."""
    columns: list[str] = []
    for entry in entries:
        if isinstance(entry, Headline):
            result.headlines.append(entry.row())
        elif isinstance(entry, str):
            result.entries.append(entry)
            columns = []
            print(f"\n{entry}", flush=True)
        elif entry:
            result.entries.append({column: str(cell) for column, cell in entry.items()})
            if columns != [*entry]:
                columns = [*entry]
                print(f"\n{head(columns)}")
            cells = entry.values()
            shown = (f"{c} (misses {c.miss})" if isinstance(c, Held) and c.miss else str(c) for c in cells)
            print(line(shown), flush=True)


def succeeds_in_measuring(options: argparse.Namespace, suite: str, result: Result) -> bool:
    """A suite that fails does not end the run. None of its figures are kept."""
    began, reason, has_failed = time.monotonic(), "", False
    print(f"\n## {suite}", flush=True)
    try:
        with on_processors(options.threads), started(options, suite) as entries:
            record(entries, result)
        result.is_complete = True
    except Missing as missing:
        reason = str(missing)
    except Exception as error:
        print(error if isinstance(error, Failure) else traceback.format_exc(), file=sys.stderr)
        reason, has_failed = "it failed", True
    if reason:
        result.entries, result.headlines = [results.not_measured(suite, reason)], []
    print(
        f"\n{results.not_measured(suite, reason) if reason else f'It took {time.monotonic() - began:.0f} s.'}"
    )
    if options.threads == 1 and not options.cases[suite]:
        results.save(RESULTS, suite, result)
    return not has_failed


def run(options: argparse.Namespace) -> list[str]:
    """Gives the suites that failed."""
    limit_peers(options.threads)
    here = partial(Result, machine.processor(), machine.versions())
    before = results.saved(RESULTS) if options.resume else {}
    done = [suite for suite, result in before.items() if result.is_complete and result.is_comparable(here())]
    suites = [suite for suite in options.cases if suite not in done]
    if not (options.names or options.resume or options.prepare or options.threads > 1):
        shutil.rmtree(RESULTS, ignore_errors=True)
    with ProcessPoolExecutor(len(PROCESSORS) or None) as pool:
        are_built = list(pool.map(partial(succeeds_in_building, options), suites))
    if options.prepare:
        return [suite for suite, is_built in zip(suites, are_built) if not is_built]
    print(f"{here().processor}, {options.threads} thread(s). {here().versions}.")
    return [suite for suite in suites if not succeeds_in_measuring(options, suite, here())]


def write_pages() -> None:
    found = results.saved(RESULTS)
    if not found:
        sys.exit(f"bench: there are no results in {RESULTS}")
    in_order = {suite: found[suite] for suite in SUITES if suite in found}
    for page in PAGES:
        page.write_text(results.filled(page.read_text(encoding="utf-8"), in_order), encoding="utf-8")


def main() -> None:
    options = parse(sys.argv[1:])
    if not (options.write_only or FABER.is_file()):
        sys.exit(f"bench: there is no compiler at {FABER}; run `make`, or set FABER")
    failed = [] if options.write_only else run(options)
    if options.write or options.write_only:
        write_pages()
    if failed:
        sys.exit(f"bench: these failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
