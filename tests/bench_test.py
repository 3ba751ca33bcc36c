"""How the benchmarks' results reach the manual. Nothing here is timed."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

from harness import ROOT

sys.path.insert(0, str(ROOT))
from bench import results
from bench.results import Result
from bench.suites import SUITES
from bench.tables import Headline, duration, ratio


def place(names, body="stale 9×"):
    return f"before\n<!-- bench: {names} -->\n\n{body}\n\n<!-- end -->\nafter\n"


class ResultsTest(unittest.TestCase):
    def test_every_suite_has_one_place(self):
        page = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
        names = [name for found in results.PLACE.finditer(page) for name in found[2].split()]
        self.assertCountEqual(names, [*SUITES, "machine"])
        self.assertEqual(
            results.PLACE.search((ROOT / "README.md").read_text(encoding="utf-8"))[2], "headlines"
        )

    def test_rows_join_and_no_old_figure_stays(self):
        found = {
            "a": Result("cpu", "v", [{"case": "x", "speed": str(ratio(0.5, least=1))}]),
            "b": Result("cpu", "v", [{"case": "y", "speed": ""}, {"time": duration(999.9e-6)}]),
        }
        tables = "| case | speed |\n| --- | --- |\n| x | 0.50× |\n| y | |\n\n| time |\n| --- |\n| 1 ms |"
        self.assertEqual(
            results.filled(place("a b c"), found), place("a b c", f"{tables}\n\n`c` was not measured.")
        )

    def test_a_headline_shows_its_loss(self):
        found = {"a": Result("cpu", "v", headlines=[Headline("fits", "Ceres", [0.5, 8]).row()])}
        self.assertIn("| fits | Ceres | 2.00× | 0.50× to 8.00× |", results.filled(place("headlines"), found))

    def test_results_of_another_machine_are_left_out(self):
        with tempfile.TemporaryDirectory() as name:
            for moment, (suite, processor) in enumerate([("c", "old"), ("a", "new"), ("b", "new")]):
                results.save(Path(name), suite, Result(processor, "v", [suite]))
                os.utime(Path(name) / f"{suite}.json", (moment, moment))
            self.assertEqual(
                results.saved(Path(name)), {suite: Result("new", "v", [suite]) for suite in "ab"}
            )
