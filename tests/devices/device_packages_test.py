"""Packages with a `[device]` section."""

from __future__ import annotations

import os
import unittest
from pathlib import Path

from devices.support import NO_DEVICES, DeviceTest, stand_in
from harness import execute

# The consumer comes first, so the order must come from the buffers.
CHAIN = """
const f32 offset ← 0.5

@ kernel
fn total(tf32[3] parts, tf32[1] result, u32 id) → void {
    result[id] ← parts.sum() + offset
}

@ kernel
fn runs(tf32[600] xs, tf32[3] parts, u32 id) → void {
    parts[id] ← xs.sum()
}

@ kernel
fn scaled(tf32[3] parts, f32 rate, tf32[3] out, u32 id) → void {
    out[id] ← parts[id] * rate
}

@ kernel
fn squares(ti32[2, 2] grid) → ti32[2, 2] {
    return grid * grid
}

@ kernel
@ radix backward "energy_grad"
fn energy(tf32[3] v, tf32[2] unused) → f32 {
    return (v * v).sum()
}
"""
INPUTS = {"xs": list(range(600)), "rate": [2], "grid": [1, -2, 3, 4], "v": [1, 2, 3.5], "unused": [7, 7]}
RESULTS = """\
squares = [1, 4, 9, 16]
loss = [17.25]
grad_v = [2.0, 4.0, 7.0]
grad_unused = [0.0, 0.0]
result = [179700.5]
out = [65280.0, 196352.0, 97768.0]
"""


class DevicePackageTest(DeviceTest):
    def package(self, source: str, inputs: dict[str, object], more: str = "") -> None:
        lines = "".join(f"inputs.{name} = {numbers}\n" for name, numbers in inputs.items() if numbers)
        self.write("app/faber.toml", f"[package]\nname = 'app'\n[device]\nbackend = 'auto'\n{more}\n{lines}")
        self.write("app/src/main.fab", source)

    def test_kernels_run_in_order_on_the_cpu(self) -> None:
        self.package(CHAIN, INPUTS)
        self.assertEqual(self.succeeds(self.faber("run", "--backend", "cpu", "app")), RESULTS)

    def test_a_built_package_picks_its_device(self) -> None:
        self.package(CHAIN, INPUTS)
        self.succeeds(self.faber("build", "app", "-o", "built", **NO_DEVICES))
        for backend in ("cuda", "metal"):
            result = execute(["./built"], self.folder, {**stand_in(backend), "FABER_STATS": "1"})
            self.assertEqual(self.succeeds(result), RESULTS)
            self.assertIn(f"GPU ({backend})", result.stderr)
            self.assertGreater(self.statistics(result)["launches"], 4)

    def test_opencl(self) -> None:
        self.need("opencl")
        self.package(CHAIN, INPUTS)
        result = self.faber("run", "--backend", "opencl", "app")
        self.assertEqual(self.succeeds(result), RESULTS)
        self.assertIn("device: ", result.stderr)

    def test_faulty_inputs(self) -> None:
        for change, phrases in [
            ({"v": [1, 2]}, ["E1011", "faber.toml:", "has 2 numbers", "needs 3"]),
            ({"rate": 2}, ["E1010", "`rate`"]),
            ({"grid": [[1, 2], [3, 4]]}, ["E1010"]),
            ({"grid": [1, 2, 3, 4.5]}, ["E1012", "i32"]),
            ({"grid": [1, 2, 3, 2**31]}, ["E1012"]),
            ({"rate": [1e39]}, ["E1012"]),
            ({"xs": None}, ["E1013", "main.fab:9:", "600"]),
            ({"extra": [1]}, ["E1014", "`extra`"]),
        ]:
            with self.subTest(phrases[0]):
                self.package(CHAIN, {**INPUTS, **change})
                self.fails(self.faber("check", "app"), *phrases)

    def test_kernels_that_cannot_be_run(self) -> None:
        self.package("@ kernel\nfn f<size N>(tf32[N] x) → f32 {\n    return x.sum()\n}\n", {"x": [1]})
        self.fails(self.faber("run", "app"), "E1015", "main.fab:2:")
        copy = "@ kernel\nfn to_{0}(tf32[1] {0}, tf32[1] {1}) → void {{\n    {0}[0] ← {1}[0]\n}}\n"
        self.package(copy.format("a", "b") + copy.format("b", "a"), {})
        self.fails(self.faber("run", "app"), "E1016")

    def test_steps_must_match_the_loop(self) -> None:
        source = (
            "main {\n    const int steps ← 3\n    for range 0‥steps const i {\n        print i\n    }\n}\n"
        )
        self.package(source, {}, "steps = 3")
        self.assertEqual(self.succeeds(self.faber("run", "--backend", "cpu", "app")), "0\n1\n2\n")
        self.package(source, {}, "steps = 4")
        self.fails(self.faber("check", "app"), "E1017", "faber.toml:5:")

    @unittest.skipUnless(os.environ.get("FABER_PUBLISHED"), "FABER_PUBLISHED is not set")
    def test_the_published_sum(self) -> None:
        package = Path(os.environ["FABER_PUBLISHED"]) / "device-summa/package"
        self.assertEqual(self.succeeds(self.faber("run", "--backend", "cpu", package)), "out = [16576.0]\n")
        self.need("opencl")
        self.assertEqual(
            self.succeeds(self.faber("run", "--backend", "opencl", package)), "out = [16576.0]\n"
        )
