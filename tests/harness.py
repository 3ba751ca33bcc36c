"""What the tests share: running `faber`, a scratch folder for each test, and comparing output."""

from __future__ import annotations

import math
import os
import pty
import re
import shutil
import subprocess
import tempfile
import textwrap
import unittest
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIME_LIMIT = 600  # seconds; it only ends a hang

Result = subprocess.CompletedProcess[str]
Settings = Mapping[str, "str | Path | None"]


def find_faber() -> Path:
    """$FABER, or else the binary that was built last."""
    if os.environ.get("FABER"):
        return Path(os.environ["FABER"]).resolve()
    built = sorted(ROOT.glob("build*/faber"), key=lambda path: path.stat().st_mtime)
    if not built:
        raise SystemExit("There is no faber to test: run `make`, or set FABER.")
    return built[-1]


FABER = find_faber()
SANITIZED = os.environ.get("FABER_SANITIZED") == "1"  # as CTest says
# Settings for a run that does not test what the C compiler's optimiser makes of our C: it builds in a third of the time.
UNOPTIMISED: Settings = {} if os.environ.get("CC") or not shutil.which("cc") else {"CC": "cc -O0"}


def environment(settings: Settings | None = None) -> dict[str, str]:
    """Ours, with a cache beside the binary and the leak and IR checks on. A setting of None is removed."""
    merged: dict[str, str | Path | None] = {
        "FABER_CACHE": FABER.parent / "cache",
        "FABER_CHECK_LEAKS": "1",
        "FABER_VERIFY_IR": "1",
        **os.environ,
        **(settings or {}),
    }
    return {name: str(value) for name, value in merged.items() if value is not None}


def capped(command: Sequence[str | Path], seconds: int, megabytes: int) -> list[str | Path]:
    """The command under caps on each process's CPU time and memory. ASan needs more of both, and no cap on addresses."""
    memory = "" if SANITIZED else f"ulimit -v {megabytes * 1024};"
    time = seconds * (10 if SANITIZED else 1)
    return ["sh", "-c", f'ulimit -c 0; ulimit -S -t {time}; {memory} exec "$@"', "sh", *command]


def execute(
    command: Sequence[str | Path], cwd: Path | None = None, settings: Settings | None = None, stdin: str = ""
) -> Result:
    done = subprocess.run(
        command,
        cwd=cwd,
        env=environment(settings),
        input=stdin.encode(errors="surrogateescape"),
        capture_output=True,
        timeout=TIME_LIMIT,
        check=False,
    )
    # Decoded here because text mode would turn "\r\n" into "\n".
    output, errors = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
    # The stand-in devices switch contexts at barriers, and ASan remarks on that whether or not anything is wrong.
    errors = re.sub(r"==\d+==WARNING: ASan doesn't fully support makecontext.*\n", "", errors)
    return subprocess.CompletedProcess(done.args, done.returncode, output, errors)


def words_of(text: str) -> list[str]:
    return re.sub(r"[\[\],]", " ", text).split()


def is_written_as_f64(number: str) -> bool:
    """Has it 12 significant digits and a fraction? An `f32` prints with 9 at most, or as a whole number."""
    mantissa = number.lower().partition("e")[0].lstrip("+-").removesuffix(".0")
    digits = mantissa.replace(".", "")
    return "." in mantissa and len(digits.lstrip("0") or digits) >= 12


def word_matches(found: str, expected: str, is_precise: bool = False) -> bool:
    try:
        number, goal = float(found), float(expected)
    except ValueError:
        return found == expected
    if not math.isfinite(goal):
        return number == goal or (math.isnan(number) and math.isnan(goal))
    if is_precise and is_written_as_f64(expected):
        return abs(number - goal) <= 1e-10 * (abs(goal) or 1)
    return abs(number - goal) <= 1e-5 + 1e-4 * abs(goal)


def first_difference(found: str, expected: str, is_precise: bool = False) -> str | None:
    """Compares numbers by tolerance and other words exactly. Brackets, commas and line breaks are ignored.

    If `is_precise`, an expected number that is written as an `f64` must match to 1e-10 of its size.
    """
    goals = [(word, line) for line, text in enumerate(expected.splitlines(), 1) for word in words_of(text)]
    words = words_of(found)
    for word, (goal, line) in zip(words, goals):
        if not word_matches(word, goal, is_precise):
            return f"expected {goal} (line {line} of the expected output), found {word}"
    return None if len(words) == len(goals) else f"expected {len(goals)} words, found {len(words)}"


class FaberTest(unittest.TestCase):
    """Each test works in an empty folder of its own, `self.folder`."""

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="faber-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()
        self.settings: dict[str, str | Path | None] = {}

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def faber(
        self, *words: str | Path, cwd: str = ".", stdin: str = "", **settings: str | Path | None
    ) -> Result:
        return execute([FABER, *words], self.folder / cwd, {**self.settings, **settings}, stdin)

    def faber_on_terminal(self, *words: str | Path, **settings: str | Path | None) -> str:
        """What it writes to a terminal that is both its stdout and its stderr."""
        ours, theirs = pty.openpty()
        variables = environment({"TERM": "xterm", "NO_COLOR": "1", **settings})
        output = b""
        with subprocess.Popen([FABER, *words], cwd=self.folder, env=variables, stdout=theirs, stderr=theirs):
            os.close(theirs)
            try:
                while chunk := os.read(ours, 4096):
                    output += chunk
            except OSError:  # how Linux says that the other end has closed
                pass
        os.close(ours)
        return output.decode()

    def succeeds(self, result: Result) -> str:
        """Gives the output."""
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def fails(self, result: Result, *phrases: str, status: int = 1) -> None:
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)
        self.assertNotIn("Sanitizer", result.stderr)
