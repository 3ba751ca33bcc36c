"""`@ foreign`: calls of a C library that the test builds."""

import ctypes.util
import unittest

from harness import ROOT, FaberTest, execute

LIBRARY = """
#include <stdbool.h>
#include <stdint.h>
double scaled(double x) { return FACTOR * x; }
int64_t ticket(void) { static int64_t last; return ++last; }
bool add(int32_t n, const float *x, float *y, int64_t *calls) {
    for (int i = 0; i < n; i++) y[i] += x[i];
    return ++*calls > 1;
}
"""
DECLARATIONS = """
import from "std:diff" diff
import from "std:make" make

@ foreign { library = "./libmine.so", pure = true }
fn scaled(f64 x) → f64

@ foreign { library = "./libmine.so" }
fn ticket() → int

@ foreign { library = "./libmine.so" }
fn add<size N>(i32 n, tf32[N] x, mut tf32[N] y, mut int calls) → bool

fn rule(f64 x, f64 result, f64 upstream) → f64 {
    return scaled_with_rule(upstream)
}

@ foreign { name = "scaled", library = "./libmine.so" }
@ gradient { rule = rule }
fn scaled_with_rule(f64 x) → f64

fn squared(f64 x) → f64 {
    return scaled_with_rule(x).power(2)
}

fn doubled<size N>(tf32[N] x) → tf32[N] {
    var tf32[N] y ← x
    var int calls ← 0
    const bool is_again ← add(N ↦ i32, x, y, calls)
    return is_again or calls ≠ 1 ? x : y + x
}
"""


