"""Choosing a back end, what stays on the device, and the errors of each."""

from __future__ import annotations

import re
import shutil
import unittest

from devices.support import NO_DEVICES, DeviceTest, stand_in
from harness import FABER, ROOT, SANITIZED, execute

DOUBLING = """
import from "std:make" make
main args argv {
    const int n ← argv[0] ↦ int
    print (make.iota<tf32[n]>() * 2.0)[n - 1], (make.iota<tf32[n]>() * 2.0).cumsum(0)[2]
}
"""

TRAINING = """
import from "std:make" make
fn loss(tf32[24, 48] w, tf32[48, 40] x) → f32 {
    return (w · x).tanh().sum()
}
main args argv {
    const tf32[48, 40] x ← make.iota<tf32[48, 40]>().sin()
    var tf32[24, 48] w ← vacua
    for range 0‥(argv[0] ↦ int) const i {
        const [_, gradient] ← loss(w, x)∇[w]
        w ← w - 0.01 * gradient
    }
    print w[0, 0]
}
"""

OUT_OF_RANGE = """
import from "std:make" make
main args argv {
    const tf32[5000] x ← make.iota<tf32[5000]>().sin()
    const _ places ← make.iota<tensor<int, [5000]>>() + argv.length()
    var tf32[5000] y ← vacua
    if argv.length() ≡ 1 {
        print x.gather(places).sum()
    }
    for range 0‥5000 const i {
        y[i] ← x[places[i]]
    }
    print y[4999]
}
"""


