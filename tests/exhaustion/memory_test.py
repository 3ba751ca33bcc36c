"""Whichever allocation fails, a program either carries on or says so, with its place."""

import itertools
import re
import resource
import subprocess
from pathlib import Path

from exhaustion.support import HERE, MEGABYTE, BuiltProgramTest, scarce_memory, set_limits, uses_limits
from harness import TIME_LIMIT, environment

SOURCE = HERE / "allocations.fab"
HELPERS = {"tapes": "settle"}
THREADED = {"sorts", "products", "rows"}
LOADER_FAILED = 127


def function_at(line):
    above = SOURCE.read_text(encoding="utf-8").splitlines()[:line]
    return [found[1] for text in above if (found := re.match(r"(?:fn )?(\w+)[( ]", text))][-1]


@uses_limits
class MemoryTest(BuiltProgramTest):
    source = SOURCE

    def attempt(self, threads=1, limits=None, **settings):
        return subprocess.run(
            [self.program, "12"],
            cwd=self.folder,
            env=environment({"FABER_THREADS": threads, **settings}),
            input="a line\n",
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT,
            preexec_fn=lambda: set_limits(limits or {}),
            check=False,
        )

    def failing_step(self, result, whole):
        """The function that ran out of memory, or None."""
        self.assertEqual([path.name for path in Path(self.folder).glob(".*")], [])
        if result.returncode == 0:
            self.assertEqual((result.stdout, result.stderr), (whole, ""))
            return None
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertTrue(whole.startswith(result.stdout), result.stdout)
        last = ["main", *result.stdout.split()][-1]
        found = re.fullmatch(r"(?:.*allocations\.fab:(\d+):\d+: )?error: .*memory.*\n", result.stderr)
        self.assertTrue(found and (found[1] or last == "main"), result.stderr)
        if found[1]:
            self.assertIn(function_at(int(found[1])), (last, HELPERS.get(last), "main"), result.stderr)
        return last

    def test_each_allocation_fails_in_turn(self):
        whole = self.succeeds(self.attempt())
        shim = scarce_memory(self.folder)
        steps = set()
        # The pool asks again after a refusal, and with nothing refused after it the program may carry on.
        for first in range(1, 10000):
            for count in (2, 10**9):
                result = self.attempt(LD_PRELOAD=shim, REFUSE_FROM=first, REFUSE_COUNT=count)
                steps.add(self.failing_step(result, whole))
            if result.returncode == 0:
                break
        self.assertLessEqual(set(whole.split()[::2]), steps)

    def test_allocations_fail_on_worker_threads(self):
        whole = self.succeeds(self.attempt())
        shim = scarce_memory(self.folder)

        def step_at(first):
            result = self.attempt(threads=4, LD_PRELOAD=shim, REFUSE_FROM=first, REFUSE_COUNT=10**9)
            return self.failing_step(result, whole)

        # Threads are used only in the last steps.
        first = next(first for first in range(1, 10000, 10) if step_at(first) in THREADED)
        steps = set(itertools.takewhile(bool, map(step_at, range(first, 10000))))
        self.assertLessEqual(THREADED - {"sorts"}, steps)

    def test_the_same_results_when_no_thread_can_start(self):
        alone = self.attempt(threads=16, LD_PRELOAD=scarce_memory(self.folder), REFUSE_THREADS=1)
        self.assertEqual(self.succeeds(alone), self.succeeds(self.attempt(threads=16)))

    def test_limits_on_memory(self):
        whole = self.succeeds(self.attempt())
        for limit in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
            outcomes = set()
            for megabytes in (1, 2, 4, 5, 6, 7, 8, 10, 12, 16, 24, 48, 1024):
                with self.subTest(limit=limit, megabytes=megabytes):
                    result = self.attempt(threads=16, limits={limit: megabytes * MEGABYTE})
                    if result.returncode != LOADER_FAILED and (megabytes > 4 or limit != resource.RLIMIT_AS):
                        outcomes.add(self.failing_step(result, whole) is None)
            self.assertEqual(outcomes, {True, False})