class ForeignTest(FaberTest):
    def setUp(self):
        super().setUp()
        self.write("code/mine.c", LIBRARY)
        self.build_library(3)

    def build_library(self, factor):
        command = ["cc", "-shared", "-fPIC", f"-DFACTOR={factor}", "mine.c", "-o", "libmine.so"]
        self.succeeds(execute(command, self.folder / "code"))

    def run_source(self, source, **settings):
        self.write("code/a.fab", DECLARATIONS + source)
        return self.faber("run", "code/a.fab", **settings)

    def test_arguments_results_and_order(self):
        source = """
            main args words {
                print ticket(), ticket(), scaled(2.0), doubled(make.iota<tf32[3]>())
                const int n ← 1000 + words.length()
                const _ long ← make.iota<tf32[n]>()
                print doubled(long)[999], long[999], doubled(make.iota<tf32[2, 2]>().transpose()[1])
                let _ ← ticket()
                print ticket()
            }
        """
        self.assertEqual(
            self.succeeds(self.run_source(source)), "1 2 6.0 [0.0, 3.0, 6.0]\n2997.0 999.0 [3.0, 9.0]\n4\n"
        )

    def test_a_rule_gives_both_modes_and_second_derivatives(self):
        source = """
            fn slope(f64 x) → f64 {
                const [_, by_x] ← squared(x)∇[x]
                return by_x
            }
            const f64 x ← 2.0
            print squared(x)∇[x], diff.jvp(squared, x, 1.0), slope(x)∇[x]
        """
        self.assertEqual(self.succeeds(self.run_source(source)), "[36.0, 36.0] [36.0, 36.0] [36.0, 18.0]\n")

    def test_with_no_rule_there_is_no_derivative(self):
        for derivative in ("f(x)∇[x]", "diff.jvp(f, x, 1.0)"):
            source = f"fn f(f64 x) → f64 {{\nreturn x * scaled(x)\n}}\nconst f64 x ← 2.0\nprint {derivative}"
            self.fails(self.run_source(source), "the C function `scaled`")
        source = (
            "fn f(tf32[3] x) → f32 {\nreturn doubled(x).sum()\n}\nconst tf32[3] x ← [1, 2, 3]\nprint f(x)∇[x]"
        )
        self.fails(self.run_source(source), "the C function `add`")

    def test_a_changed_library_is_noticed(self):
        self.assertEqual(
            self.succeeds(self.run_source("print scaled(1.0), comptime(scaled(2.0))")), "3.0 6.0\n"
        )
        self.build_library(5)
        self.assertEqual(self.succeeds(self.faber("run", "code/a.fab")), "5.0 10.0\n")
        (self.folder / "code/libmine.so").unlink()
        self.fails(self.faber("run", "code/a.fab"), "E0423", "cannot load the library")

    def test_a_short_name_is_searched_for(self):
        self.write(
            "a.fab", '@ foreign { library = "mine" }\nfn scaled(f64 x) → f64\nprint comptime(1), scaled(1.0)'
        )
        self.fails(self.faber("run", "a.fab"), "E0423", "a.fab:1:", "the library `mine`")
        self.succeeds(self.faber("check", "a.fab"))
        self.succeeds(self.faber("build", "a.fab", "-o", "a", LD_LIBRARY_PATH=self.folder / "code"))
        self.assertEqual(self.succeeds(execute(["./a"], self.folder, {"LD_LIBRARY_PATH": "code"})), "1 3.0\n")
        self.fails(execute(["./a"], self.folder), "a.fab:1", "cannot load the library `mine`")

    def test_a_missing_function_is_named(self):
        for key, owner in (('library = "./libmine.so"', "libmine.so`"), ("pure = true", "the C library")):
            result = self.run_source(f"@ foreign {{ {key} }}\nfn absent() → int\nprint absent()")
            self.fails(result, "E0423", f"{owner} has no function `absent`")

    def test_comptime_takes_only_a_pure_one(self):
        self.fails(self.run_source("print comptime(ticket())"), "E0420", "`pure = true`")

    def test_an_export_declares_them(self):
        source = "@ public\nfn work<size N>(tf32[N] x, f64 a) → tf32[N] {\nconst [_, by_a] ← squared(a)∇[a]\n"
        source += "return doubled(x) + (by_a ↦ f32)\n}\n"
        self.write("code/a.fab", DECLARATIONS + source)
        (self.folder / "code/libmine.so").unlink()
        self.succeeds(self.faber("build", "--lib", "code/a.fab", "-o", "."))
        self.assertIn("Link with these libraries: libmine.so.", (self.folder / "a.h").read_text())
        self.write(
            "main.c",
            """
            #include "a.h"
            #include <stdio.h>
            int main(void) {
                static double room[1000];
                float x[2] = {1, 2}, y[2];
                int status = a_work(room, 2, x, 1.0, y);
                return status || printf("%g %g %g", y[0], y[1], x[1]) < 0;
            }
            """,
        )
        flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-DFACTOR=3"]
        self.succeeds(
            execute(["cc", *flags, "main.c", "a.c", "code/mine.c", "-lm", "-o", "main"], self.folder)
        )
        self.assertEqual(self.succeeds(execute(["./main"], self.folder)), "21 24 2")

    @unittest.skipUnless(ctypes.util.find_library("blas"), "there is no BLAS")
    def test_a_sparse_jacobian_exports_without_the_library(self):
        source = """
            import from "std:diff" diff

            fn slope(f64 x, f64 y, f64 upstream) → f64 { return upstream * y }

            @ foreign { library = "only_on_the_board", pure = true }
            @ gradient { rule = slope }
            fn grown(f64 x) → f64

            @ public
            fn slopes(tf64[6] x) → tf64[11] {
                return diff.sparse_jacobian((tf64[6] u) ∴ u * grown(u[0]), x).values
            }
            """
        self.succeeds(self.faber("build", "--lib", self.write("board.fab", source), "-o", "."))
        self.assertIn("only_on_the_board", (self.folder / "board.h").read_text())

    def test_comptime_finds_a_pattern_beside_a_call(self):
        source = """
            import from "std:diff" diff

            @ foreign { library = "m", pure = true }
            fn tgamma(f64 x) → f64

            const tf64[2] x ← [1, 2]
            print comptime(diff.sparse_jacobian((tf64[2] u) ∴ u * u * tgamma(3.0), x).values)
            """
        result = self.faber("run", self.write("table.fab", source), FABER_VERIFY_IR="1")
        self.succeeds(result)
        self.assertEqual(result.stdout, "[4.0, 8.0]\n")

    def test_the_example(self):
        output = self.succeeds(self.faber("run", ROOT / "examples/blas.fab"))
        self.assertEqual(output.count("true"), 2, output)
