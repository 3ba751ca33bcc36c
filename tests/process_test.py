"""A compiled program among other processes: its streams, its stack, its memory and its end."""

import os
import re
import resource
import subprocess
import time
from pathlib import Path

from harness import FABER, TIME_LIMIT, FaberTest, environment, execute

PROGRAM = """
import from "std:io" io
import from "std:make" make
import from "std:time" time

fn depth(int n) → int {
    return n ≡ 0 ? 0 : 1 + depth(n - 1)
}

main args argv {
    const int n ← argv[1] ↦ int
    if argv[0] ≡ "count" {
        for range 0‥n const i {
            print i
        }
    } elif argv[0] ≡ "interleave" {
        print "a"
        warn "b"
        print "c"
        panic "d"
    } elif argv[0] ≡ "echo" {
        for range 0‥n const i {
            print "<" + read line + ">"
        }
    } elif argv[0] ≡ "recurse" {
        print depth(n)
    } elif argv[0] ≡ "grow" {
        var list<string> words ← vacua
        for range 0‥n const i {
            words ← "a b §"(i % 7).split(" ")
        }
        print words.length()
    } elif argv[0] ≡ "save" {
        while true {
            io.save("kept.npy", make.full<tf32[n]>(2.0))
        }
    } elif argv[0] ≡ "load" {
        print io.load<tf32[_]>(argv[2]).mean()
    } else {
        print time.now()
    }
}
"""


class ProcessTest(FaberTest):
    def setUp(self):
        super().setUp()
        self.program = self.folder / "program"
        self.succeeds(self.faber("build", self.write("program.fab", PROGRAM), "-o", self.program))

    def run_program(self, *words, stdin="", **settings):
        return execute([self.program, *words], self.folder, settings, stdin)

    def start(self, *words, **options):
        return subprocess.Popen([self.program, *words], cwd=self.folder, env=environment(), **options)

    def test_the_two_streams_keep_their_order(self):
        with self.start("interleave", "0", stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            output, _ = process.communicate(timeout=TIME_LIMIT)
        self.assertRegex(output.decode(), r"^a\nb\nc\n.*program\.fab:\d+:\d+: error: d\n$")
        self.assertEqual(process.returncode, 1)

    def test_a_closed_pipe_is_reported(self):
        with self.start("count", "1000000000000", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            self.assertEqual(process.stdout.readline(), b"0\n")
            process.stdout.close()
            self.assertEqual(process.stderr.read(), b"error: cannot write to standard output: Broken pipe\n")
        self.assertEqual(process.returncode, 1)

    def test_a_full_disk_is_reported(self):
        if not Path("/dev/full").exists():
            self.skipTest("there is no /dev/full")
        with (
            open("/dev/full", "wb") as full,
            self.start("count", "3", stdout=full, stderr=subprocess.PIPE) as process,
        ):
            self.assertIn(b"cannot write to standard output", process.stderr.read())
        self.assertEqual(process.returncode, 1)

    def test_lines_lose_their_endings(self):
        self.assertEqual(self.succeeds(self.run_program("echo", "4", stdin="é\r\n\nz")), "<é>\n<>\n<z>\n<>\n")

    def test_deep_recursion_works_and_endless_recursion_is_reported(self):
        self.assertEqual(self.succeeds(self.run_program("recurse", "1000000")), "1000000\n")
        self.fails(self.run_program("recurse", "-1"), "program.fab:5:", "recursion is too deep")

    def test_a_steady_loop_takes_no_more_memory(self):
        short, long = (self.run_program("grow", turns, FABER_STATS="1").stderr for turns in ("10", "10000"))
        self.assertTrue(re.fullmatch(r"kernels=\d+ allocations=\d+ peak_bytes=\d+\n", short), short)
        self.assertEqual(short, long)

    def test_a_checkpoint_survives_a_kill_and_a_failed_save(self):
        with self.start("save", "2000000") as process:
            while not (self.folder / "kept.npy").exists() and process.poll() is None:
                time.sleep(0.01)
            process.kill()
        self.assertEqual(self.succeeds(self.run_program("load", "0", "kept.npy")), "2.0\n")

        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        with self.start("save", "5000", stderr=subprocess.PIPE, preexec_fn=limit_files) as process:
            self.assertIn(b"cannot save `kept.npy`: File too large", process.stderr.read())
        self.assertEqual(self.succeeds(self.run_program("load", "0", "kept.npy")), "2.0\n")

    def test_data_may_come_through_a_pipe(self):
        self.assertEqual(self.succeeds(self.run_program("load", "0", "/dev/stdin", stdin="1\n2\n")), "1.5\n")

    def test_bytes_that_are_not_text_are_refused(self):
        self.fails(self.run_program(os.fsdecode(b"\xff"), "0"), "argument 1", "not UTF-8")

    def test_the_clock_counts_from_1970(self):
        self.assertAlmostEqual(
            float(self.succeeds(self.run_program("now", "0"))), time.time(), delta=TIME_LIMIT
        )

    def test_writing_to_an_open_descriptor_keeps_what_its_file_holds(self):
        self.write(
            "p.fab", 'import from "std:io" io\nmain args words { io.write_text(words[0], "middle\\n") }'
        )
        for path, number in (("/dev/stderr", 2), ("/dev/fd/7", 7)):
            log = self.write("log", "first\n")
            script = f'{{ "$0" run p.fab -- {path}; echo last >&{number}; }} {number}>> log'
            self.succeeds(execute(["sh", "-c", script, FABER], self.folder))
            self.assertEqual(log.read_text(), "first\nmiddle\nlast\n")
