"""The command line: each command's output, its exit status, and what it leaves on disk."""

import json
import os
import platform
import re
import shutil
import unittest

from harness import FABER, SANITIZED, FaberTest, execute

COMMANDS = (
    "run",
    "build",
    "check",
    "test",
    "format",
    "emit",
    "init",
    "explain",
    "doctor",
    "cache",
    "lsp",
    "generate",
    "bind",
)
HELLO = 'main {\n    print "hello"\n}\n'
BROKEN = "main {\n    print missing\n    print absent\n}\n"


class UsageTest(FaberTest):
    def test_help_and_version(self):
        self.assertRegex(self.succeeds(self.faber("--version")), r"^faber \d+\.\d+\.\d+\n$")
        overview = self.succeeds(self.faber("--help"))
        for command in COMMANDS:
            self.assertRegex(overview, rf"\n  {command} ")
            self.assertIn(f"usage: faber {command}", self.succeeds(self.faber(command, "--help")))

    def test_wrong_usage_exits_with_2(self):
        self.write("a.fab", HELLO)
        lines = {
            "": "usage",
            "walk": "no command `walk`",
            "a.fab": "faber run a.fab",
            "run": "no faber.toml",
            "run --fast a.fab": "--fast",
            "run a.fab more": "after `--`",
            "run a.fab --threads": "needs a value",
            "run --threads 0 a.fab": "`0`",
            "run --threads=two a.fab": "`two`",
            "run --no-fuse=yes a.fab": "takes no value",
            "run --backend abacus a.fab": "`cpu`",
            "check --locale tlh a.fab": "`en`",
            "build a.fab": "-o",
            "emit --stage nowhere a.fab": "`differentiate`",
            "emit --stage lower --target c a.fab": "together",
            "format --stdout --check a.fab": "together",
            "explain": "code",
            "explain E9999": "E9999",
            "cache": "clean",
            "doctor now": "`now`",
        }
        for line, phrase in lines.items():
            with self.subTest(line):
                self.fails(self.faber(*line.split()), phrase, status=2)

    def test_bind_refuses_what_is_not_a_request(self):
        self.write("a.fab", "@ public\nfn one() → int { return 1 }")
        for rest in ("", ', "function": "two"}', ', "function": "one", "sizes": [1]}'):
            self.fails(self.faber("bind", "-o", "a.so", stdin='{"path": "a.fab"' + rest), "E1203")


class RunTest(FaberTest):
    def test_arguments_input_and_status_reach_the_program(self):
        self.write("a.fab", "main args a exit 3 {\nfor from a const word { print word }\nprint read line\n}")
        result = self.faber(
            "run", "--backend", "auto", "a.fab", "--", "--help", "two words", "", "--", stdin="typed\n"
        )
        self.assertEqual((result.returncode, result.stdout), (3, "--help\ntwo words\n\n--\ntyped\n"))

    def test_a_source_that_cannot_be_read(self):
        for command in ("run", "check", "format", "test", "emit"):
            self.fails(self.faber(command, "nowhere.fab"), "nowhere.fab", "No such file")
        self.fails(self.faber("run", "."), "faber.toml")
        self.fails(self.faber("check", "."), "no `.fab` file")

    def test_source_from_a_pipe(self):
        for word in ("one", "two", "two"):
            self.assertEqual(
                self.succeeds(self.faber("run", "/dev/stdin", stdin=f'print "{word}"')), f"{word}\n"
            )

    def test_a_copied_binary_needs_only_a_c_compiler(self):
        copy = shutil.copy(FABER, self.folder)
        self.write("a.fab", 'import from "std:make" make\nprint make.iota<tf32[3]>()')
        result = execute([copy, "run", "a.fab"], self.folder, {"FABER_CACHE": self.folder / "cache"})
        self.assertEqual(self.succeeds(result), "[0.0, 1.0, 2.0]\n")


