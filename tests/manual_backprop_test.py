"""The hand-written backward pass of examples/manual_backprop.fab equals `∇`, and trains the network."""

import re

from harness import ROOT, FaberTest


class ManualBackpropTest(FaberTest):
    def test_it_equals_the_gradient_and_learns(self) -> None:
        for flags in [], ["--no-fuse"]:
            output = self.succeeds(self.faber("run", *flags, ROOT / "examples" / "manual_backprop.fab"))
            epochs = re.findall(r"loss (\S+), (\d+) of 300", output)
            self.assertEqual(len(epochs), 5)
            self.assertLess(float(epochs[-1][0]), float(epochs[0][0]))
            self.assertGreater(int(epochs[-1][1]), 280)
            self.assertLess(float(output.split("∇:")[1]), 1e-5)
