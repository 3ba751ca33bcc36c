"""Ctrl-C, kills and closed pipes: each command ends as the signal says, and leaves no file or process."""

import os
import signal
import subprocess
import sys
import unittest

from faults.support import INTERRUPTS, PRINTING_COMMANDS, WAITING, FaultTest

NO_CACHE = {"FABER_CACHE": "/dev/null/cache"}


class SignalsTest(FaultTest):
    def assert_interrupted(self, process, number):
        process.send_signal(number)
        result = self.finish(process)
        self.assertEqual((result.returncode, result.stderr), (-number, "faber: interrupted\n"))
        self.assertEqual(self.leftovers(), [])
        return result

    def test_in_the_c_compiler(self):
        self.write("a.fab", 'test "t" { assert true }')
        cases = [("run a.fab", number, {}) for number in INTERRUPTS]
        for line in ("run a.fab", "build a.fab -o out", "test a.fab", "doctor"):
            cases += [(line, signal.SIGINT, {}), (line, signal.SIGTERM, NO_CACHE)]
        for line, number, settings in cases:
            with self.subTest(line, number=number, settings=settings):
                self.assert_interrupted(self.start_and_stall(*line.split(), settings=settings), number)
                self.assert_hung_up(self.stage)
                self.assertFalse((self.folder / "out").exists())

    def test_a_killed_build_stops_its_c_compiler_and_is_redone(self):
        for settings in ({}, NO_CACHE):
            process = self.start_and_stall("run", "a.fab", settings=settings)
            os.killpg(process.pid, signal.SIGKILL)
            self.finish(process)
            self.assert_hung_up(self.stage)
            self.assertEqual(len(self.leftovers()), 1)
            self.runs(1, **settings)

    def test_in_faber_itself(self):
        for command in ("run", "check", "format", "emit", "test"):
            source = self.pipe("piped.fab")
            process = self.start(command, source)
            with source.open("w"):
                self.assert_interrupted(process, signal.SIGINT)

    def test_while_its_output_is_not_being_read(self):
        self.write("a.fab", f'print "{"x" * 200_000}"')
        process = self.start("emit", "a.fab", "-o", self.pipe("out"))
        with (self.folder / "out").open():
            self.assert_interrupted(process, signal.SIGINT)

    def test_in_the_program(self):
        self.write("a.fab", WAITING)
        for number, settings in ((signal.SIGINT, {}), (signal.SIGTERM, NO_CACHE)):
            pipe = self.pipe("in")
            process = self.start("run", "a.fab", settings=settings)
            with pipe.open("w"):
                process.send_signal(number)
                self.assertEqual((self.finish(process).returncode, self.leftovers()), (-number, []))

    def test_in_a_test(self):
        self.write("a.fab", WAITING)
        for number, settings in ((signal.SIGKILL, {}), (signal.SIGINT, {}), (signal.SIGINT, NO_CACHE)):
            pipe = self.pipe("in")
            process = self.start("test", "a.fab", settings=settings)
            with pipe.open("wb", buffering=0) as writer:
                if number == signal.SIGKILL:
                    process.kill()
                    self.finish(process)
                else:
                    self.assertNotIn("FAIL", self.assert_interrupted(process, number).stdout)
                self.assert_hung_up(writer)

    @unittest.skipUnless(sys.version_info >= (3, 11), "needs `process_group`")
    def test_a_suspended_build_carries_on(self):
        # The system ignores Ctrl-Z in a group that has no parent in its session.
        process = self.start_and_stall("run", "a.fab", process_group=0, start_new_session=False)
        process.send_signal(signal.SIGTSTP)
        self.assertTrue(os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]))
        process.send_signal(signal.SIGCONT)
        self.resume()
        self.assertEqual(self.succeeds(self.finish(process)), "hello\n")

    def test_an_ignored_signal_stays_ignored(self):
        process = self.start_and_stall(
            "run", "a.fab", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
        )
        process.send_signal(signal.SIGHUP)
        self.resume()
        self.assertEqual(self.succeeds(self.finish(process)), "hello\n")

    def test_what_the_c_compiler_leaves_running_is_stopped(self):
        pipe = self.pipe("stalled")
        self.wrapper("exec 3> stalled; sleep 1000 &")
        process = self.start("run", "a.fab")
        with pipe.open() as reader:
            self.assertEqual(self.succeeds(self.finish(process)), "hello\n")
            self.assert_hung_up(reader)

    def test_a_closed_pipe_ends_each_command(self):
        request = self.prepare_printing()
        for line in PRINTING_COMMANDS:
            reader, writer = os.pipe()
            os.close(reader)
            with self.subTest(line), request.open() as stdin:
                process = self.start(*line.split(), settings=NO_CACHE, stdin=stdin, stdout=writer)
                os.close(writer)
                result = self.finish(process)
                self.assertEqual(result.returncode, 1 if line == "run a.fab" else -signal.SIGPIPE)
                self.assertRegex(result.stderr, r"\A[^\n]*cannot write[^\n]*Broken pipe\n\Z")
                self.assertEqual(self.leftovers(), [])

    def test_a_closed_stdout_is_an_error(self):
        self.write("a.fab", 'test "t" { assert true }')
        process = self.start("test", "a.fab", stdout=subprocess.DEVNULL, preexec_fn=lambda: os.close(1))
        self.fails(self.finish(process), "cannot write `stdout`: Bad file descriptor")
        self.assertNotIn(b"a.fab", (self.entries / "lock").read_bytes())