class CheckTest(FaberTest):
    def test_needs_no_c_compiler_and_reports_every_error(self):
        self.write("good.fab", HELLO)
        self.write("bad.fab", BROKEN)
        self.assertEqual(self.succeeds(self.faber("check", "good.fab", CC="absent", PATH="")), "")
        result = self.faber("check", "good.fab", "bad.fab", CC="absent", PATH="")
        self.fails(result, "bad.fab:2:11", "bad.fab:3:11")
        self.assertNotIn("\033", result.stderr)

    def test_json(self):
        self.write("good.fab", HELLO)
        self.write("bad.fab", BROKEN)
        self.assertEqual(json.loads(self.succeeds(self.faber("check", "--json", "good.fab"))), [])
        result = self.faber("check", "--json", ".")
        self.assertEqual(result.returncode, 1)
        places = [(error["file"], error["line"], error["column"]) for error in json.loads(result.stdout)]
        self.assertEqual(places, [("bad.fab", 2, 11), ("bad.fab", 3, 11)])

    def test_an_error_in_a_shared_module_is_shown_once(self):
        self.write("util.fab", "fn f() → int { return missing }")
        self.write("a.fab", 'import from "./util" util')
        self.assertEqual(len(json.loads(self.faber("check", "--json", ".").stdout)), 1)


class BuildTest(FaberTest):
    def test_the_executable_stands_alone(self):
        self.write("a.fab", HELLO)
        self.succeeds(self.faber("build", "a.fab", "-o", "hello", FABER_CACHE=self.folder / "cache"))
        shutil.rmtree(self.folder / "cache")
        (self.folder / "a.fab").unlink()
        self.assertEqual(self.succeeds(execute([self.folder / "hello"], settings={"PATH": ""})), "hello\n")

    def test_nothing_is_overwritten_by_mistake(self):
        source = self.write("a.fab", HELLO)
        for _ in ("compiled", "found in the cache"):
            self.fails(self.faber("build", "a.fab", "-o", "./a.fab"), "own files")
            self.succeeds(self.faber("build", "a.fab", "-o", "hello"))
        self.fails(self.faber("emit", "a.fab", "-o", "a.fab"), "own files")
        self.assertEqual(source.read_text(), HELLO)
        self.fails(self.faber("build", "a.fab", "-o", "no/such/folder"), "no/such/folder")
        self.write("a.fab", BROKEN)
        self.fails(self.faber("build", "a.fab", "-o", "hello"))
        self.assertEqual(self.succeeds(execute([self.folder / "hello"])), "hello\n")

    def test_an_unknown_cpu(self):
        self.write("a.fab", HELLO)
        self.fails(
            self.faber("build", "a.fab", "--cpu", "abacus", "-o", "hello"), "does not know the CPU `abacus`"
        )

    @unittest.skipUnless(
        platform.machine() == "x86_64" and shutil.which("qemu-x86_64") and not SANITIZED, "needs qemu"
    )
    def test_an_executable_says_when_the_cpu_is_too_old(self):
        self.write(
            "a.fab",
            'import from "std:make" make\nconst _ x ← make.full<tf32[64, 64]>(0.5)\nprint (x · x).sum()',
        )
        old_machine = ["qemu-x86_64", "-cpu", "Nehalem", self.folder / "program"]
        self.succeeds(self.faber("build", "a.fab", "--cpu", "haswell", "-o", "program"))
        self.fails(execute(old_machine), "avx2", "lacks")
        self.succeeds(self.faber("build", "a.fab", "--cpu", "x86-64", "-o", "program"))
        self.assertEqual(self.succeeds(execute(old_machine)), "65536.0\n")


class EmitTest(FaberTest):
    def test_every_stage_and_c(self):
        self.write(
            "a.fab", "fn f(f64 x) → f64 { return x.sin() }\nmain args a { print f(a.length() ↦ f64)∇ }"
        )
        stages = re.findall(r"`([^`]+)`", self.succeeds(self.faber("emit", "--help")))
        self.assertIn("differentiate", stages)
        texts = {
            stage: self.succeeds(self.faber("emit", "--stage", stage, "a.fab", CC="absent"))
            for stage in stages
        }
        self.assertNotRegex(texts["lower"], r"\bcos\b")
        self.assertRegex(texts["differentiate"], r"\bcos\b")
        code = self.succeeds(self.faber("emit", "--target", "c", "a.fab"))
        self.assertEqual(re.findall(r"#include (.*)", code), ['"faber_runtime.h"'])


