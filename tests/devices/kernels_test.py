"""The shape of the kernels for an NVIDIA GPU: their grids, and their machine code for sm_90."""

from __future__ import annotations

import re
import shutil
import unittest

from devices.support import DeviceTest, find_nvrtc, stand_in
from harness import SANITIZED, execute

PRODUCT = """
import from "std:make" make
main args argv {
    const int length ← 1000000 + argv.length()
    print (make.iota<tf32[M, K]>().sin() · make.iota<tf32[K, N]>().cos())[0, 0]
}
"""

LARGE = """
import from "std:make" make
main args argv {
    const _ b ← make.iota<tf32[4096, 4096]>().sqrt()
    var _ c ← (b · b + b[0]).relu()
    for range 0‥argv.length() const i {
        c ← c * 0.5 + b
    }
    const _ h ← c ↦ tensor<f16, [4096, 4096]>
    const _ g ← c[0‥4000, 0‥4008] ↦ tensor<bf16, [4000, 4008]>
    print (h · h)[0, 0] ↦ f32, (g.transpose() · g)[0, 0] ↦ f32, c.softmax(1)[0, 0]
}
"""


class KernelTest(DeviceTest):
    def test_skinny_and_single_row_products_fill_a_large_gpu(self) -> None:
        self.settings.update(stand_in("cuda"), STAND_IN_RUNS_NOTHING="1")
        for m, k, n in (
            ("32", "200000", "32"),
            ("8", "length", "6"),
            ("1", "2000", "4096"),
            ("1", "8192", "256"),
        ):
            with self.subTest(m=m, k=k, n=n):
                self.write("a.fab", PRODUCT.replace("[M, K]", f"[{m}, {k}]").replace("[K, N]", f"[{k}, {n}]"))
                log = self.write("log", "")
                self.succeeds(self.faber("run", "--backend", "cuda", "a.fab", STAND_IN_LOG=log))
                groups = re.findall(r"groups (\d+) of a product", log.read_text())
                self.assertGreaterEqual(int(groups[0]), 132)

    def test_the_grid_stage_shows_how_a_kernel_is_shared_out(self) -> None:
        self.write("a.fab", LARGE)
        stage = self.succeeds(self.faber("emit", "--backend", "cuda", "--stage", "grid", "a.fab"))
        for pattern in (
            r"on 4194304 lanes, in groups of 256, with .*\n +for grid 0:u32, 4194304:u32",
            r"on 1024 groups of 256, with .*\n +for groups 0:u32, 1024:u32",
            r"for lanes 0:u32, 64:u32",
            r"exchange <16>",
            r"local shared",
        ):
            self.assertRegex(stage, pattern)

    @unittest.skipIf(SANITIZED or not shutil.which("ptxas"), "needs ptxas")
    def test_large_products_fit_twice_with_no_spills_and_every_kernel_moves_16_bytes_at_once(self) -> None:
        self.settings["FABER_NVRTC_LIBRARY"] = find_nvrtc()
        self.write("a.fab", LARGE)
        ptx = self.succeeds(self.faber("emit", "--target", "ptx", "a.fab"))
        kernels = re.findall(r"\.entry device_\d+_kernel\(.*?\n}", ptx, re.DOTALL)
        self.assertGreater(len(kernels), 5)
        for kernel in kernels:
            self.assertNotRegex(kernel, r"ld\.global\.nc\.[fbu](16|32)")
            self.assertRegex(kernel, r"st\.global\.v4\.[fbu]32")
        for element in ("f16", "bf16"):
            self.assertIn(f"mma.sync.aligned.m16n8k16.row.col.f32.{element}.{element}.f32", ptx)
        result = execute(["ptxas", "-arch=sm_90", "-v", self.write("a.ptx", ptx)], self.folder)
        if "Unsupported .version" in result.stderr:
            self.skipTest("ptxas is older than NVRTC")
        self.succeeds(result)
        self.assertEqual(set(re.findall(r"(\d+) bytes spill", result.stderr)), {"0"})
        self.assertLessEqual(max(map(int, re.findall(r"Used (\d+) registers", result.stderr))), 128)
