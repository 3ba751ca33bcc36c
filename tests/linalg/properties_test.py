"""`std:linalg` in the manner of LAPACK's tests: residual and orthogonality ratios under 30, on seeded matrices that are
low-rank, graded, clustered, or scaled near overflow and underflow.

LINALG_SEEDS=50 tries more matrices. The programs are long, so tcc compiles them if it is there and CC is not set.
"""

import os
import platform
import shutil
import unittest

from harness import ROOT, SANITIZED, FaberTest

SEEDS = int(os.environ.get("LINALG_SEEDS", "2"))


@unittest.skipIf(SANITIZED, "too long to compile with sanitizers")
class PropertiesTest(FaberTest):
    def output_of(self, program):
        if shutil.which("tcc") and platform.machine() == "x86_64" and not os.environ.get("CC"):
            self.settings = {
                "CC": ROOT / "tests/random_programs/quick_cc",
                "FABER_THREADS": "1",
                "FABER_ISA": "scalar",
            }
        return self.succeeds(self.faber("run", ROOT / "tests/linalg" / program, "--", str(SEEDS)))

    def test_run_time_sizes(self):
        self.assertEqual(self.output_of("run_time.fab"), f"{3528 * SEEDS} matrices\n")

    def test_fixed_sizes(self):
        self.assertEqual(self.output_of("fixed.fab"), f"{462 * SEEDS} matrices\n")

    def test_divided_matrices(self):
        self.assertEqual(self.output_of("large.fab"), f"{168 * SEEDS} matrices\n")

    def test_finite_differences(self):
        self.assertEqual(self.output_of("differences.fab").split(), ["true"] * 11)
