"""A slice of the cases of run.py, for each width of vector and each compiler."""

import platform
import shutil
import unittest

from harness import SANITIZED, FaberTest, execute
from vectors.run import faults_of

ASAN = "gcc -fsanitize=address -fno-sanitize-recover=all"


class AgreementTest(unittest.TestCase):
    def test_native(self):
        self.assertEqual(faults_of(range(29 if SANITIZED else 104)), [])

    @unittest.skipIf(SANITIZED, "one width is enough")
    def test_narrower_vectors(self):
        self.assertEqual(faults_of(range(104, 156), [{"FABER_ISA": "avx2"}, {"FABER_ISA": "portable"}]), [])

    @unittest.skipIf(SANITIZED or not shutil.which("clang"), "needs clang")
    def test_clang(self):
        self.assertEqual(faults_of(range(156, 208), [{"CC": "clang"}]), [])


class LoopTest(FaberTest):
    def test_a_branch_swaps_tensors_that_are_in_registers(self):
        source = """
            main args words {
                var tf32[4] p <- [1, 2, 3, 4]
                var tf32[4] q <- [5, 6, 7, 8]
                for range 0..3 + words.length() const t {
                    p <- p * 2
                    q <- q + 1
                    if t == 1 {
                        let kept <- p
                        p <- q
                        q <- kept
                    }
                }
                print p, q
            }
        """
        output = self.succeeds(self.faber("run", self.write("swap.fab", source)))
        self.assertEqual(output, "[14.0, 16.0, 18.0, 20.0] [5.0, 9.0, 13.0, 17.0]\n")

    def test_a_loop_reports_its_first_bad_index(self):
        source = """
            import from "std:make" make
            main args words {
                const int n <- 64 + words.length()
                let long <- make.iota<tf32[n - 1]>()
                let short <- make.iota<tf32[n - 2]>()
                var tf32[n] y <- vacua
                for range 0..n const i {
                    y[i] <- long[i] * short[i] + (long[i] + short[i]).sqrt().tanh()
                }
                print y
            }
        """
        self.fails(self.faber("run", self.write("late.fab", source)), "index 62 is out of range")


@unittest.skipIf(SANITIZED or platform.machine() != "x86_64" or not shutil.which("gcc"), "needs gcc's ASan")
class BoundsTest(FaberTest):
    def test_exports(self):
        self.assertEqual(faults_of(range(208, 260), processor="native", compiler=ASAN), [])

    def test_a_neighbour_is_not_loaded_before_its_check(self):
        source = """
            @ public
            fn blend<size N>(tf64[N] table, ti64[512] at) -> tf64[512] {
                var tf64[512] y <- vacua
                for range 0..512 const i {
                    y[i] <- table[at[i]].exp() + table[at[i] + 1].exp()
                }
                return y
            }
        """
        caller = """
            #include <stdlib.h>
            #include "pairs.h"
            int main(void)
            {
                int64_t at[512] = {0, 3};
                double y[512], *table = calloc(4, sizeof *table);
                void *workspace = malloc(pairs_blend_workspace(4));
                int code = pairs_blend(workspace, 4, table, at, y);
                free(workspace);
                free(table);
                return code == 0;
            }
        """
        self.succeeds(self.faber("build", "--lib", self.write("pairs.fab", source), "-o", "."))
        self.write("main.c", caller)
        self.succeeds(
            execute([*ASAN.split(), "-O2", "-march=native", "main.c", "pairs.c", "-lm"], self.folder)
        )
        self.succeeds(execute(["./a.out"], self.folder))
