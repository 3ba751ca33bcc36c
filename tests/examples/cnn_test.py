"""The convolutional example learns, and a killed run resumes to the same bits."""

import re
import subprocess
import time
import unittest

from harness import FABER, ROOT, SANITIZED, TIME_LIMIT, FaberTest, environment

COMMAND = ["run", ROOT / "examples/cnn.fab", "--", "--epochs", "1", "--save-every", "7", "."]


@unittest.skipIf(SANITIZED, "too slow under the sanitizers")
class CnnTest(FaberTest):
    def test_a_killed_run_ends_with_the_same_bits(self):
        self.succeeds(self.faber("run", ROOT / "examples/synthetic_digits.fab", "--", "."))
        output = self.succeeds(self.faber(*COMMAND, "whole.safetensors"))
        self.assertGreater(float(re.findall(r"accuracy (\S+)%", output)[0]), 90)

        checkpoint = self.folder / "killed.safetensors"
        deadline = time.monotonic() + TIME_LIMIT
        with subprocess.Popen([FABER, *COMMAND, checkpoint], cwd=self.folder, env=environment()) as run:
            while not checkpoint.exists() and run.poll() is None and time.monotonic() < deadline:
                time.sleep(0.001)
            run.kill()
        self.assertIn("resuming after step", self.succeeds(self.faber(*COMMAND, checkpoint)))
        self.assertEqual(checkpoint.read_bytes(), (self.folder / "whole.safetensors").read_bytes())
