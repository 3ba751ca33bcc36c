"""Each program here, exported, compiles cleanly with every C compiler and gives what `faber run` gives."""

import ctypes
import os
import re
import shutil
import sys
from pathlib import Path

from export.calls import SANITIZE, STRICT, differences, driver, read_calls, signatures
from harness import SANITIZED, FaberTest, execute


def processor_flags():
    path = Path("/proc/cpuinfo")
    return path.read_text().split() if path.exists() else []


HERE = Path(__file__).resolve().parent
CHECKED = ["gcc", "-O0", *SANITIZE]
LEVELS = [["-Os"], ["-O2"], ["-O3", "-march=native"]]
BUILDS = [CHECKED, *([compiler, *level] for compiler in ("gcc", "clang") for level in LEVELS), ["tcc"]]
AVX2 = [[compiler, "-O2", "-march=x86-64-v3"] for compiler in ("gcc", "clang") if "avx2" in processor_flags()]
NEON = ["aarch64-linux-gnu-gcc", "-O2", "-static"]
MATHS = "acos asin atan atan2 ceil cos cosh erf exp expm1 fabs floor fmod log log10 log1p pow"
MATHS += " round sin sincos sinh sqrt tan tanh trunc"
MATHS += " acosh asinh atanh cbrt copysign erfc exp2 hypot lgamma log2"
ALLOWED = {name + width for name in MATHS.split() for width in ("", "f")}
ALLOWED |= {"memcpy", "memmove", "memset", "__stack_chk_fail", "__memcpy_chk", "__memset_chk"}


def random_case(seed):
    """A case of tests/random_programs, whose unknown size becomes a size parameter."""
    sys.path.insert(0, str(HERE.parent / "random_programs"))
    from programs import PREAMBLE, case_text

    text = "\n".join(case_text(seed))
    text = text.replace(f"fn case{seed}(int unknown)", f"@ public\nfn case{seed}<size unknown>() -> tf64[3]")
    ending = re.compile(rf"var list<f64> differences.*print {seed}, (.*), differences", re.S)
    return PREAMBLE, ending.sub(r"return [\1]", text)


