"""Each folder here holds what users of one release wrote and saved. Later releases must accept it, but for a break that
CHANGELOG.md lists. The saved files are never edited."""

import re
import shutil
from pathlib import Path

from harness import ROOT, FaberTest, execute, first_difference

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/commands.txt"))
COMPILER = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")


def library_names():
    """Each name in the reference, after its section's title."""
    sections = (ROOT / "docs/std.md").read_text(encoding="utf-8").split("\n### ")[1:]
    for section in sections:
        title = section.split("\n")[0].strip("`")
        for name in re.findall(r"^\| `(?:class |const \w+ |mut )?(?:[a-z]\w*\.)?([\w.]+)", section, re.M):
            yield f"{title if ':' in title else 'method'} {name}"


class ReleasesTest(FaberTest):
    def copies(self):
        self.assertTrue(RELEASES)
        return [shutil.copytree(release, self.folder / release.name) for release in RELEASES]

    def test_programs_print_the_same(self):
        for release in RELEASES:
            for program in sorted((release / "programs").rglob("*.fab")):
                with self.subTest(program):
                    expected = program.with_suffix(".expected").read_text(encoding="utf-8")
                    self.assertIsNone(first_difference(self.succeeds(self.faber("run", program)), expected))

    def test_the_library_keeps_its_names(self):
        for release in RELEASES:
            names = (release / "names.txt").read_text(encoding="utf-8").splitlines()
            self.assertEqual(set(names) - set(library_names()), set())

    def test_command_lines_still_work(self):
        for release in self.copies():
            for line in (release / "commands.txt").read_text().splitlines():
                with self.subTest(line, release=release.name):
                    self.succeeds(self.faber(*line.split(), cwd=release))
            self.assertEqual(self.succeeds(execute([release / "tracker", "word"])), "25.0 [word]\n")

    def test_a_host_in_c_links_with_a_new_export(self):
        for release in self.copies():
            self.succeeds(self.faber("build", "--lib", "spring.fab", "-o", ".", cwd=release))
            self.succeeds(execute([COMPILER, "-include", "spring.h", "host.c", "spring.c", "-lm"], release))
            self.assertEqual(
                self.succeeds(execute([release / "a.out"])), (release / "host.stdout").read_text()
            )

    def test_saved_files_load_whole(self):
        for release in RELEASES:
            loaded = self.succeeds(self.faber("run", "stored.fab", cwd=release)).split()
            self.assertEqual(sorted(loaded), sorted(path.name for path in (release / "saved").iterdir()))
