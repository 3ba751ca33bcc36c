"""What a steady step costs, counted by the stand-in for CUDA, and checks that fail while the host runs ahead."""

from __future__ import annotations

import collections
import re
import unittest
from pathlib import Path

from devices.support import DeviceTest, stand_in
from harness import ROOT, SANITIZED, first_difference

MOST_LAUNCHES = {"mlp": 14, "cnn": 50, "block": 70, "solves": 6}

FAILING = """
import from "std:linalg" linalg
import from "std:make" make
main args argv {
    const tf32[40, 64] table ← make.iota<tf32[40, 64]>().sin()
    var ti64[64] places ← make.iota<ti64[64]>() % 30
    var tf32[64, 3, 3] a ← make.identity<tf32[3, 3]>().broadcast([64, 3, 3]) * 3.0
    var f32 total ← 0.0
    print "before"
    for range 0‥1000 const turn {
        const _ picked ← table.gather(places)
        total ← total + picked.sum() + linalg.solve(a, picked[_, 0‥3].unsqueeze(-1)).sum()
        places ← places + (picked.abs().sum(-1) > 0.0).select(argv[0] ↦ int, 0)
        a ← a - (argv[1] ↦ f32) * make.identity<tf32[3, 3]>()
        assert turn < 6 else "the host ran on"
    }
    print total
}
"""

LOGGING = """
import from "std:make" make
import from "std:progress" progress
main args argv {
    const int steps ← argv[0] ↦ int
    var _ x ← make.iota<tf32[1100]>().sin()
    var list<f32> losses ← [9.0]
    var _ bar ← progress.bar(steps)
    bar.is_visible ← true
    for range 0‥steps const turn {
        x ← (x.gather((make.iota<ti64[1100]>() + turn) % (1100 + argv.length() - 1)) + 0.001 * (turn ↦ f32)).sin().abs()
        const f32 loss ← x.mean()
        losses.append(loss)
        bar.tick("step §{3d}, loss §{.4f}"(turn, loss))
    }
    print losses.length(), losses[0‥3], losses[255‥259], losses[steps]
}
"""

SOLVES = """
import from "std:linalg" linalg
import from "std:make" make
main {
    const _ a ← make.iota<tf32[64, ORDER, ORDER]>().sin() + ORDER.0 * make.identity<tf32[ORDER, ORDER]>()
    print linalg.solve(a, make.iota<tf32[64, ORDER, SIDES]>().cos()).abs().sum()
}
"""

FALLING_BACK = """
import from "std:diff" diff
import from "std:make" make
fn lowest(tf32[40] row) → f32 {
    return row.sort(0)[0]
}
main {
    const tf32[70, 40] x ← make.iota<tf32[70, 40]>().sin()
    const _ gram ← x · x.transpose()
    print gram.reshape([4900]).argsort(0)[0]
    print diff.map(lowest, x).sum()
}
"""


class SteadyTest(DeviceTest):
    def setUp(self) -> None:
        super().setUp()
        self.settings.update(stand_in("cuda"), FABER_BACKEND="cuda", FABER_STATS="1")

    def counts(self, program: Path, steps: int) -> collections.Counter[str]:
        log = self.write("log", "")
        result = self.faber("run", program, "--", str(steps), STAND_IN_LOG=log, STAND_IN_RUNS_NOTHING="1")
        self.succeeds(result)
        calls = collections.Counter(line.split()[0] for line in log.read_text().splitlines())
        return calls + collections.Counter(self.statistics(result))

    @unittest.skipIf(SANITIZED, "it compiles four large programs")
    def test_a_step_is_one_graph_and_moves_nothing(self) -> None:
        for name, most in MOST_LAUNCHES.items():
            with self.subTest(name):
                few, many = (self.counts(ROOT / f"bench/gpu/steps/{name}.fab", steps) for steps in (6, 16))
                step = {key: count / 10 for key, count in (many - few).items()}
                self.assertLessEqual(step["launches"], most)
                self.assertEqual(step["graph"], 1)
                for absent in ("launch", "wait", "uploaded", "downloaded", "buffers"):
                    self.assertNotIn(absent, step)

    def test_a_list_of_losses_and_a_progress_bar_seldom_wait(self) -> None:
        self.write("a.fab", LOGGING)
        found = self.faber("run", "a.fab", "--", "600")
        expected = self.succeeds(self.faber("run", "--backend", "cpu", "a.fab", "--", "600"))
        self.assertIsNone(first_difference(self.succeeds(found), expected))
        self.assertRegex(found.stderr, r"step +\d+, loss 0\.\d{4}")
        counts = self.statistics(self.faber("run", "a.fab", "--", "6000", STAND_IN_RUNS_NOTHING="1"))
        self.assertLess(counts["waits"], 1500)

    def test_the_first_check_to_fail_is_reported_as_on_the_cpu(self) -> None:
        self.write("a.fab", FAILING)
        self.settings["FABER_STATS"] = None
        for arguments, said in {("4", "0"): "index 40", ("0", "1"): "singular", ("0", "0"): "ran on"}.items():
            with self.subTest(said):
                found = self.faber("run", "a.fab", "--", *arguments)
                self.fails(found, said)
                expected = self.faber("run", "--backend", "cpu", "a.fab", "--", *arguments)
                self.assertEqual((found.stdout, found.stderr), (expected.stdout, expected.stderr))

    @unittest.skipIf(SANITIZED, "it compiles four programs")
    def test_a_batch_of_solves_is_a_few_kernels_up_to_order_64(self) -> None:
        for order, sides in (("27", "27"), ("64", "1")):
            with self.subTest(order):
                self.write("a.fab", SOLVES.replace("ORDER", order).replace("SIDES", sides))
                found = self.faber("run", "a.fab")
                expected = self.succeeds(self.faber("run", "--backend", "cpu", "a.fab"))
                self.assertIsNone(first_difference(self.succeeds(found), expected))
                self.assertLessEqual(self.statistics(found)["launches"], 12)

    def test_the_profile_has_device_times_and_each_fall_back(self) -> None:
        self.write("a.fab", FALLING_BACK)
        result = self.faber("run", "--profile", "a.fab")
        self.succeeds(result)
        for row in (
            r" 1 +250\.00 .* a\.fab:\d+:\d+ +device matmul",
            r"a\.fab:9:\d+ +a copy to the host, for `faber_tensor_argsort`",
            r"a\.fab:10:\d+ +a map, run row by row from the host: it calls `faber_tensor_argsort`",
        ):
            self.assertRegex(result.stderr, re.compile(row))
