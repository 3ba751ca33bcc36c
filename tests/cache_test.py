"""The cache and the C compiler, and what happens when either goes wrong."""

import os
import platform
import resource
import shutil
import unittest

from faults.support import WAITING, FaultTest, limited
from harness import FABER, SANITIZED, execute


class CacheTest(FaultTest):
    def test_an_unchanged_program_is_built_once(self):
        self.runs(1)
        self.runs(0)
        self.runs(0, "--threads", "2")
        self.write("a.fab", 'print "hello" # the same C')
        self.runs(0)
        self.assertEqual(self.entries.stat().st_mode & 0o777, 0o700)

    def test_sixteen_processes_build_once(self):
        for process in [self.start("run", "a.fab") for _ in range(16)]:
            self.assertEqual(self.succeeds(self.finish(process)), "hello\n")
        self.assertEqual((self.builds(), self.leftovers()), (1, []))

    def test_what_a_build_uses_is_not_removed(self):
        process = self.start_and_stall("run", "a.fab")
        self.assertIn("Removed 0 entries", self.succeeds(self.faber("cache", "clean")))
        self.resume()
        self.assertEqual(self.succeeds(self.finish(process)), "hello\n")

    def test_a_long_run_of_tests_keeps_its_executable_and_holds_nobody_up(self):
        self.write("a.fab", WAITING)
        pipe = self.pipe("in")
        process = self.start("test", "a.fab")
        with pipe.open("w"):
            self.succeeds(self.faber("cache", "clean"))
            self.succeeds(self.faber("test", "a.fab", "--filter", "next"))
        self.assertIn("2 passed", self.succeeds(self.finish(process)))
        self.assertEqual(self.builds(), 1)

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

    def test_a_level_of_optimisation_in_cc_overrides_ours(self):
        (self.folder / "cc").symlink_to(self.wrapper('echo "$*" > arguments'))
        self.runs(1, CC="./cc -O1")
        levels = [word for word in (self.folder / "arguments").read_text().split() if word.startswith("-O")]
        self.assertEqual(levels[-1], "-O1")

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

    def test_the_caches_own_files_may_be_anything(self):
        self.runs(1)
        (self.entries / "lock").unlink()
        (self.entries / "lock").mkdir()
        self.runs(0)
        for seal in self.entries.glob("*/.checksum"):
            seal.unlink()
            os.mkfifo(seal)
            seal.parent.chmod(0)
        self.runs(1)
        self.runs(0)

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
        (self.folder / "read-only").mkdir(0o500)
        self.runs(1, HOME="/proc" if os.geteuid() == 0 else self.folder / "read-only")
        self.assertIn("compiles afresh", self.succeeds(self.faber("doctor", HOME=None)))

    def test_a_cache_that_others_can_write_to_is_not_trusted(self):
        self.runs(1)
        for folder in (self.entries, self.cache, self.folder):
            folder.chmod(0o777)
            self.runs(1)
            folder.chmod(0o700)
        self.runs(0)

    def test_a_link_in_place_of_the_entries_is_not_followed(self):
        self.runs(1)
        self.entries.rename(self.folder / "moved")
        self.entries.symlink_to(self.folder / "moved")
        self.assertIn("Removed 0 entries", self.succeeds(self.faber("cache", "clean")))
        self.runs(1)

    def test_a_cache_that_another_user_made_is_not_trusted(self):
        self.folder.chmod(0o1777)
        self.cache = self.folder / "above/cache"
        self.settings["FABER_CACHE"] = self.cache
        for folder in (self.cache / "faber-entries", self.cache, self.cache.parent):
            self.assertIn("0 entries", self.succeeds(self.faber("doctor", CC=None)))
            self.give_away(folder)
            self.assertIn("is not yours alone", self.succeeds(self.faber("doctor", CC=None)))
            os.chown(folder, os.geteuid(), os.getegid())

    def test_a_temporary_folder_is_private_and_in_a_safe_place(self):
        self.wrapper('ls -ld "$TMPDIR/../.." > listing')
        self.settings["FABER_CACHE"] = "/dev/null/cache"
        for mode, is_used in ((0o1777, True), (0o777, False)):
            self.temporary.chmod(mode)
            self.runs(1)
            listing = (self.folder / "listing").read_text()
            self.assertEqual((listing[:10], str(self.temporary) in listing), ("drwx------", is_used))

    def test_a_full_disk(self):
        full = "echo 'ld: No space left on device' >&2; exit 1"
        self.wrapper(f'case "$*" in *faber-entries*) {full} ;; esac')
        self.runs(2)
        self.wrapper(full)
        self.fails(self.faber("run", "a.fab"), "No space left", "FABER_CACHE")
        self.assertEqual(self.leftovers(), [])

    def test_a_limit_on_file_size(self):
        for action, limit in (("", 1000), ("ulimit -f 1", resource.getrlimit(resource.RLIMIT_FSIZE)[1])):
            self.wrapper(action)
            process = self.start("run", "a.fab", preexec_fn=limited(resource.RLIMIT_FSIZE, limit))
            self.fails(self.finish(process), "E0932", "File too large")
            self.assertEqual(self.leftovers(), [])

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
