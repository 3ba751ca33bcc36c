"""A program that recurses, grows or runs without end is stopped with a message. Every run here is capped."""

import contextlib
import os
import resource
import signal
import subprocess
import time

from exhaustion.support import HERE, MEGABYTE, BuiltProgramTest, scarce_memory, set_limits, uses_limits
from harness import TIME_LIMIT, environment

TOO_DEEP = r"endless\.fab:\d+:\d+: error: recursion is too deep"
NO_MEMORY = r"endless\.fab:\d+:\d+: error: out of memory: cannot allocate "
INTERRUPTS = {signal.SIGINT: "interrupted", signal.SIGTERM: "terminated", signal.SIGHUP: "hung up"}
NEVER = 10**15
CAPS = {resource.RLIMIT_CPU: 60, resource.RLIMIT_CORE: 0}


class EndlessTest(BuiltProgramTest):
    source = HERE / "endless.fab"

    def capped(self, action, size, limits=None, stdin=subprocess.DEVNULL, **settings):
        return subprocess.run(
            [self.program, action, str(size)],
            env=environment({"FABER_THREADS": 4, **settings}),
            stdin=stdin,
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT,
            preexec_fn=lambda: set_limits({**CAPS, resource.RLIMIT_AS: 128 * MEGABYTE, **(limits or {})}),
            check=False,
        )

    def stops(self, result, pattern):
        self.fails(result)
        self.assertRegex(result.stderr, rf"\A.*{pattern}.*\n\Z")

    @uses_limits
    def test_recursion_with_small_frames_large_frames_and_on_workers(self):
        for action, answer in {"recurse": "1.0\n", "wide": "0.0\n", "rows": "1.0\n"}.items():
            with self.subTest(action):
                self.assertEqual(self.succeeds(self.capped(action, 1)), answer)
                self.stops(self.capped(action, -1), TOO_DEEP)

    @uses_limits
    def test_recursion_on_the_first_thread_when_no_other_can_start(self):
        settings = {"LD_PRELOAD": scarce_memory(self.folder), "REFUSE_THREADS": 1}
        for stack in (MEGABYTE // 4, 8 * MEGABYTE):
            for action in ("recurse", "wide", "rows"):
                with self.subTest(action, stack=stack):
                    self.stops(self.capped(action, -1, {resource.RLIMIT_STACK: stack}, **settings), TOO_DEEP)

    @uses_limits
    def test_a_very_deep_value_is_freed_but_too_deep_to_compare_or_show(self):
        self.assertEqual(self.succeeds(self.capped("drop", 400_000)), "399999\n")
        self.assertEqual(self.succeeds(self.capped("compare", 1000)), "true\n")
        for action in ("compare", "show"):
            with self.subTest(action):
                self.stops(self.capped(action, 400_000), TOO_DEEP)

    @uses_limits
    def test_values_that_grow_without_end(self):
        for action in ("drop", "list", "text"):
            with self.subTest(action):
                self.stops(self.capped(action, NEVER), NO_MEMORY)
        with open("/dev/zero", "rb") as zeros:
            self.stops(self.capped("line", 0, stdin=zeros), NO_MEMORY + "a whole line")

    @contextlib.contextmanager
    def running(self, action, ignored=None):
        def prepare():
            set_limits(CAPS)
            for number in INTERRUPTS:
                signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

        with subprocess.Popen(
            [self.program, action, str(NEVER)],
            cwd=self.folder,
            env=environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=prepare,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def await_spinning(self, process):
        mark = self.folder / "ready.npy"
        while not mark.exists() and process.poll() is None:
            time.sleep(0.01)
        mark.unlink()

    def test_an_interrupt_keeps_what_was_printed(self):
        for number, word in INTERRUPTS.items():
            with self.subTest(word), self.running("spin") as process:
                self.await_spinning(process)
                process.send_signal(number)
                self.assertEqual(process.communicate(timeout=TIME_LIMIT), ("started\n", f"error: {word}\n"))
                self.assertEqual(process.returncode, -number)

    def test_a_hang_up_that_is_ignored_stays_ignored(self):
        with self.running("spin", ignored=signal.SIGHUP) as process:
            self.await_spinning(process)
            process.send_signal(signal.SIGHUP)
            process.send_signal(signal.SIGTERM)
            self.assertEqual(process.wait(timeout=TIME_LIMIT), -signal.SIGTERM)

    def test_an_interrupt_does_not_wait_for_a_reader_that_has_stalled(self):
        with self.running("count") as process:
            os.read(process.stdout.fileno(), 1)
            time.sleep(0.2)  # the pipe fills, though the outcome is the same if it has not
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(timeout=TIME_LIMIT), -signal.SIGINT)
            self.assertEqual(process.stderr.read(), "error: interrupted\n")
