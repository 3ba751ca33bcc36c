"""Each program of `programs/` must print on every back end what it prints on the CPU."""

from __future__ import annotations

import re
import unittest
from pathlib import Path

from devices.support import PROGRAMS, QUICK_POCL, DeviceTest, find_nvrtc, oclgrind, stand_in
from harness import SANITIZED, first_difference

SMALL = ["columns", "numbers", "products", "reductions", "steps", "turns"]
ALL = [*SMALL, "complex", "calling_c", "large", "wide"]


class BackendTest(DeviceTest):
    def agrees(self, name: str, backend: str, **settings: str | Path) -> None:
        program = PROGRAMS / f"{name}.fab"
        expected = self.succeeds(self.faber("run", "--backend", "cpu", program))
        result = self.faber("run", "--backend", backend, program, FABER_STATS="1", **settings)
        self.assertIsNone(first_difference(self.succeeds(result), expected), result.stdout)
        self.assertGreater(self.statistics(result)["launches"], 3)
        self.assertEqual(len(result.stderr.splitlines()), 2, result.stderr)

    def all_agree(self, names: list[str], backend: str, **settings: str | Path) -> None:
        for name in names:
            with self.subTest(name):
                self.agrees(name, backend, **settings)

    def test_cuda_on_a_stand_in(self) -> None:
        self.all_agree(["turns"] if SANITIZED else ALL, "cuda", **stand_in("cuda"))

    @unittest.skipIf(SANITIZED, "it emulates each instruction")
    def test_tensor_cores_on_a_stand_in(self) -> None:
        """sm_75 has another instruction for `f16`, and widens `bf16` as Metal and OpenCL do."""
        for capability in ("75", "86"):
            with self.subTest(capability):
                self.agrees("halves", "cuda", STAND_IN_CAPABILITY=capability, **stand_in("cuda"))

    def test_metal_on_a_stand_in(self) -> None:
        self.all_agree(["turns"] if SANITIZED else ALL, "metal", **stand_in("metal"))

    def test_any_width_of_workgroup_gives_the_same(self) -> None:
        self.all_agree(["reductions", "products"], "cuda", STAND_IN_LANES="48", **stand_in("cuda"))

    def test_opencl_with_narrow_workgroups(self) -> None:
        self.need("opencl")
        self.agrees("products", "opencl", POCL_MAX_WORK_GROUP_SIZE="128")

    def test_opencl(self) -> None:
        self.need("opencl")
        self.all_agree([*ALL, "derivatives", "attention"], "opencl", **QUICK_POCL)

    def test_cuda_on_a_gpu(self) -> None:
        self.need("cuda")
        self.all_agree([*ALL, "attention", "halves"], "cuda")

    def test_metal_on_a_gpu(self) -> None:
        self.need("metal")
        self.all_agree([*ALL, "attention", "halves"], "metal")

    @unittest.skipIf(SANITIZED, "Oclgrind is not built with the sanitizers")
    def test_oclgrind_finds_no_race_and_no_bad_access(self) -> None:
        """It reports on stderr, which must hold only the statistics."""
        self.all_agree(SMALL, "opencl", **oclgrind())

    @unittest.skipIf(SANITIZED, "NVRTC is not built with the sanitizers")
    def test_nvrtc_compiles_every_kernel(self) -> None:
        self.settings["FABER_NVRTC_LIBRARY"] = find_nvrtc()
        for name in ALL:
            with self.subTest(name):
                source, ptx = (
                    self.succeeds(self.faber("emit", "--target", target, PROGRAMS / f"{name}.fab"))
                    for target in ("cuda", "ptx")
                )
                kernels = re.findall(r"KERNEL void (\w+)", source, re.MULTILINE)
                self.assertGreater(len(kernels), 3)
                self.assertEqual(re.findall(r"\.entry (\w+)", ptx), kernels)
