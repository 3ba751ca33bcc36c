"""What differs on other machines, with stand-ins where this one cannot show it."""

import re
import shutil
import sys
import unittest

from harness import ROOT, SANITIZED, FaberTest, execute

# macOS drops a signal whose action is to be ignored, even while it is blocked. This ends what would hang.
DROPS_IGNORED_SIGNALS = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <signal.h>
    #include <unistd.h>

    int pthread_kill(pthread_t thread, int number)
    {
        struct sigaction action;
        sigaction(number, NULL, &action);
        if (action.sa_handler == SIG_IGN || (number == SIGURG && action.sa_handler == SIG_DFL))
            _exit(99);
        return ((int (*)(pthread_t, int))dlsym(RTLD_NEXT, "pthread_kill"))(thread, number);
    }
"""
# As glibc 2.38 compiles calls of `strtoll` and `sscanf`.
NEWER_OBJECT = """
    long long __isoc23_strtoll(const char *, char **, int);
    int __isoc23_sscanf(const char *, const char *, ...);

    int main(void)
    {
        int two = 0;
        __isoc23_sscanf("2", "%d", &two);
        return (int)__isoc23_strtoll("40", 0, 10) + two;
    }
"""
OLDEST_GLIBC = (2, 17)
# An older glibc has these too, in libc_nonshared.a.
ONCE_STATIC = re.compile(r"(f|l)?stat(at)?(64)?")


@unittest.skipUnless(sys.platform == "linux", "the stand-ins are for Linux")
class PortabilityTest(FaberTest):
    def tool(self, *words):
        return self.succeeds(execute(words, self.folder))

    @unittest.skipIf(SANITIZED, "ASan must be the first library")
    def test_a_program_ends_where_ignored_signals_are_dropped(self):
        self.tool(
            "cc", "-shared", "-fPIC", self.write("drop.c", DROPS_IGNORED_SIGNALS), "-o", "drop.so", "-ldl"
        )
        self.succeeds(self.faber("build", self.write("a.fab", "print 1"), "-o", "a"))
        ended = execute(["./a"], self.folder, {"LD_PRELOAD": self.folder / "drop.so"})
        self.assertEqual(self.succeeds(ended), "1\n")

    @unittest.skipUnless(shutil.which("cmake"), "cmake is not installed")
    def test_an_archive_from_a_newer_glibc_is_made_to_link(self):
        self.tool("cc", "-c", self.write("newer.c", NEWER_OBJECT))
        self.tool("ar", "rc", "newer.a", "newer.o")
        script = f"include([[{ROOT}/cmake/older_glibc.cmake]])\ncopy_for_older_glibc(newer.a older.a)\n"
        self.tool("cmake", "-Dnm=nm", "-Dobjcopy=objcopy", "-P", self.write("copy.cmake", script))
        self.assertNotIn("isoc23", self.tool("nm", "older.a"))
        self.tool("cc", "older.a")
        self.assertEqual(execute(["./a.out"], self.folder).returncode, 42)

    def test_the_embedded_archives_need_no_newer_glibc(self):
        versions = {}
        for library in ("libc.so.6", "libm.so.6"):
            path = self.tool("cc", f"-print-file-name={library}").strip()
            if path == library:
                self.skipTest("the C library is not glibc")
            for major, minor, name in re.findall(
                r"GLIBC_(\d+)\.(\d+)\S* +(\w+)", self.tool("objdump", "-T", path)
            ):
                versions.setdefault(name, []).append((int(major), int(minor)))
        self.succeeds(self.faber("run", self.write("a.fab", "print 1"), FABER_CACHE=self.folder / "cache"))
        wanted = set(self.tool("nm", "-u", *self.folder.glob("cache/**/*.a")).split()) & set(versions)
        self.assertIn("malloc", wanted)
        newer = {name for name in wanted if min(versions[name]) > max(OLDEST_GLIBC, min(versions["malloc"]))}
        self.assertEqual({name for name in newer if not ONCE_STATIC.fullmatch(name)}, set())

    def test_a_toolchain_that_cannot_link_the_runtime_is_named(self):
        # The linker then looks for `__wrap_inflate`, which nothing defines.
        lacking = "cc -Wl,--wrap=inflate"
        self.fails(self.faber("doctor", CC=lacking), "E0931", "runtime", "__wrap_inflate")
        source = self.write("a.fab", 'import from "std:io" io\nprint io.load<tf32[2]>("a.npy")')
        self.fails(self.faber("run", source, CC=lacking), "E0931", "runtime", "__wrap_inflate")