class AgreementTest(FaberTest):
    def run_tool(self, *words, stdin=""):
        return self.succeeds(execute(words, self.folder, stdin=stdin))

    def check_symbols(self, name):
        for line in self.run_tool("nm", "library.o").splitlines():
            kind, symbol = line.split()[-2:]
            if kind == "U":
                self.assertIn(symbol, ALLOWED)
            elif not symbol.startswith((".L", "CSWTCH", "$")):
                self.assertTrue(symbol.startswith(f"{name}_"), line)
                self.assertIn(kind, "Ttr", "the library has a variable")

    def agrees(self, program, *options, builds=BUILDS):
        name = program.stem
        self.succeeds(self.faber("build", "--lib", *options, program, "-o", "."))
        header = self.folder / f"{name}.h"
        calls = read_calls(header, self.succeeds(self.faber("run", program)))
        self.assertEqual({call.function for call in calls}, set(signatures(header.read_text())))
        source, given = driver(header, calls)
        self.write("main.c", source)
        self.run_tool("cc", "-c", "main.c")
        # The sanitizer then sees any index that would overflow on a 32-bit processor.
        self.write("narrow.c", (self.folder / f"{name}.c").read_text().replace("int_fast32_t", "int32_t"))
        for compiler, *flags in builds[:1] if SANITIZED else builds:
            with self.subTest(compiler, flags=flags):
                if not shutil.which(compiler):
                    self.skipTest(f"{compiler} is not installed")
                source = "narrow.c" if [compiler, *flags] == CHECKED else f"{name}.c"
                self.run_tool(compiler, *STRICT, *flags, "-c", source, "-o", "library.o")
                is_emulated = compiler == NEON[0]
                if is_emulated and not shutil.which("qemu-aarch64"):
                    self.skipTest("qemu-aarch64 is not installed")
                main = ["-O0", "main.c"] if is_emulated else ["main.o"]
                self.run_tool(compiler, *flags, *main, "library.o", "-lm", "-o", "main")
                printed = self.run_tool(*["qemu-aarch64"] * is_emulated, "./main", stdin=given)
                self.assertEqual(list(differences(calls, printed)), [])
                if [compiler, *flags] == ["gcc", "-O2"]:
                    self.check_symbols(name)

    def test_networks(self):
        self.agrees(HERE / "networks.fab", builds=[*BUILDS, *AVX2, NEON])

    def test_linalg(self):
        self.agrees(HERE / "linalg.fab", builds=[CHECKED, ["tcc"]])

    def test_sparse(self):
        self.agrees(HERE / "sparse.fab", builds=[CHECKED, ["tcc"]])

    def test_fourier(self):
        self.agrees(HERE / "fourier.fab", "--cpu", "x86-64-v3", builds=[CHECKED, *AVX2[:1]])

    def test_sizes_that_loops_and_calls_compute(self):
        self.agrees(HERE / "computed_sizes.fab", builds=[CHECKED])

    def test_derivatives(self):
        self.agrees(HERE / "derivatives.fab", builds=[CHECKED, ["gcc", "-Os"], ["tcc"], *AVX2[1:]])

    def test_jacobians(self):
        self.agrees(HERE / "jacobians.fab", builds=[CHECKED, ["tcc"], *AVX2, NEON])
        text = (self.folder / "jacobians.c").read_text()
        self.assertNotIn("sparsity", text)

    def test_a_pattern_that_is_found_at_run_time_is_refused(self):
        self.write(
            "sized.fab",
            'import from "std:diff" diff\n@ public\nfn f<size N>(tf64[N] x) → tf64[N] {\n'
            "    return diff.sparse_jacobian((tf64[N] u) ∴ u * u, x).apply(x)\n}\n",
        )
        result = self.faber("build", "--lib", "sized.fab", "-o", ".")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "sized.fab:4:.*a pattern of nonzeros that is found at run time")

    def test_convolutions(self):
        self.agrees(HERE / "convolutions.fab", builds=[CHECKED, ["tcc"], *AVX2[1:]])
        header = (self.folder / "convolutions.h").read_text()
        self.assertLess(int(re.findall(r"convolutions_layer_WORKSPACE (\d+)", header)[0]), 45_000)

    def test_values(self):
        self.agrees(HERE / "values.fab")

    def test_geometry(self):
        self.agrees(HERE / "geometry.fab", builds=[CHECKED, ["gcc", "-O2"], ["tcc"], *AVX2[1:]])

    def test_library(self):
        self.agrees(HERE / "library.fab", builds=[CHECKED, ["clang", "-Os"], ["tcc"], *AVX2[:1]])

    def test_ode(self):
        self.agrees(HERE / "ode.fab", builds=[CHECKED, ["tcc"]])
        self.assertNotIn("double", (self.folder / "ode.c").read_text())

    def test_an_ode_gradient_keeps_checkpoints(self):
        source = (HERE / "ode.fab").read_text(encoding="utf-8").replace("= 400", "= 1000000")
        self.succeeds(
            self.faber("build", "--lib", "--cpu", "cortex-m4", self.write("long.fab", source), "-o", ".")
        )
        needed = re.findall(r"long_slopes_WORKSPACE (\d+)", (self.folder / "long.h").read_text())
        self.assertLess(int(needed[0]), 500_000)

    def test_solvers(self):
        self.agrees(HERE / "solvers.fab", "--cpu", "cortex-m4", builds=[CHECKED, ["tcc"]])
        workspace = re.search(r"solvers_best_WORKSPACE (\d+)", (self.folder / "solvers.h").read_text())
        self.assertLess(int(workspace[1]), 10_000)

    def test_int8_dense(self):
        self.agrees(HERE / "int8_dense.fab")

    def test_narrow(self):
        self.agrees(HERE / "narrow.fab", builds=[CHECKED, ["tcc"], ["gcc", "-O2"], *AVX2, NEON])
        self.agrees(
            HERE / "narrow.fab",
            "--cpu",
            "armv8.2-a",
            builds=[NEON, [*NEON, "-march=armv8.2-a+dotprod"], *AVX2[:1]],
        )

    def test_checks_of_a_product_run_in_its_epilogue(self):
        self.succeeds(self.faber("build", "--lib", HERE / "int8_workspace.fab", "-o", "."))
        room = int(re.findall(r"layer_WORKSPACE (\d+)", (self.folder / "int8_workspace.h").read_text())[0])
        self.assertLess(room, 9_000)
        for level in ("-Os", "-O2"):
            self.run_tool("cc", level, "-shared", "-fPIC", "int8_workspace.c", "-o", f"layer{level}.so")
            library = ctypes.CDLL(str(self.folder / f"layer{level}.so"))
            library.int8_workspace_error_text.restype = ctypes.c_char_p

            def outcome(bias, scale, library=library):
                biases, scales = (
                    (ctypes.c_int32 * 64)(*[0] * 63, bias),
                    (ctypes.c_float * 64)(*[1] * 63, scale),
                )
                workspace, result = ctypes.create_string_buffer(64_000), ctypes.create_string_buffer(8000)
                code = library.int8_workspace_layer(
                    workspace, b"\1" * 4096, biases, scales, b"\1" * 8000, result
                )
                return library.int8_workspace_error_text(code).decode() if code else set(result.raw)

            self.assertEqual(outcome(2**31 - 65, 1), {64, 127})
            self.assertIn("integer overflow", outcome(2**31 - 64, 1))
            self.assertIn("out of range for i8", outcome(0, float("nan")))

    def test_control(self):
        self.agrees(HERE / "control.fab", "--cpu", "cortex-m7", builds=[["tcc"]])

    def test_list_gradient(self):
        self.agrees(HERE / "list_gradient.fab")

    def test_forward_mode_needs_no_workspace(self):
        for name in ("jvp_while", "jvp_workspace"):
            self.succeeds(self.faber("build", "--lib", HERE / f"{name}.fab", "-o", "."))
            self.assertIn(f"#define {name}_slope_WORKSPACE 0\n", (self.folder / f"{name}.h").read_text())
            self.succeeds(
                execute(
                    ["cc", "-O2", "-shared", "-fPIC", f"{name}.c", "-o", f"{name}.so", "-lm"], self.folder
                )
            )
        library, slope = ctypes.CDLL(str(self.folder / "jvp_while.so")), ctypes.c_double()
        self.assertEqual(library.jvp_while_slope(None, ctypes.c_double(9), ctypes.byref(slope)), 0)
        self.assertAlmostEqual(slope.value, 1 / 6, 10)

    def test_the_workspace_of_a_jacobian_grows_as_it_does(self):
        source = """
            import from "std:diff" diff

            @ public
            fn slopes<size N>(tf64[N] x) → tf64[N, N] {
                return diff.jacobian((tf64[N] at) ∴ at.sin().cumsum(0), x)
            }
        """
        self.succeeds(self.faber("build", "--lib", self.write("square.fab", source), "-o", "."))
        self.run_tool("cc", "-shared", "-fPIC", "square.c", "-o", "square.so", "-lm")
        workspace = ctypes.CDLL(str(self.folder / "square.so")).square_slopes_workspace
        workspace.restype = ctypes.c_size_t
        self.assertLess(workspace(ctypes.c_int64(1000)), 8 * 8 * 1000**2)

    def test_f32_only(self):
        self.agrees(HERE / "f32_only.fab")
        self.assertNotIn("double", (self.folder / "f32_only.c").read_text())
        if shutil.which("arm-none-eabi-gcc"):
            board = ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-Os", "-Wdouble-promotion"]
            self.run_tool("arm-none-eabi-gcc", *STRICT, *board, "-c", "f32_only.c")
            called = self.run_tool("arm-none-eabi-nm", "-u", "f32_only.o").split()
            in_double = [
                name for name in called if name in MATHS.split() or re.match("__aeabi_(d|.*2d)", name)
            ]
            self.assertEqual(in_double, [])

    def test_frames(self):
        self.agrees(HERE / "frames.fab", builds=[CHECKED, ["clang", "-O2", "-march=native"], *AVX2[:1], NEON])

    def test_c_that_is_tuned_for_one_processor_is_right_on_another(self):
        for processor, builds in {
            "cortex-m0plus": [["tcc"]],
            "x86-64-v4": [["gcc", "-O2"]],
            "armv8.2-a+fp16": [["clang", "-O2"], NEON],
        }.items():
            self.agrees(HERE / "int8_dense.fab", "--cpu", processor, builds=builds)

    def test_indices(self):
        self.agrees(HERE / "indices.fab", "--cpu", "cortex-m4", builds=[CHECKED, ["tcc"]])
        self.assertNotIn("for (int64_t", (self.folder / "indices.c").read_text())

    def test_values_unfused(self):
        self.agrees(HERE / "values.fab", "--no-fuse", builds=[CHECKED])

    def test_random_programs(self):
        """EXPORT_SEEDS=FIRST:END tries others."""
        first, end = map(int, os.environ.get("EXPORT_SEEDS", "56:64").split(":"))
        for start in range(first, end, 8):
            cases = {}
            for seed in range(start, start + 8):
                preamble, text = random_case(seed)
                result = self.faber("build", "--lib", self.write("one.fab", preamble + text), "-o", ".")
                if "E1105" not in result.stderr:
                    cases[seed] = text
            self.assertGreater(len(cases), 3, "too many were refused")
            calls = "".join(f'print "case{seed}", 0, case{seed}<0>()\n' for seed in cases)
            program = self.write("random.fab", "\n".join([preamble, *cases.values(), f"main {{\n{calls}}}"]))
            with self.subTest(start=start):
                self.agrees(program, builds=[CHECKED, ["clang", "-O0"]])
