"""Names, paths and text from the user stay data: they never become C, an option or a shell's syntax."""

import os
import shutil
import socket

from faults.support import COMPILER, FaultTest
from harness import SANITIZED, execute

AWKWARD = "-a b'{ข}$x\"\\*??-%s%n$(touch ran)`touch ran`;\n#error x\n\r@,=:\udcff"
# A name has no slash, so the end of a comment and the trigraph for a backslash each span two of them.
FOLDER = f"{AWKWARD}*/{AWKWARD}??/a b'{{ข}}$x"
TEXT = '*/ ??/ ??) %s%n \\" \\\\ $(touch ran) \\n#error x'
PRINTED = '*/ ??/ ??) %s%n " \\ $(touch ran) \n#error x\n'
LIBRARY = "@ public\nfn pick(ti64[2] xs, int i) → int { return xs[i] }\n"
CHECK_C = (COMPILER, "-std=c99", "-Wall", "-Werror", "-fsyntax-only")


class NamesTest(FaultTest):
    def tearDown(self):
        self.assertEqual(list(self.folder.rglob("ran")), [])

    def test_source_cache_and_output_in_an_awkward_folder(self):
        source = self.write(
            f"{FOLDER}/{AWKWARD}.fab",
            f"""
            import from "./b" b
            main args a {{
                print "{TEXT}"
                print b.pick([1, 2], a.length())
            }}
            test "{TEXT}" {{ assert true }}
            """,
        )
        self.write(f"{FOLDER}/b.fab", LIBRARY)
        output = source.with_name("-o ut")
        self.settings.update(FABER_CACHE=source.parent, TMPDIR=source.parent)
        compilers = {COMPILER} if SANITIZED else {shutil.which("gcc"), shutil.which("clang")} - {None}
        for compiler in compilers:
            with self.subTest(compiler):
                self.succeeds(self.faber("build", "--profile", source, "-o", output, CC=compiler))
                self.assertEqual(self.succeeds(execute([output])), PRINTED + "1\n")
                self.fails(execute([output, "x", "y"]), "a b'{ข}$x/b.fab:2:")
        self.settings.update(CC=None)
        self.assertEqual(self.succeeds(self.faber("run", source, FABER_CACHE="/dev/null/a")), PRINTED + "1\n")
        self.assertIn("1 passed", self.succeeds(self.faber("test", "--", source.name, cwd=FOLDER)))

    def test_an_export_from_and_to_an_awkward_folder(self):
        source = self.write(f"{FOLDER}/b.fab", LIBRARY)
        self.succeeds(self.faber("build", "--lib", source, "-o", source.parent))
        self.succeeds(execute([*CHECK_C, "b.c"], source.parent))

    def test_the_name_of_an_export_is_refused_or_harmless(self):
        self.write("p/src/main.fab", LIBRARY)
        for name in ('a\\"b', "a\\nb", "a??)", "a\\\\", "", "../up", "-o", "a*", "$(touch ran)", "1 é", ".."):
            with self.subTest(name):
                self.write("p/faber.toml", f'[package]\nname = "{name}"')
                result = self.faber("build", "--lib", "p", "-o", "p/out")
                sources = [path for path in self.folder.rglob("*") if path.name.endswith(".c")]
                if result.returncode:
                    self.fails(result, "error[E")
                    self.assertEqual(sources, [])
                    continue
                self.assertEqual([path.parent for path in sources], [self.folder / "p/out"])
                self.succeeds(execute([*CHECK_C, *sources]))
                shutil.rmtree(self.folder / "p/out")

    def test_a_package_with_no_name_takes_its_folders(self):
        self.write("my model/src/main.fab", LIBRARY)
        self.write("my model/faber.toml", "")
        self.succeeds(self.faber("build", "--lib", "-o", "out", cwd="my model"))
        self.assertEqual(sorted(os.listdir(self.folder / "my model/out")), ["my-model.c", "my-model.h"])

    def test_a_new_package_in_an_awkward_folder(self):
        self.succeeds(self.faber("init", "--", AWKWARD))
        self.succeeds(self.faber("check", cwd=AWKWARD))

    def test_no_shell_reads_cc_or_an_option(self):
        (self.folder / "cc").symlink_to(self.wrapper('printf "%s\\n" "$@" >> words; exit 1'))
        (self.folder / "a.fab").rename(self.folder / "$(touch ran).fab")
        line = ("build", "$(touch ran).fab", "--cpu", "x; touch ran", "-o", "out")
        self.fails(self.faber(*line, CC="./cc $(touch ran) ;touch ran"), "E0931")
        words = (self.folder / "words").read_text().splitlines()
        self.assertEqual(words[:4], ["$(touch", "ran)", ";touch", "ran"])
        self.assertTrue(any(word.endswith("=x; touch ran") for word in words))
        self.assertNotIn("$(touch ran)", "\n".join(words))
        self.fails(self.faber(*line, CC="$(touch ran)"), "was not found")

    def test_standard_input_may_be_a_socket(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(b"print   1")
            ours.shutdown(socket.SHUT_WR)
            self.assertEqual(self.succeeds(self.finish(self.start("format", "-", stdin=theirs))), "print 1\n")
