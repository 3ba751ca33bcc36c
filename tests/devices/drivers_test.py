"""Versions of NVRTC and the driver, the choice of a GPU, cuBLAS, and Metal's command buffers."""

from __future__ import annotations

import re

from devices.support import NO_DEVICES, DeviceTest, stand_in
from harness import Result, execute, first_difference

COUNTING = """
import from "std:make" make
main args argv {
    const int n ← argv[0] ↦ int
    var _ x ← make.iota<tf32[n]>()
    for range 0‥(argv[1] ↦ int) const turn {
        x ← x + 1.0
    }
    print x[x.dim(0) - 1]
}
"""

PRODUCTS = """
import from "std:make" make
main {
    const _ a ← make.iota<tf32[2, 520, 384]>().sin()
    const _ b ← make.iota<tf32[400, 392]>().cos()
    const _ c ← a · b[_, 8‥392].transpose()
    print c[0, 1, 2], c[1, 519, 7], c[1, 3, 399]
}
"""

LOADED = """
import from "std:io" io
main {
    const tf32[4000000] x ← io.load("x.npy")
    print (x * 2.0).cumsum(0)[2], x[2000000]
}
"""


class DriverTest(DeviceTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("a.fab", COUNTING)
        self.log = self.write("log", "")

    def build(self, **settings: str) -> None:
        self.succeeds(self.faber("build", "--backend", "auto", "a.fab", "-o", "a", **settings))

    def run_built(self, backend: str, *arguments: str, **settings: str) -> Result:
        own = {"FABER_CACHE": self.folder / "cache", "STAND_IN_LOG": self.log}
        return execute(
            ["./a", *(arguments or ("2000", "1"))], self.folder, {**stand_in(backend), **own, **settings}
        )

    def test_an_nvrtc_that_does_not_suit_is_named_with_the_package_that_does(self) -> None:
        self.build(**NO_DEVICES)
        for settings, phrases in [
            ({"STAND_IN_DRIVER": "12040"}, ["NVRTC 13.0", "CUDA 12.4", "nvidia-cuda-nvrtc-cu12"]),
            ({"STAND_IN_DRIVER": "11080"}, ["CUDA 11.8", "nvidia-cuda-nvrtc-cu11"]),
            ({"STAND_IN_CAPABILITY": "70"}, ["sm_75", "sm_70", "nvidia-cuda-nvrtc-cu12"]),
            ({"STAND_IN_NO_BUILTINS": "1"}, ["libnvrtc-builtins"]),
        ]:
            with self.subTest(phrases[0]):
                self.fails(self.run_built("cuda", FABER_BACKEND="cuda", **settings), *phrases)

    def test_a_broken_nvrtc_does_not_stop_a_build(self) -> None:
        broken = {**stand_in("cuda"), "STAND_IN_NO_BUILTINS": "1"}
        self.succeeds(self.faber("build", "--backend", "opencl", "a.fab", "-o", "a", **broken))
        self.assertRegex(self.succeeds(self.faber("doctor", **broken)), "nvrtc +none: .*cannot compile")

    def test_machine_code_is_compiled_once_unless_it_is_damaged(self) -> None:
        self.build(**stand_in("cuda"))
        for compilations in (1, 1, 2, 2):
            if compilations == 2 and self.log.read_text().count("compile") == 1:
                (kept,) = (self.folder / "cache/faber-entries/machine-code").iterdir()
                kept.write_bytes(kept.read_bytes()[:-9])
            self.assertEqual(self.succeeds(self.run_built("cuda", STAND_IN_OLD_DRIVER="1")), "2000.0\n")
            self.assertEqual(self.log.read_text().count("compile"), compilations)
        self.assertIn("1 ", self.succeeds(self.faber("cache", "clean", FABER_CACHE=self.folder / "cache")))
        self.assertEqual(list((self.folder / "cache").glob("*/machine-code/*")), [])

    def test_a_gpu_can_be_chosen_and_ranks_spread(self) -> None:
        self.build(**NO_DEVICES)
        quick = {"STAND_IN_RUNS_NOTHING": "1", "STAND_IN_DEVICES": "4"}
        for backend, settings, said in [
            ("cuda", {"FABER_GPU": "2"}, "Stand-in GPU 2 (cuda)"),
            ("cuda", {"OMPI_COMM_WORLD_LOCAL_RANK": "7"}, "Stand-in GPU 3 (cuda)"),
            ("cuda", {"SLURM_LOCALID": "1", "FABER_GPU": "0"}, "Stand-in GPU (cuda)"),
            ("cuda", {"FABER_GPU": "4"}, "numbered from 0 to 3"),
            ("cuda", {"FABER_GPU": "first", "FABER_BACKEND": "cuda"}, "FABER_GPU is `first`"),
            ("metal", {"FABER_GPU": "1"}, "Stand-in Metal GPU 1 (metal)"),
        ]:
            with self.subTest(said):
                self.assertIn(said, self.run_built(backend, **quick, **settings).stderr)

    def test_metal_commits_large_launches_apart_and_small_ones_together(self) -> None:
        self.build(**NO_DEVICES)
        for count, steps, most in (("5000000", "40", 1), ("2000", "200", 64)):
            self.log.write_text("")
            self.succeeds(self.run_built("metal", count, steps, STAND_IN_RUNS_NOTHING="1"))
            sizes = [int(size) for size in re.findall(r"commit (\d+)", self.log.read_text())]
            self.assertEqual(max(sizes), most)

    def test_on_shared_memory_the_host_gives_up_its_copy_of_a_loaded_tensor(self) -> None:
        saving = 'import from "std:io" io\nimport from "std:make" make\n'
        self.write("save.fab", saving + 'main { io.save("x.npy", make.iota<tf32[4000000]>()) }\n')
        self.succeeds(self.faber("run", "save.fab"))
        self.write("a.fab", LOADED)
        for backend, copies in (("cuda", 1), ("metal", 2)):
            result = self.faber("run", "--backend", backend, "a.fab", FABER_STATS="1", **stand_in(backend))
            self.assertEqual(self.succeeds(result), "6.0 2000000.0\n")
            self.assertEqual(self.statistics(result)["downloaded"] // 16000000, copies)

    def test_a_large_plain_product_goes_to_cublas(self) -> None:
        self.write("a.fab", PRODUCTS)
        cuda = stand_in("cuda")
        cuda["FABER_CUBLAS_LIBRARY"] = cuda["FABER_CUDA_LIBRARY"]
        found = self.succeeds(self.faber("run", "--backend", "cuda", "a.fab", STAND_IN_LOG=self.log, **cuda))
        self.assertIsNone(first_difference(found, self.succeeds(self.faber("run", "a.fab"))))
        self.assertEqual(self.log.read_text().count("cublas"), 1)