class FormatTest(FaberTest):
    UNTIDY = 'main   {   print    "hello"\n}'

    def test_check_and_stdout_change_nothing(self):
        source = self.write("a.fab", self.UNTIDY)
        self.fails(self.faber("format", "--check", "a.fab"), "a.fab")
        self.assertEqual(self.succeeds(self.faber("format", "--stdout", "a.fab")), HELLO)
        self.assertEqual(self.succeeds(self.faber("format", "-", stdin=self.UNTIDY)), HELLO)
        self.assertEqual(source.read_text(), self.UNTIDY)

    def test_rewriting_keeps_links_and_permissions(self):
        source = self.write("real/a.fab", self.UNTIDY)
        source.chmod(0o640)
        (self.folder / "link.fab").symlink_to(source)
        self.succeeds(self.faber("format", "link.fab"))
        self.assertEqual((source.read_text(), source.stat().st_mode & 0o777), (HELLO, 0o640))
        self.assertTrue((self.folder / "link.fab").is_symlink())
        identity = source.stat().st_ino
        self.succeeds(self.faber("format", "."))
        self.assertEqual((source.stat().st_ino, os.listdir(source.parent)), (identity, ["a.fab"]))

    def test_a_file_that_does_not_parse_is_left_and_the_rest_are_done(self):
        broken, other = self.write("a.fab", "main   { print ("), self.write("b.fab", self.UNTIDY)
        self.fails(self.faber("format", "."), "a.fab:1")
        self.assertEqual((broken.read_text(), other.read_text()), ("main   { print (", HELLO))

    def test_locale_and_ascii(self):
        self.write("a.fab", "const int x ← 1\n")
        self.assertEqual(
            self.succeeds(self.faber("format", "--locale=la", "--ascii", "--stdout", "a.fab")),
            "fixum numerus x <- 1\n",
        )


class TestCommandTest(FaberTest):
    SUITE = """
        import from "std:io" io

        main { panic "the entry must not run" }

        describe "group" {
            setup { print "set up" }
            test "passes" tag "quick" { assert 1 + 1 ≡ 2 }
            test "traps" {
                const _ xs ← [1]
                print xs[4]
            }
        }
        test "later" { print "quiet" }
        test "skipped" skip "not today" { assert false }
        test "planned" todo "some day" { assert false }
        test "elsewhere" only_in "ci" { assert true }
        test "online" requires "net" { assert true }
        test "flaky" flaky 1 tag "files" {
            const bool is_second ← io.exists("tried")
            io.write_text("tried", "")
            assert is_second
        }
        test "repeated" repeat 3 tag "files" {
            io.write_text("count", io.read_text("count") + "x")
        }
        test "endless" timeout 1 tag "slow" {
            var f64 x ← 1.0
            while x ≠ 0.5 { x ← x.sin() + 3.0 }
            assert x ≡ 0.5
        }
    """

    def test_outcomes(self):
        self.write("a.fab", self.SUITE)
        count = self.write("count", "")
        result = self.faber("test", "a.fab")
        self.fails(result, "set up", "a.fab:10", "limit of 1 s")
        for line in (
            "ok    group / passes",
            "FAIL  group / traps",
            "ok    later",
            "skip  skipped (not today)",
            "ok    flaky",
        ):
            self.assertIn(line, result.stdout)
        self.assertIn("4 passed, 2 failed, 4 skipped", result.stdout)
        self.assertNotIn("quiet", result.stdout + result.stderr)
        self.assertEqual(count.read_text(), "xxx")

    def test_selection(self):
        self.write("a.fab", self.SUITE)
        for line in (
            "--tag quick",
            "--filter later",
            "--filter elsewhere --env ci",
            "--filter online --have disk,net",
        ):
            self.assertIn(
                "1 passed, 0 failed, 0 skipped", self.succeeds(self.faber("test", "a.fab", *line.split()))
            )
        self.write("b.fab", 'test "alone" only { assert true }')
        self.assertIn("1 passed, 0 failed, 10 skipped", self.succeeds(self.faber("test", ".")))

    def test_a_compile_error(self):
        self.write("a.fab", 'test "t" { assert missing }')
        self.fails(self.faber("test", "a.fab"), "a.fab:1")


class DoctorTest(FaberTest):
    def test_reports_the_compiler_and_the_cache(self):
        report = self.succeeds(self.faber("doctor", FABER_CACHE=self.folder))
        self.assertRegex(report, r"C compiler +/")
        self.assertIn(f"{self.folder}: 0 entries", report)
        self.fails(self.faber("doctor", CC="absent"), "`absent`")
