"""Every fenced block of the manual does what its page says. A page's blocks run in order, in one folder."""

import json
import os
import re
import shutil

from docs.pages import PAGES, blocks_of, prose_of
from harness import FABER, ROOT, SANITIZED, FaberTest, execute

ERROR = re.compile(r'error[\[:]|"code": "E')
MANIFEST_ERRORS = {"E0920", "E0921"}
# Open MPI otherwise refuses root, and more ranks than cores.
MPI_PERMITS = (
    "OMPI_ALLOW_RUN_AS_ROOT",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
    "OMPI_MCA_rmaps_base_oversubscribe",
)


class ExamplesTest(FaberTest):
    maxDiff = None

    def shell(self, script):
        path = f"{self.folder / 'build'}{os.pathsep}{os.environ['PATH']}"
        settings = {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1", **dict.fromkeys(MPI_PERMITS, "1")}
        return execute(["sh", "-ec", f"exec 2>&1\n{script}"], self.folder, settings)

    def shows(self, found, shown):
        if not re.fullmatch(".*".join(map(re.escape, shown.split("…"))), found, re.DOTALL):
            self.assertEqual(found, shown)

    def check_faber(self, block):
        name = block.name or "example.fab"
        self.write(name, block.text)
        if "error" in block.flags:
            result = self.faber("check", name)
            self.fails(result, "error[")
            self.shows(result.stderr, block.output or "…")
        elif block.output is not None:
            self.shows(self.succeeds(self.faber("run", name)), block.output)
        elif block.name:
            self.succeeds(self.faber("check", name))
        else:
            self.assertEqual(self.succeeds(self.faber("run", name)), "", "show its output under it")
        spelling = ["--ascii"] if block.text.isascii() else []
        self.assertEqual(self.succeeds(self.faber("format", "--stdout", *spelling, name)), block.text)

    def check_console(self, block):
        start, *rest = re.split(r"^\$ (.*)\n", block.text, flags=re.MULTILINE)
        self.assertEqual(start, "", "it must start with a command")
        for command, output in zip(rest[::2], rest[1::2]):
            result = self.shell(command)
            self.shows(result.stdout, output)
            self.assertEqual(result.returncode, int(bool(ERROR.search(output))), command)

    def check_sh(self, block):
        self.shows(self.succeeds(self.shell(block.text)), block.output or "…")

    def check_toml(self, block):
        name = block.name or "manifest/faber.toml"
        package = self.write(name, block.text).parent
        if not block.name:
            self.write("manifest/src/main.fab", "")
        codes = {error["code"] for error in json.loads(self.faber("check", "--json", package).stdout)}
        self.assertEqual(codes & MANIFEST_ERRORS, {block.heading[:5]} & MANIFEST_ERRORS)

    def check_excerpt(self, block):
        origin = ROOT / block.origin
        files = [path for path in origin.rglob("*") if path.is_file()] if origin.is_dir() else [origin]
        text = " ".join(word for path in files for word in path.read_text(encoding="utf-8").split())
        for line in block.text.splitlines():
            for part in line.split("…"):
                self.assertTrue(" ".join(part.split()) in text, f"{block.origin} lacks: {line}")

    def check(self, block, later, is_explanation):
        if block.untested or block.language == "python" or "after_python" in block.flags:
            return  # peers/test_docs.py runs the Python, and what needs its files
        if block.needs and (SANITIZED or not shutil.which(block.needs)):
            self.skipTest(f"needs {block.needs}, and no sanitizers")
        if block.origin:
            self.check_excerpt(block)
        elif block.language == "faber" and is_explanation:
            pass  # explanations_test.py checks these, and export/interface_test.py those marked `export`
        elif block.language in ("faber", "console", "sh", "toml"):
            getattr(self, f"check_{block.language}")(block)
        else:
            self.assertTrue(block.name, "nothing runs this block: see tests/docs/README.md")
            self.write(block.name, block.text)
            is_used = any(block.name in other.text for other in later if not other.untested)
            self.assertTrue(is_used or block.name == "CMakeLists.txt", "no later block uses this file")

    def test_pages(self):
        scratch = self.folder
        for number, page in enumerate(PAGES):
            # Commands are written for the root of a built clone.
            self.folder = scratch / str(number)
            (self.folder / "build").mkdir(parents=True)
            (self.folder / "build/faber").symlink_to(FABER)
            for name in ("cmake", "examples", "scripts", "tests"):
                (self.folder / name).symlink_to(ROOT / name)
            blocks = blocks_of(page)
            for index, block in enumerate(blocks):
                with self.subTest(block.place):
                    self.check(block, blocks[index + 1 :], is_explanation=page.parent.name == "errors")
        with self.subTest("the README shows the picture that its commands draw"):
            drawn = scratch / str(PAGES.index(ROOT / "README.md")) / "pendulum.svg"
            self.assertEqual(drawn.read_text(), (ROOT / "docs/pendulum.svg").read_text())

    def test_no_example_stands_outside_a_fence(self):
        for page in PAGES:
            with self.subTest(page.name):
                self.assertEqual(re.findall(r"^ *```.*|(?<=\n\n) {4}.*", prose_of(page), re.MULTILINE), [])