class ChoiceTest(DeviceTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("a.fab", DOUBLING)

    def test_a_missing_back_end_says_what_to_install(self) -> None:
        self.settings.update(NO_DEVICES)
        for backend, remedy in {"cuda": "NVIDIA's driver", "metal": "macOS", "opencl": "pocl"}.items():
            result = self.faber("run", "--backend", backend, "a.fab", "--", "5")
            self.fails(result, f"`{backend}` back end is not available", remedy)
            self.assertEqual(result.stdout, "")
        self.assertEqual(self.succeeds(self.faber("doctor")).count("none: "), 4)
        self.fails(self.faber("emit", "--target", "ptx", "a.fab"), "E1002", "nvidia-cuda-nvrtc")
        self.fails(self.faber("run", "a.fab", FABER_BACKEND="abacus"), "E1004")

    def test_only_auto_falls_back_and_says_so(self) -> None:
        result = self.faber("run", "--backend", "auto", "a.fab", "--", "5", **NO_DEVICES)
        self.assertEqual(self.succeeds(result), "8.0 6.0\n")
        self.assertIn("runs on the CPU", result.stderr)

    def test_one_executable_runs_on_each_back_end(self) -> None:
        cuda, metal = stand_in("cuda"), stand_in("metal")
        self.succeeds(self.faber("build", "--backend", "auto", "a.fab", "-o", "with_ptx", **cuda))
        self.succeeds(self.faber("build", "--backend", "auto", "a.fab", "-o", "with_source", **NO_DEVICES))
        no_nvrtc = {**cuda, "FABER_NVRTC_LIBRARY": "/absent.so"}
        for program, settings, said in [
            ("with_ptx", no_nvrtc, "Stand-in GPU (cuda)"),
            ("with_ptx", {**cuda, "STAND_IN_OLD_DRIVER": "1"}, "Stand-in GPU (cuda)"),
            ("with_ptx", {**no_nvrtc, "STAND_IN_OLD_DRIVER": "1"}, "update NVIDIA's driver"),
            ("with_ptx", {**cuda, "STAND_IN_NO_DEVICE": "1"}, "runs on the CPU"),
            ("with_source", cuda, "Stand-in GPU (cuda)"),
            ("with_source", no_nvrtc, "nvidia-cuda-nvrtc"),
            ("with_source", metal, "Stand-in Metal GPU (metal)"),
        ]:
            with self.subTest(program, said=said):
                shutil.rmtree(self.folder / "cache", ignore_errors=True)
                own = {**settings, "FABER_CACHE": self.folder / "cache"}
                result = execute([self.folder / program, "2000"], self.folder, own)
                self.assertEqual(self.succeeds(result), "3998.0 6.0\n")
                self.assertIn(said, result.stderr)
        self.fails(execute([self.folder / "with_ptx"], settings={**cuda, "FABER_BACKEND": "metal"}), "macOS")
        self.assertIn("Stand-in GPU (GPU, 128 MiB)", self.succeeds(self.faber("doctor", **cuda)))

    def test_running_out_of_device_memory(self) -> None:
        for backend in ("cuda", "metal"):
            result = self.faber("run", "--backend", backend, "a.fab", "--", "20000000", **stand_in(backend))
            self.fails(result, "a.fab:4:", "out of device memory", "80000000")

    def test_the_training_example_needs_no_f64(self) -> None:
        source = self.succeeds(self.faber("emit", "--target", "metal", ROOT / "examples/fashion_mnist.fab"))
        self.assertIn("TILE_SUMS(v", source)

    def test_metal_refuses_f64(self) -> None:
        self.write("a.fab", DOUBLING.replace("tf32", "tf64"))
        self.fails(self.faber("run", "--backend", "metal", "a.fab"), "E1001", "a.fab:4:")
        self.fails(self.faber("emit", "--target", "metal", "a.fab"), "E1001")
        self.succeeds(self.faber("build", "--backend", "auto", "a.fab", "-o", "a", **NO_DEVICES))
        metal = stand_in("metal")
        self.fails(
            execute(["./a", "5"], self.folder, {**metal, "FABER_BACKEND": "metal"}), "a.fab:4:", "no `f64`"
        )
        result = execute(["./a", "5"], self.folder, metal)
        self.assertEqual(self.succeeds(result), "8.0 6.0\n")
        self.assertIn("no `f64`", result.stderr)


class DeviceBehaviourTest(DeviceTest):
    def setUp(self) -> None:
        super().setUp()
        self.settings.update(stand_in("cuda"), FABER_BACKEND="cuda", FABER_STATS="1")

    def test_more_steps_move_and_allocate_nothing_more(self) -> None:
        self.write("a.fab", TRAINING)
        few, many = (self.statistics(self.faber("run", "a.fab", "--", steps)) for steps in ("3", "9"))
        self.assertGreater(many["launches"], few["launches"])
        for name in ("buffers", "uploaded", "downloaded"):
            self.assertEqual(many[name], few[name], name)

    def test_nothing_is_launched_for_no_elements(self) -> None:
        self.write("a.fab", re.sub("print .*", "print make.iota<tf32[n]>() + 1.0", DOUBLING))
        result = self.faber("run", "a.fab", "--", "0")
        self.assertEqual(self.succeeds(result), "[]\n")
        self.assertEqual(self.statistics(result)["launches"], 0)

    def test_shifts_and_products_that_overflow_trap(self) -> None:
        self.write(
            "a.fab",
            """
            import from "std:make" make
            main args argv {
                const ti64[5000] x ← make.iota<ti64[5000]>() - 2500
                print (x ⇐ 51 + argv.length()).max()
                print (x ⇐ 40) · (x.abs() ⇐ 40)
            }
            """,
        )
        result = self.faber("run", "a.fab")
        self.fails(result, "a.fab:5:", "a product of about")
        self.assertEqual(result.stdout, f"{2499 << 51}\n")
        self.fails(self.faber("run", "a.fab", "--", "one"), "a.fab:4:", "-2500 ⇐ 52 does not fit in i64")

    def test_an_index_out_of_range_is_reported_as_on_the_cpu(self) -> None:
        self.write("a.fab", OUT_OF_RANGE)
        result = self.faber("run", "a.fab")
        self.succeeds(result)
        self.assertLess(self.statistics(result)["downloaded"], 5 * 5000, "only `y` comes back")
        for arguments, line in ((["one"], 7), (["one", "two"], 10)):
            result = self.faber("run", "a.fab", "--", *arguments)
            self.fails(result, f"a.fab:{line}:", "5000")
            self.assertEqual(
                result.stderr, self.faber("run", "--backend", "cpu", "a.fab", "--", *arguments).stderr
            )


@unittest.skipIf(SANITIZED, "it builds two programs")
class BundleTest(DeviceTest):
    def test_the_bundle_for_a_gpu_checks_and_measures(self) -> None:
        settings = {**stand_in("cuda"), "FABER_CUBLAS_LIBRARY": "/absent.so"}
        self.succeeds(execute([ROOT / "scripts/gpu-bundle", FABER, "bundle", "turns"], self.folder, settings))
        result = execute(["bundle/check.py", "--small"], self.folder, settings)
        self.fails(result)
        self.assertRegex(
            result.stdout,
            r"test-turns: ok\nStand-in GPU\nfused map: .*\nsum: .*\nskinny: (.*\n){4}matmul: .*cuBLAS\n",
        )
