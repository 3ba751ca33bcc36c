"""A disk that fills, or a kill, while a file is being replaced: the old file stays, and nothing else does."""

import os
import resource
import signal
import sys
import unittest
from pathlib import Path

from faults.support import COMPILER, NOBODY, PRINTING_COMMANDS, FaultTest, limited
from harness import FABER, execute

UNTIDY = "@ public\nfn   one() → f32 { return 1 }\n"
SAVER = """
    import from "std:io" io
    import from "std:make" make

    main args words {
        if words[0] ≡ "text" {
            io.write_text("work/kept.txt", "new")
        } else {
            io.save(words[0], make.full<tf32[300, 3]>(2.0))
        }
    }
"""
SAVED = ("kept.npy", "kept.npz", "kept.safetensors", "kept.csv.gz")
# Each command line, and which of its files the fault is to hit.
WRITERS = (
    ("format work/a.fab", 1),
    ("emit work/a.fab -o work/old", 1),
    ("build work/a.fab -o work/old", 1),
    ("build --lib work/a.fab -o work", 2),
    ("build --lib work/a.fab -o work/new/folder", 2),
    ("init work/package", 2),
)


@unittest.skipUnless(sys.platform == "linux", "needs LD_PRELOAD")
class DiskTest(FaultTest):
    def setUp(self):
        super().setUp()
        self.settings.update(CC=None, FABER_CACHE=os.environ.get("FABER_CACHE", FABER.parent / "cache"))
        self.work = self.folder / "work"
        self.write("work/a.fab", UNTIDY)
        for name in ("old", "kept.txt", *SAVED):
            self.write(f"work/{name}", "old")
        for name in ("a.h", "a.c"):
            self.write(f"work/{name}", "/* Written by `faber build --lib`. */")
        self.before = self.contents()

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.work.rglob("*")}

    def fault(self, at=1, number=0, has_proc=True):
        """Settings for faults.c."""
        library = self.folder / "faults.so"
        if not library.exists():
            source = Path(__file__).with_name("faults.c")
            self.succeeds(execute([COMPILER, "-shared", "-fPIC", source, "-o", library]))
        return {
            "LD_PRELOAD": library,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "FAULT_AT": at,
            "FAULT_SIGNAL": int(number),
            "FAULT_NO_PROC": int(not has_proc),
        }

    def has_nameless_files(self):
        try:
            os.close(os.open(self.work, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            return False
        return os.path.exists("/proc/self/fd")

    def saver(self):
        self.succeeds(self.faber("build", self.write("saver.fab", SAVER), "-o", "saver"))
        return lambda word, **options: self.finish(self.start(word, program=self.folder / "saver", **options))

    def test_a_command_fills_the_disk(self):
        for line, at in WRITERS:
            for has_proc in (True, False):
                with self.subTest(line, has_proc=has_proc):
                    result = self.faber(*line.split(), **self.fault(at, has_proc=has_proc))
                    self.fails(result, "cannot write `work/", "No space left")
                    self.assertEqual(self.contents(), self.before)

    def test_a_command_passes_the_limit_on_file_size(self):
        self.succeeds(self.faber("build", "work/a.fab", "-o", "warm"))
        for line, _ in WRITERS:
            with self.subTest(line):
                process = self.start(*line.split(), preexec_fn=limited(resource.RLIMIT_FSIZE, 16))
                self.fails(self.finish(process), "cannot write `work/", "File too large")
                self.assertEqual(self.contents(), self.before)

    def test_an_interrupted_command_finishes_its_files(self):
        line = ("build", "--lib", "work/a.fab", "-o", "work")
        result = self.finish(self.start(*line, settings=self.fault(1, signal.SIGINT, has_proc=False)))
        self.assertEqual(result.returncode, -signal.SIGINT)
        interrupted = self.contents()
        self.succeeds(self.faber(*line))
        self.assertEqual(interrupted, self.contents())
        self.assertEqual(interrupted.keys(), self.before.keys())

    def test_a_command_is_killed(self):
        if not self.has_nameless_files():
            self.skipTest("needs O_TMPFILE")
        for line, at in WRITERS[:4]:
            with self.subTest(line):
                result = self.faber(*line.split(), **self.fault(at, signal.SIGKILL))
                self.assertEqual((result.returncode, self.contents()), (-signal.SIGKILL, self.before))

    def test_a_save_fills_the_disk(self):
        save = self.saver()
        for word in ("text", *(f"work/{name}" for name in SAVED)):
            with self.subTest(word):
                self.fails(save(word, preexec_fn=limited(resource.RLIMIT_FSIZE, 2)), "work/kept", "too large")
                for has_proc in (True, False):
                    result = save(word, settings=self.fault(has_proc=has_proc))
                    self.fails(result, "work/kept", "No space left")
                self.assertEqual(self.contents(), self.before)

    def test_a_save_is_killed(self):
        save = self.saver()
        for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT) if self.has_nameless_files() else ():
            result = save("work/kept.npz", settings={**self.fault(1, number), "FAULT_WAIT": 1})
            self.assertEqual((result.returncode, self.contents()), (-number, self.before))

        # A draft that had to have a name is removed by the next program that saves beside it.
        save("work/kept.npz", settings=self.fault(1, signal.SIGKILL, has_proc=False))
        self.assertEqual(((self.work / "kept.npz").read_text(), len(list(self.work.glob(".*")))), ("old", 1))
        self.succeeds(save("text"))
        self.assertEqual(self.contents(), {**self.before, self.work / "kept.txt": b"new"})

    def test_a_draft_in_progress_is_not_swept(self):
        save = self.saver()
        settings = self.fault(1, signal.SIGSTOP, has_proc=False)
        paused = self.start("text", program=self.folder / "saver", settings=settings)
        self.assertTrue(os.WIFSTOPPED(os.waitpid(paused.pid, os.WUNTRACED)[1]))
        self.succeeds(save("work/kept.npy"))
        paused.send_signal(signal.SIGCONT)
        self.succeeds(self.finish(paused))
        self.assertEqual(((self.work / "kept.txt").read_text(), list(self.work.glob(".*"))), ("new", []))

    def test_a_replaced_file_keeps_its_owner(self):
        source = self.work / "a.fab"
        self.give_away(source)
        self.succeeds(self.faber("format", source))
        self.assertNotEqual(source.read_text(), UNTIDY)
        self.assertEqual((source.stat().st_uid, source.stat().st_gid), (NOBODY, NOBODY))

    @unittest.skipUnless(os.path.exists("/dev/full"), "there is no /dev/full")
    def test_stdout_is_full(self):
        request = self.prepare_printing()
        self.write("long.fab", "print 1\n" * 5000)  # fails before the last flush, too
        for line in (*PRINTING_COMMANDS, "format --stdout long.fab a.fab"):
            with self.subTest(line), open("/dev/full", "w") as full, request.open() as stdin:
                self.fails(self.finish(self.start(*line.split(), stdin=stdin, stdout=full)), "No space left")
