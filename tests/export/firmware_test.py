"""examples/firmware, trained on generated digits, gives under emulation what `faber run` gives on the host."""

import re
import shutil
import unittest
import wave
from pathlib import Path

from harness import FABER, ROOT, SANITIZED, FaberTest, execute, first_difference

EXAMPLE = ROOT / "examples/firmware"
SPOTTER_MULTIPLY_ADDS = 64 * 125 * (40 + 4 * (9 + 64)) + 64 * 12


@unittest.skipUnless(
    all(map(shutil.which, ["cmake", "arm-none-eabi-gcc", "qemu-system-arm"])), "needs scripts/need firmware"
)
@unittest.skipIf(SANITIZED, "training is slow under the sanitizers")
class FirmwareTest(FaberTest):
    def test_the_board_agrees_with_the_host(self):
        self.succeeds(self.faber("run", ROOT / "examples/synthetic_digits.fab", "--", "."))
        options = [f"-DFABER_EXECUTABLE={FABER}", f"-DDATA={self.folder}"]
        self.succeeds(execute(["cmake", "-S", EXAMPLE, "-B", "build", *options], self.folder))
        emulated = execute(["cmake", "--build", "build", "--target", "emulate"], self.folder)
        printed = self.succeeds(emulated) + emulated.stderr
        board = printed[printed.index("image 0 ") : printed.index("nanoseconds")]
        host = self.succeeds(self.faber("run", EXAMPLE / "on_host.fab", cwd="build"))
        self.assertIsNone(first_difference(board, host))

        with wave.open(str(self.folder / "build/a.wav"), "wb") as sound:
            sound.setparams((1, 2, 16000, 0, "NONE", ""))
            sound.writeframes(bytes(range(200)) * 100)
        heard = self.succeeds(self.faber("run", EXAMPLE / "listen.fab", "--", "a.wav", cwd="build"))
        self.assertRegex(heard, r"^a.wav: word \d+, with probability [01]\.\d\d\n$")

        headers = "".join(path.read_text() for path in self.folder.glob("build/*.faber/*.h"))
        used = int(printed.partition("stack bytes")[2].split()[0])
        self.assertLess(used, max(map(int, re.findall(r"_STACK (\d+)", headers))))

        lines = [line.split() for line in board.splitlines() if "probability" not in line]
        results = {name: list(map(float, numbers)) for name, *numbers in lines}
        self.assertGreater(results["spotted"][0], 20)
        # The emulator counts instructions, so this is the same on any machine.
        self.assertLess(int(printed.partition("a keyword")[2].split()[0]), 2.5 * SPOTTER_MULTIPLY_ADDS)
        self.assertLess(int(re.findall(r"spotter_spot_WORKSPACE (\d+)", headers)[0]), 24_000)
        self.assertGreater(results["correct"][0], 70)
        for truth, estimate in zip(results["truth"], results["estimate"]):
            self.assertAlmostEqual(truth, estimate, delta=0.05)
        for goal, arrival in zip([2, -1, 1], results["arrival"]):
            self.assertAlmostEqual(goal, arrival, delta=0.1)
        self.assertNotIn(
            "__aeabi_d", self.succeeds(execute(["arm-none-eabi-nm", "build/firmware"], self.folder))
        )
        if shutil.which("clang-tidy"):
            self.lint()

    def lint(self):
        folders = {path.parent for path in self.folder.glob("build/**/*.h")}
        library = execute(["arm-none-eabi-gcc", "-print-file-name=libc.a"]).stdout.strip()
        system = Path(library).resolve().parent.parent / "include"
        flags = ["--target=arm-none-eabi", "-mcpu=cortex-m4", "-isystem", system]
        flags += [f"-I{folder}" for folder in folders]
        linted = execute(["clang-tidy", "--quiet", *EXAMPLE.glob("*.c"), "--", *flags])
        self.assertEqual(linted.returncode, 0, linted.stdout)
