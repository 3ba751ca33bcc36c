"""The cache and the C compiler, and what happens when either goes wrong."""

import os
import platform
import shutil
import signal
import subprocess
import unittest

from harness import FABER, SANITIZED, TIME_LIMIT, FaberTest, environment, execute

COMPILER = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")


class CacheTest(FaberTest):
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

    def runs(self, builds, *options, prints="hello\n", **settings):
        """Runs the program, which must call the C compiler so many times and leave no temporary file."""
        before = self.builds()
        self.assertEqual(self.succeeds(self.faber("run", *options, "a.fab", **settings)), prints)
        self.assertEqual(self.builds() - before, builds)
        self.assertEqual(os.listdir(self.temporary), [])

    def start(self, **settings):
        return subprocess.Popen(
            [FABER, "run", "a.fab"],
            cwd=self.folder,
            env=environment({**self.settings, **settings}),
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def drafts(self):
        return list(self.entries.glob("*.*"))

    def test_an_unchanged_program_is_built_once(self):
        self.runs(1)
        self.runs(0)
        self.runs(0, "--threads", "2")
        self.write("a.fab", 'print "hello" # the same C')
        self.runs(0)
        self.assertEqual(self.entries.stat().st_mode & 0o777, 0o700)

    def test_sixteen_processes_build_once(self):
        processes = [self.start() for _ in range(16)]
        for process in processes:
            self.assertEqual((process.communicate(timeout=TIME_LIMIT)[0], process.returncode), ("hello\n", 0))
        self.assertEqual((self.builds(), self.drafts()), (1, []))

    def test_an_import_changed_with_the_same_size_and_time(self):
        self.write("a.fab", 'import from "./b" b\nprint b.f()')
        for digit in "12":
            os.utime(self.write("b.fab", f"@ public\nfn f() → int {{ return {digit} }}"), (1e9, 1e9))
            self.runs(1, prints=f"{digit}\n")
        (self.folder / "b.fab").unlink()
        self.fails(self.faber("run", "a.fab"), "b.fab")

    def test_a_manifest_that_appears_later_is_noticed(self):
        self.runs(1)
        self.write("faber.toml", "[unclosed")
        self.fails(self.faber("run", "a.fab"), "faber.toml:1")

    def test_another_compiler_version_or_flag(self):
        self.runs(1)
        self.write("version", "2")
        self.runs(1)
        (self.folder / "cc").symlink_to(self.settings["CC"])
        self.runs(1, CC="./cc -DONE")
        self.runs(0, CC="./cc -DONE")
        self.runs(1, CC="./cc -DTWO")

    @unittest.skipUnless(
        platform.machine() == "x86_64" and shutil.which("qemu-x86_64") and not SANITIZED, "needs qemu"
    )
    def test_another_cpu(self):
        for builds, cpu in ((1, "Haswell"), (1, "Haswell"), (2, "Haswell,-avx2")):
            self.succeeds(
                execute(["qemu-x86_64", "-cpu", cpu, FABER, "run", "a.fab"], self.folder, self.settings)
            )
            self.assertEqual(self.builds(), builds)

    def test_damage_is_repaired(self):
        def flip_a_bit(path):
            data = bytearray(path.read_bytes() or b"0")
            data[len(data) // 2] ^= 1
            path.write_bytes(data)

        self.runs(1)
        harms = (
            lambda path: os.truncate(path, path.stat().st_size // 2),
            flip_a_bit,
            os.unlink,
            lambda path: path.chmod(0o600),
        )
        for harm in harms:
            for path in list(self.entries.rglob("*")):
                if path.is_file() and path.name != ".checksum":
                    harm(path)
            self.runs(1)
        flip_a_bit(next(self.entries.glob("*/a")))
        self.runs(1)
        self.runs(0)

    def start_and_stall(self, **settings):
        """Starts a run, and gives it once it is inside the C compiler."""
        os.mkfifo(self.folder / "gate")
        self.wrapper("[ ! -p gate ] || { echo > gate; exec sleep 600; }")
        process = self.start(**settings)
        (self.folder / "gate").read_text()
        (self.folder / "gate").unlink()
        return process

    def test_a_killed_build_is_redone_and_its_draft_removed(self):
        process = self.start_and_stall()
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        self.assertEqual(len(self.drafts()), 1)
        self.runs(1)
        self.assertEqual(self.drafts(), [])

    def test_an_interrupted_build_leaves_nothing(self):
        for settings in ({}, {"FABER_CACHE": "/dev/null/cache"}):
            process = self.start_and_stall(**settings)
            process.terminate()
            process.communicate(timeout=TIME_LIMIT)
            self.assertEqual(process.returncode, -signal.SIGTERM)
            self.assertEqual((self.drafts(), os.listdir(self.temporary)), ([], []))

    def test_a_compile_error_is_the_same_each_time(self):
        self.runs(1)
        self.write("a.fab", "print missing")
        first, second = self.faber("run", "a.fab"), self.faber("run", "a.fab")
        self.fails(first, "a.fab:1:7")
        self.assertEqual((first.stderr, first.returncode), (second.stderr, second.returncode))

    def test_the_default_place(self):
        self.settings.update(FABER_CACHE=None, XDG_CACHE_HOME=None, HOME=self.folder)
        self.runs(1)
        self.runs(0, XDG_CACHE_HOME=self.folder / ".cache", HOME=None)

    def test_without_a_usable_cache(self):
        self.settings.update(FABER_CACHE=None, XDG_CACHE_HOME=None)
        self.runs(1, HOME=None)
        self.runs(1, HOME=self.folder / "absent")
        self.runs(1, FABER_CACHE=self.folder / "a.fab")
        if os.geteuid() != 0:
            (self.folder / "read-only").mkdir(0o500)
            self.runs(1, HOME=self.folder / "read-only")

    def test_a_cache_that_others_can_write_to_is_not_trusted(self):
        self.runs(1)
        for folder in (self.entries, self.cache):
            folder.chmod(0o777)
            self.runs(1)
            folder.chmod(0o700)
        self.runs(0)

    def test_a_full_disk(self):
        full = "echo 'ld: No space left on device' >&2; exit 1"
        self.wrapper(f'case "$*" in *faber-entries*) {full} ;; esac')
        self.runs(2)
        self.wrapper(full)
        self.fails(self.faber("run", "a.fab"), "No space left", "FABER_CACHE")
        self.assertEqual((self.drafts(), os.listdir(self.temporary)), ([], []))

    def test_the_least_recently_used_go_first(self):
        for word in ("old", "used"):
            self.write("a.fab", f'print "{word}"')
            self.runs(1, prints=f"{word}\n")
        for entry in self.entries.iterdir():
            os.utime(entry, (1e9, 1e9))
        self.runs(0, prints="used\n")
        for word, builds in (("new", 1), ("used", 0), ("old", 1)):
            self.write("a.fab", f'print "{word}"')
            self.runs(builds, prints=f"{word}\n", FABER_CACHE_MEGABYTES="0")

    def test_clean_removes_only_what_is_ours(self):
        keepsake = self.write("cache/notes.txt", "mine")
        self.runs(1)
        self.assertIn("Removed 3 entries", self.succeeds(self.faber("cache", "clean")))
        self.assertEqual((keepsake.read_text(), os.listdir(self.entries)), ("mine", ["lock"]))
        self.runs(1)

    def test_awkward_names(self):
        folder = "a b'{ข}$x\"\\*/??/-%s"
        self.write(f"{folder}/b.fab", "@ public\nfn f(int i) → int { return [1][i] }")
        self.write(f"{folder}/-a b.fab", 'import from "./b" b\nmain args a { print b.f(a.length()) }')
        self.settings.update(FABER_CACHE=self.folder / folder, CC=None)
        self.assertEqual(self.succeeds(self.faber("run", f"{folder}/-a b.fab")), "1\n")
        self.succeeds(self.faber("build", f"{folder}/-a b.fab", "-o", f"{folder}/out"))
        self.fails(execute([self.folder / folder / "out", "x"]), f"{folder}/b.fab:2:")

    def test_a_missing_or_broken_compiler(self):
        self.runs(1)
        self.fails(self.faber("run", "a.fab", CC="absent-cc"), "C compiler `absent-cc`", "not found")
        self.fails(self.faber("run", "a.fab", CC=None, PATH=self.temporary), "no C compiler")
        for compiler in ("false", "true"):
            self.fails(self.faber("run", "a.fab", CC=compiler), "cannot build even an empty program")

    def test_a_failure_of_our_own_c_is_an_internal_error(self):
        self.wrapper('case "$*" in *libfaber_runtime*) echo "program.c:1: gibberish" >&2; exit 1 ;; esac')
        result = self.faber("run", "a.fab")
        self.fails(result, "internal error", str(self.temporary))
        self.assertNotIn("gibberish", result.stderr)
        self.assertIn("gibberish", next(self.temporary.glob("*/compiler.log")).read_text())

    @unittest.skipUnless(shutil.which("clang") and not SANITIZED, "needs clang")
    def test_clang(self):
        self.write(
            "a.fab",
            'import from "std:make" make\nconst _ x ← make.full<tf32[40, 40]>(0.5)\nprint (x · x).relu().sum()',
        )
        self.succeeds(self.faber("build", "a.fab", "-o", "out", CC="clang"))
        self.assertEqual(self.succeeds(execute([self.folder / "out"])), "16000.0\n")
