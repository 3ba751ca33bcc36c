"""What the tests of faults share: a cache of their own, and a C compiler that they can watch and hold up."""

import os
import resource
import select
import shutil
import signal
import subprocess

from harness import FABER, TIME_LIMIT, FaberTest, environment

COMPILER = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
NOBODY = 65534
# Reading the pipe `in` holds this program up, and tells the test that it has started.
WAITING = """
    import from "std:io" io
    main { print io.read_text("in") }
    test "waits" { print io.read_text("in") }
    test "next" { pass }
"""
PRINTING_COMMANDS = (
    "run a.fab",
    "test a.fab",
    "emit a.fab",
    "emit a.fab -o /dev/stdout",
    "check --json a.fab",
    "format --stdout a.fab",
    "lsp",
    "generate man",
    "explain E0901",
    "--help",
    "--version",
)


def limited(kind, amount):
    """For `preexec_fn`."""
    return lambda: resource.setrlimit(kind, (amount, amount))


def hear_signals():
    """For `preexec_fn`: whoever started the tests may have had these ignored."""
    for number in (*INTERRUPTS, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)


class FaultTest(FaberTest):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "cache"
        self.entries = self.cache / "faber-entries"
        self.temporary = self.folder / "temporary"
        self.temporary.mkdir()
        self.write("version", "1")
        self.write("a.fab", 'print "hello"')
        self.settings = {"FABER_CACHE": self.cache, "TMPDIR": self.temporary, "CC": self.wrapper("")}

    def wrapper(self, action):
        """A C compiler that counts its builds, and does `action` before each."""
        script = f"""
            #!/bin/sh
            cd '{self.folder}'
            case "$*" in *--version) exec cat version ;; esac
            echo >> builds
            {action}
            exec '{COMPILER}' "$@"
        """
        path = self.write("our cc", script)
        path.chmod(0o755)
        return path

    def builds(self):
        log = self.folder / "builds"
        return len(log.read_text()) if log.exists() else 0

    def leftovers(self):
        return [*self.entries.glob(".*"), *self.temporary.iterdir()]

    def runs(self, builds, *options, prints="hello\n", **settings):
        """Runs the program, which must call the C compiler so many times and leave no temporary file."""
        before = self.builds()
        self.assertEqual(self.succeeds(self.faber("run", *options, "a.fab", **settings)), prints)
        self.assertEqual(self.builds() - before, builds)
        self.assertEqual(self.leftovers(), [])

    def start(self, *words, settings=None, program=FABER, **options):
        """In a session of its own, so that no signal for its group can reach the tests."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [program, *words],
            cwd=self.folder,
            env=environment({**self.settings, **(settings or {})}),
            errors="surrogateescape",
            **{**streams, "preexec_fn": hear_signals, "start_new_session": True, **options},
        )
        self.addCleanup(process.kill)
        return process

    def finish(self, process):
        output, errors = process.communicate(timeout=TIME_LIMIT)
        return subprocess.CompletedProcess(process.args, process.returncode, output or "", errors or "")

    def prepare_printing(self):
        """Writes what PRINTING_COMMANDS read, and gives the file that is to be their input."""
        self.write("a.fab", 'main { print 1 }\ntest "t" { assert true }')
        return self.write("request", "Content-Length: 2\n\n{}")

    def pipe(self, name):
        (self.folder / name).unlink(missing_ok=True)
        os.mkfifo(self.folder / name)
        return self.folder / name

    def start_and_stall(self, *words, **options):
        """Gives the process once its C compiler has started a stage, which waits for `self.resume()`."""
        stalled, gate = self.pipe("stalled"), self.pipe("gate")
        self.wrapper("[ ! -p stalled ] || (exec 3> stalled; read line < gate)")
        process = self.start(*words, **options)
        self.stage = stalled.open()
        self.addCleanup(self.stage.close)
        stalled.unlink()
        self.resume = lambda: gate.write_text("\n")
        return process

    def assert_hung_up(self, pipe):
        """Whoever had the other end is gone."""
        watcher = select.poll()
        watcher.register(pipe, 0)
        self.assertTrue(watcher.poll(TIME_LIMIT * 1000))

    def give_away(self, path):
        try:
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
        except OSError:
            self.skipTest("needs root")
        if os.geteuid() == NOBODY:
            self.skipTest("needs root")
