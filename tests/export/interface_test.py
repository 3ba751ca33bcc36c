"""What a C programmer meets: the header, error codes, names, and what cannot be exported."""

import functools
import re
import shutil
import tempfile

from export.calls import SANITIZE, STRICT
from harness import FABER, ROOT, FaberTest, execute

CHECKS = """
    #include <assert.h>
    #include <stdlib.h>
    #include <string.h>
    #include "model.h"
    """


@functools.cache
def sanitizer_flags():
    """Empty if `cc` lacks their libraries, as Debian's clang does without libclang-rt-dev."""
    with tempfile.TemporaryDirectory() as folder:
        linked = execute(["cc", *SANITIZE, "-xc", "-"], folder, stdin="int main(void) { return 0; }")
    return SANITIZE if linked.returncode == 0 else []


class InterfaceTest(FaberTest):
    def export(self, source):
        self.succeeds(self.faber("build", "--lib", self.write("model.fab", source), "-o", "."))
        return (self.folder / "model.h").read_text(encoding="utf-8")

    def passes_in_c(self, body):
        self.write("main.c", f"{CHECKS}int main(void) {{{body}return 0; }}\n")
        command = ["cc", *STRICT, *sanitizer_flags(), "main.c", "model.c", "-lm", "-o", "main"]
        self.succeeds(execute(command, self.folder))
        self.succeeds(execute(["./main"], self.folder))

    def test_errors_are_codes_and_leave_the_outputs_alone(self):
        self.export("""
            @ public
            fn pick<size N>(tf32[N] x, int i) → f32 {
                return x[i]
            }

            @ public
            fn square<size N>(int n) → int {
                assert n ≥ 0 else "n is negative"
                var tf32[N, N, N] cube ← vacua
                cube[0, 0, n % N] ← 1.0
                return n * n + cube.argmax()
            }

            @ public
            fn root(f64 x) → f64 ⇥ string {
                if x < 0.0 {
                    throw "§ is negative"(x)
                }
                return x.sqrt()
            }
            """)
        self.passes_in_c("""
            const float x[] = {1, 2, 3};
            float picked = -1;
            int code = model_pick(NULL, 3, x, 3, &picked);
            assert(code != 0 && picked == -1 && model_pick_workspace(3) == 0);
            assert(!strncmp(model_error_text(code), "model.fab:3:12: index ", 22));
            assert(model_pick(NULL, 3, x, -1, &picked) == code && model_pick(NULL, 0, NULL, 0, &picked) == code);
            assert(model_pick(NULL, 3, x, 2, &picked) == 0 && picked == 3);

            void *workspace = malloc(model_square_workspace(2));
            int64_t n = 0;
            assert(model_square(workspace, 2, 3, &n) == 0 && n == 10);
            assert(strstr(model_error_text(model_square(workspace, 2, -3, &n)), "n is negative"));
            assert(strstr(model_error_text(model_square(workspace, 2, 4000000000, &n)), "overflow"));
            assert(model_square_workspace(-1) == SIZE_MAX && model_square_workspace(4000000000) == SIZE_MAX);
            assert(model_square(workspace, -1, 3, &n) != 0 && model_square(workspace, 4000000000, 3, &n) != 0);
            free(workspace);

            double root = 0;
            assert(model_root(NULL, 9, &root) == 0 && root == 3);
            assert(strstr(model_error_text(model_root(NULL, -9, &root)), "threw") && root == 3);
            """)

    def test_large_weights_keep_every_bit(self):
        self.export("""
            import from "std:make" make

            const tf32[140001] weights ← comptime((make.iota<tf32[140001]>() - 70000.0) / 3.0)
            const ti32[140001] counts ← comptime(make.iota<ti32[140001]>() * -15000)

            @ public
            fn pick(int i) → tuple<f32, i32> {
                return tuple<f32, i32>[weights[i], counts[i]]
            }
            """)
        self.assertIn("WORDS(", (self.folder / "model.c").read_text(encoding="utf-8"))
        self.passes_in_c("""
            for (int32_t i = 0; i < 140001; i++) {
                float weight, wanted = (float)(i - 70000) / 3;
                int32_t count;
                assert(model_pick(NULL, i, &weight, &count) == 0 && weight == wanted && count == i * -15000);
            }
            """)
        with_short_wchar = ["cc", *STRICT, "-std=c11", "-fshort-wchar", "-fsyntax-only", "model.c"]
        self.succeeds(execute(with_short_wchar, self.folder))

    def test_packed_weights_are_held_once(self):
        header = self.export("""
            import from "std:make" make

            const tf32[131, 77] shared ← comptime(make.iota<tf32[131, 77]>() % 5.0)

            @ public
            fn packed(tf32[19, 131] x) → tf32[19, 75] {
                return x · comptime(make.iota<tf32[75, 131]>() % 7.0).transpose() + 1.0
            }

            @ public
            fn tied(tf32[131] x, int row) → tf32[77] {
                return x · shared + shared[row]
            }
            """)
        self.assertEqual((self.folder / "model.c").read_text(encoding="utf-8").count("static const float"), 2)
        self.assertLess(
            int(re.findall(r"model_packed_WORKSPACE (\d+)", header)[0]), 6000
        )  # the result, and no panel
        self.passes_in_c("""
            static float x[19 * 131], y[19 * 75];
            static double workspace[750];
            for (int i = 0; i < 19 * 131; i++)
                x[i] = (float)(i % 11);
            assert(model_packed(workspace, x, y) == 0);
            for (int i = 0; i < 19 * 75; i++) {
                float sum = 1;
                for (int k = 0; k < 131; k++)
                    sum += x[i / 75 * 131 + k] * (float)((i % 75 * 131 + k) % 7);
                assert(y[i] == sum);
            }
            """)

    def test_shifts_and_products_that_overflow_give_codes(self):
        self.export("""
            @ public
            fn shifted(i32 x, i32 count) → i32 {
                return x ⇐ count
            }

            @ public
            fn inner(ti32[3] a, ti32[3] b) → i32 {
                return a · b
            }
            """)
        self.passes_in_c("""
            int32_t n = 0;
            assert(model_shifted(NULL, -1, 31, &n) == 0 && n == INT32_MIN);
            assert(strstr(model_error_text(model_shifted(NULL, 1, 31, &n)), "overflow"));

            void *workspace = malloc(model_inner_workspace() + 1);
            const int32_t a[] = {1 << 30, 1 << 16, -(1 << 30)}, b[] = {1 << 30, 1 << 16, 1 << 30}, ones[] = {1, 1, 1};
            assert(model_inner(workspace, a, ones, &n) == 0 && n == 1 << 16);
            assert(strstr(model_error_text(model_inner(workspace, a, b, &n)), "overflow"));
            free(workspace);
            """)

    def test_outputs_may_be_the_inputs_and_subnormals_survive(self):
        self.export("""
            @ public
            fn swap(tf32[200] a, tf32[200] b) → tuple<tf32[200], tf32[200]> {
                return tuple<tf32[200], tf32[200]>[b, a.reverse(0) / 2.0]
            }
            """)
        self.passes_in_c("""
            static float a[200] = {0x1p-126f}, b[200] = {5};
            static double workspace[model_swap_WORKSPACE / sizeof(double)];
            assert(model_swap(workspace, a, b, a, b) == 0);
            assert(a[0] == 5 && b[0] == 0 && b[199] != 0 && b[199] == 0x1p-127f);
            """)

    def test_a_long_regression_needs_room_in_proportion_to_its_rows(self):
        self.export("""
            import from "std:linalg" linalg

            @ public
            fn fit<size M>(tf32[M, 2] a, tf32[M] b) → tf32[2] {
                return linalg.least_squares(a, b) + linalg.pinv(a) · b + linalg.svd(a)[1]
            }
            """)
        self.passes_in_c("assert(model_fit_workspace(100000) < 100000 * 400);")

    def test_any_names_become_distinct_c_names(self):
        names = ["ไม่", "ไม้", "ma", "má", "exp", "_at"]
        header = self.export(
            "".join(
                f"# Ends */ no comment??/\n@ public\nfn {name}<size I>(f32 ไม่, f32 ไม้, f32 double, f32 workspace, f32 result, f32 expf)"
                f" → f32 {{\n return ไม่ - ไม้ + double * workspace * result * expf.exp() + {i}.0\n}}\n"
                for i, name in enumerate(names)
            )
        )
        functions = re.findall(r"^int (\w+)\(", header, re.M | re.A)
        self.assertEqual(len(set(functions)), len(names))
        self.passes_in_c(
            "float y;"
            + "".join(
                f"{f}(NULL, 1, 30, 10, 2, 5, 10, 0, &y); assert(y == 120 + {i});"
                for i, f in enumerate(functions)
            )
        )

    def test_the_header_documents_shapes_and_works_from_cpp(self):
        header = self.export("""
            # Joins two copies.
            @ public
            fn double<size N>(tf32[N, 2] new, bool this) → tf32[2 * N, 2] {
                return new.concat(new, 0)
            }
            """)
        self.assertRegex(
            header,
            r"Joins two copies\.\n(.*\n)+.*new +in +f32\[N, 2\]\n(.*\n)+.*result +out +f32\[2 \* N, 2\]",
        )
        if not shutil.which("clang++"):
            self.skipTest("there is no C++ compiler")
        self.write(
            "main.cpp",
            '#include "model.h"\nint main() { return model_double(nullptr, 0, nullptr, true, nullptr); }',
        )
        self.succeeds(execute(["clang++", *STRICT[1:], "-c", "main.cpp"], self.folder))
        self.succeeds(execute(["cc", "main.o", "model.c", "-lm", "-o", "main"], self.folder))
        self.succeeds(execute(["./main"], self.folder))

    def test_a_macro_with_a_parameter_s_name_does_no_harm(self):
        self.export("""
            class Pair {
                f32 IRUSR
            }

            @ public
            fn mix<size N>(tf32[N] B0, f32 EOF, Pair S, f32 si_pid, f32 gain) → f32 {
                return B0.sum() + EOF * S.IRUSR + si_pid * gain
            }
            """)
        headers = "".join(f"#include <{name}.h>\n" for name in ("signal", "stdio", "sys/stat", "termios"))
        macros = "".join(f"#define {name} 2\n" for name in ("N", "gain", "workspace", "code", "result"))
        call = "float y; return model_mix(0, N, (float[]){1, 2}, 3, 4, 5, gain, &y) || y != 25;"
        self.write("main.c", f'{headers}{macros}#include "model.h"\nint main(void) {{ {call} }}\n')
        self.succeeds(execute(["cc", "main.c", "model.c", "-lm", "-o", "main"], self.folder))
        self.succeeds(execute(["./main"], self.folder))

    def test_a_library_may_have_the_name_of_a_system_header(self):
        uses = "#include <stdio.h>\n#include <math.h>\n#include <signal.h>\n#include <stdint.h>\n"
        for name in ("math", "signal", "features", "stdint", "stddef", "string"):
            source = self.write(f"{name}.fab", "@ public\nfn f(tf32[2] x) → f32 {\nreturn x.exp().sum()\n}\n")
            self.succeeds(self.faber("build", "--lib", source, "-o", name))
            call = f"float x[2] = {{0}}, y; return {name}_f(0, x, &y) || y != sqrtf(4) || !SIGINT;"
            self.write("main.c", f'{uses}#include "{name}.h"\nint main(void) {{ {call} }}\n')
            for compiler in filter(shutil.which, ("gcc", "clang")):
                with self.subTest(name, compiler=compiler):
                    command = [compiler, *STRICT, f"-I{name}", "main.c", f"{name}/{name}.c", "-lm"]
                    self.succeeds(execute(command, self.folder))
                    self.succeeds(execute(["./a.out"], self.folder))

    def test_a_symbol_that_c_has_taken_is_refused(self):
        for symbol in ("M_PI", "FP_NAN", "INT64_MAX", "size_t", "static_cast", "aligned_alloc", "strtok_r"):
            with self.subTest(symbol):
                library, function = symbol.split("_")
                source = self.write(f"{library}.fab", f"@ public\nfn {function}() → int {{\nreturn 1\n}}\n")
                self.fails(self.faber("build", "--lib", source, "-o", "."), "E1107", symbol)

    def test_only_files_that_it_wrote_are_replaced(self):
        source = self.write("model.fab", "@ public\nfn one() → int {\nreturn 1\n}\n")
        for own, other in (("model.c", "model.h"), ("model.h", "model.c")):
            path = self.write(own, "/* mine */\n")
            self.fails(self.faber("build", "--lib", source, "-o", "."), "E0903", own)
            self.assertEqual(path.read_text(), "/* mine */\n")
            self.assertFalse((self.folder / other).exists())
            path.unlink()
        # As release 0.1 starts them.
        mark = "/* Written by `faber build --lib`. Change the Faber source, not this file."
        written = [self.write("model.h", f"{mark}\n */\n"), self.write("model.c", f"{mark} */\n")]
        self.succeeds(self.faber("build", "--lib", source, "-o", "."))
        for path in written:
            self.assertIn("model_one", path.read_text())

    def test_no_output_replaces_faber_source(self):
        source = self.write("main.fab", "main {\nprint 1\n}\n")
        for command, name in (("build", "other.fab"), ("emit", "other.fab"), ("emit", "next/faber.toml")):
            path = self.write(name, "# mine\n")
            self.fails(self.faber(command, source, "-o", name), "E0903", name)
            self.assertEqual(path.read_text(), "# mine\n")

    def test_loops_stay_loops_and_names_are_kept(self):
        sources = []
        for steps in (1000, 9000):
            self.export(f"""
                fn decay(tf64[3] start) → f64 {{
                    var tf64[3] height ← start
                    for range 0‥{steps} const i {{
                        height ← height.sin()
                    }}
                    return height.sum()
                }}

                @ public
                fn slope(tf64[3] start) → tuple<f64, tf64[3]> {{
                    return decay(start)∇[start]
                }}
                """)
            sources.append((self.folder / "model.c").read_text())
        self.assertEqual(sources[0].count("\n"), sources[1].count("\n"))
        plain = sources[0].split("#elif VECTOR_BYTES")[0]
        self.assertLess(plain.count("\n"), 150)
        self.assertIn("height", sources[0])

    def test_a_processor_s_name_chooses_the_forms(self):
        source = self.write("model.fab", "@ public\nfn twice(tf32[256] x) → tf32[256] { return x + x }\n")
        widths = {"cortex-m0plus": "", "cortex-m4": "", "cortex-m7": "", "rv32imac": "", "cortex-a72": "4"}
        widths |= {"x86-64": "4", "haswell": "8", "znver3": "8", "sapphirerapids": "16"}
        for name, lanes in widths.items():
            self.succeeds(self.faber("build", "--lib", "--cpu", name, source, "-o", "."))
            found = re.findall(r"typedef float f32v(\d+)", (self.folder / "model.c").read_text())
            self.assertEqual(found, [lanes] * bool(lanes), name)
        self.succeeds(self.faber("build", "--lib", "--cpu", "native", source, "-o", "."))
        for name in ("cortex-m44", "skylak", "x86_64-v3", "cortexm4"):
            self.fails(self.faber("build", "--lib", "--cpu", name, source, "-o", "none"), "E1110", name)
        self.assertFalse((self.folder / "none").exists())

    def test_recomputing_shrinks_the_workspace(self):
        source = """
            {}
            fn hundred(tf64[100] start) → tf64[100] {{
                var tf64[100] x ← start
                for range 0‥100 const i {{
                    x ← x.sin() * x.sum().cos()
                }}
                return x
            }}

            fn whole(tf64[100] start) → f64 {{
                var tf64[100] x ← start
                for range 0‥100 const i {{
                    x ← hundred(x)
                }}
                return x.sum()
            }}

            @ public
            fn slope(tf64[100] start) → tuple<f64, tf64[100]> {{
                return whole(start)∇[start]
            }}
            """
        headers = [self.export(source.format(annotation)) for annotation in ("", "@ recompute { }")]
        stored, recomputed = (int(re.findall(r"_WORKSPACE (\d+)", header)[0]) for header in headers)
        self.assertGreater(stored, 10_000 * 800)
        self.assertLess(recomputed, stored / 20)

    def test_only_the_constants_that_are_used_are_computed(self):
        self.export("""
            import from "std:io" io

            const tf32[3] absent ← io.load("absent.npy")
            const tf32[2] base ← [1.0, 2.0]
            const _ doubled ← base * 2.0
            print absent

            @ public
            fn dot(tf32[2] x) → f32 {
                return x · doubled
            }
            """)
        self.passes_in_c("float y; assert(!model_dot(NULL, (const float[]){10, 100}, &y) && y == 420);")

    def test_awkward_folders_need_no_c_compiler(self):
        folder = "a b'{ข}$x"
        source = self.write(f"{folder}/2-way ข.fab", "@ public\nfn one() → int {\n    return 1\n}\n")
        self.succeeds(self.faber("build", "--lib", source, "-o", f"{folder}/new/out", CC="absent"))
        self.succeeds(execute(["cc", *STRICT, "-c", f"{folder}/new/out/2-way ข.c"], self.folder))
        self.fails(self.faber("build", "--lib", source, "-o", source), "cannot write")
        self.fails(self.faber("build", "--lib", source.rename(self.folder / 'a"b.fab'), "-o", "."), "E1108")
        self.fails(self.faber("build", "--lib", "--profile", source, "-o", "."), "together", status=2)
        self.fails(self.faber("build", "--lib", "--backend=cuda", source, "-o", "."), "together", status=2)

    def test_refusals_give_the_place_and_write_nothing(self):
        bodies = {
            "depends on the data": "var tf32[n] x ← vacua\nx[0] ← 1.0\nreturn x.cumsum(0).argmax()",
            "this `while`": "var list<int> l ← vacua\nwhile l.length() < n {\nl.append(n)\n}\nreturn l[n / 2]",
            "grow faster": "var tf32[_] x ← [1.0]\nfor range 0‥9 const i {\nx ← x.concat(x, 0)\n}\nreturn x.argmax()",
            "a map or a set": "var map<int, int> m ← vacua\nm[n] ← 2\nreturn m.length()",
            "comptime(io.load": 'const ti64[3] x ← io.load("x.npy")\nreturn x[n]',
        }
        for phrase, body in bodies.items():
            with self.subTest(phrase):
                self.write(
                    "bad.fab", f'import from "std:io" io\n@ public\nfn f(int n) → int {{\n{body}\n}}\n'
                )
                result = self.faber("build", "--lib", "bad.fab", "-o", "out")
                self.fails(result, phrase)
                self.assertRegex(result.stderr, r"^bad\.fab:[4-7]:")
                self.assertFalse((self.folder / "out").exists())

    def test_copies_of_functions_are_limited(self):
        source = "fn f0(tf32[200] x) → tf32[200] {\nreturn x.cumsum(0)\n}\n"
        for i in range(1, 40):
            source += (
                "@ public\n" * (i == 39)
                + f"fn f{i}(tf32[200] x) → tf32[200] {{\nreturn f{i - 1}(f{i - 1}(x))\n}}\n"
            )
        self.fails(self.faber("build", "--lib", self.write("deep.fab", source), "-o", "."), "E1109")

    def test_the_examples_of_the_explanations(self):
        page = (ROOT / "docs/errors/export.md").read_text(encoding="utf-8")
        for code, text in re.findall(r"^## (E\d{4}): (.*?)(?=^## |\Z)", page, re.M | re.S):
            for number, example in enumerate(re.findall(r"^```faber export\n(.*?)^```", text, re.M | re.S)):
                with self.subTest(code, example=number):
                    result = self.faber("build", "--lib", self.write("example.fab", example), "-o", ".")
                    self.succeeds(result) if number else self.fails(result, code)

    def test_the_cmake_function_follows_changes_to_imports(self):
        if not shutil.which("cmake"):
            self.skipTest("cmake is not installed")
        self.write(
            "model.fab", 'import from "./part" amount\n@ public\nfn get() → int {\nreturn amount()\n}\n'
        )
        self.write(
            "main.c", '#include "model.h"\nint main(void) { int64_t n; model_get(0, &n); return (int)n; }\n'
        )
        self.write(
            "CMakeLists.txt",
            """
            cmake_minimum_required(VERSION 3.18)
            project(host C)
            find_package(Faber REQUIRED)
            faber_add_library(model model.fab)
            add_executable(host main.c)
            target_link_libraries(host PRIVATE model)
            """,
        )
        configure = ["cmake", "-B", "build", f"-DFaber_DIR={ROOT / 'cmake'}", f"-DFABER_EXECUTABLE={FABER}"]
        for amount in (7, 8):
            self.write("part.fab", f"@ public\nfn amount() → int {{\nreturn {amount}\n}}\n")
            if amount == 7:
                self.succeeds(execute(configure, self.folder))
            self.succeeds(execute(["cmake", "--build", "build"], self.folder))
            self.assertEqual(execute(["build/host"], self.folder).returncode, amount)
