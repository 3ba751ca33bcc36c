"""A gradient's memory and allocations grow with its function's, as FABER_STATS counts them."""

import re

from harness import UNOPTIMISED, FaberTest

LENGTH = 4000

PROGRAM = """
import from "std:diff" diff
import from "std:make" make

{functions}

main args argv {{
    const int n ← {length} + argv.length()
    const tf64[n] x ← (make.iota<tf64[n]>() * 0.7).sin()
    const [value, by_x] ← f(x)∇[x]
    print value, by_x.sum()
}}
"""

# Too long to be inlined where it is called twice.
LONG_CHAIN = ".sin().cos()" * 25


class GradientCostTest(FaberTest):
    def counts(self, functions: str, length: int = LENGTH) -> dict[str, int]:
        program = self.write("cost.fab", PROGRAM.format(functions=functions, length=length))
        result = self.faber("run", program, FABER_STATS="1")
        self.assertNotIn("NaN", self.succeeds(result))
        return {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", result.stderr)}

    def assert_in_place(self, functions: str, allocations_a_turn: int = 0, tapes: int = 0) -> None:
        """A copy of the tensor each turn would show as allocations, and a tape of it as memory."""
        counts = self.counts(functions)
        self.assertLess(counts["allocations"], 300 + 15 * tapes + allocations_a_turn * LENGTH)
        self.assertLess(counts["peak_bytes"], (1000 + 32 * tapes) * LENGTH)

    def test_a_queue_is_not_copied(self) -> None:
        self.assert_in_place(
            """
            fn f<size N>(tf64[N] x) → f64 {
                var list<f64> queue ← []
                var f64 total ← 0.0
                for range 0‥N const i {
                    queue.append(x[i])
                    queue.append(x[i].sin())
                    queue.append(x[i].cos())
                    total ← total + (queue.remove_first() coalesce 0.0) * (queue.remove_last() coalesce 0.0)
                }
                return total
            }""",
            tapes=4,
        )

    def test_element_writes(self) -> None:
        self.assert_in_place("""
            fn f<size N>(tf64[N] x) → f64 {
                var tf64[N] y ← x
                for range 0‥3 const sweep {
                    for range 1‥N const i {
                        y[i] ← y[i] * y[i - 1].cos() + x[i]
                    }
                }
                return y · y
            }""")

    def test_writes_in_branches_of_a_while_loop_with_an_early_return(self) -> None:
        self.assert_in_place("""
            fn walk<size N>(tf64[N] x) → tf64[N] {
                var tf64[N] y ← x
                var int i ← 1
                while i < N {
                    if y[i] > 0.0 {
                        y[i] ← y[i] * y[i - 1]
                    } elif y[i] < -5.0 {
                        return y
                    }
                    for range 0‥2 const k {
                        y[i - k] ← (y[i] + x[i - k]).sin()
                    }
                    i ← i + 1
                }
                return y * 2.0
            }
            fn f<size N>(tf64[N] x) → f64 {
                return walk(x).sum()
            }""")

    def test_reads_and_writes_through_calls(self) -> None:
        self.assert_in_place(
            f"""
            fn advance<size N>(mut tf64[N] y, tf64[N] x, int i) {{
                y[i] ← (y[i] * y[i - 1] + x[i]){LONG_CHAIN}
            }}
            fn f<size N>(tf64[N] x) → f64 {{
                var tf64[N] y ← x
                for range 1‥N const i {{
                    advance(y, x, i)
                    advance(y, x, N - i)
                }}
                return y.sum()
            }}""",
            tapes=100,
        )

    def test_row_writes(self) -> None:
        self.assert_in_place("""
            fn f<size N>(tf64[N] x) → f64 {
                var tf64[N, 3] path ← vacua
                for range 1‥N - 3 const i {
                    path[i] ← (path[i - 1] * x[i‥i + 3] + x[i]).sin()
                    path[i, 0] ← path[i][1] * path.transpose()[2, i]
                }
                return path.sum()
            }""")

    def test_writes_to_a_tensor_that_is_read_whole(self) -> None:
        self.assert_in_place(
            """
            fn f<size N>(tf64[N] x) → f64 {
                var tf64[N] y ← x
                for range 0‥N const i {
                    const f64 pull ← y · x
                    if pull ≠ 0.0 {
                        y[i] ← (pull * 0.001).sin()
                    }
                }
                return y.sum()
            }""",
            allocations_a_turn=4,
        )

    def test_lists(self) -> None:
        self.assert_in_place("""
            fn f<size N>(tf64[N] x) → f64 {
                var list<f64> values ← [1.0]
                var list<tf64[N]> pair ← [x, x * 2.0]
                for range 0‥N const i {
                    values.append((values[i] * pair[i % 2][i]).sin())
                    values[i / 2] ← values[i / 2] * values[i + 1].cos()
                    pair[0][i] ← pair[1][i] * values[i]
                }
                return values.sum() + pair[0].sum()
            }""")

    def test_recursion(self) -> None:
        self.assert_in_place("""
            fn halves<size N>(tf64[N] x, int low, int high) → f64 {
                if high - low ≡ 1 {
                    return x[low] * x[low]
                }
                return (halves(x, low, (low + high) / 2) * halves(x, (low + high) / 2, high)).cos()
            }
            fn f<size N>(tf64[N] x) → f64 {
                return halves(x, 0, N)
            }""")

    def test_recursion_keeps_no_copy_of_what_it_hands_down(self) -> None:
        counts = self.counts("""
            fn halves(tf64[64] table, int low, int high) → f64 {
                if high - low ≡ 1 {
                    return table[low % 64] * table[low % 7]
                }
                return (halves(table, low, (low + high) / 2) * halves(table, (low + high) / 2, high)).cos()
            }
            fn f<size N>(tf64[N] x) → f64 {
                return halves(x[0‥64], 0, N)
            }""")
        self.assertLess(counts["peak_bytes"], 512 * LENGTH)  # half of a table for each call

    def test_a_tape_of_known_length_is_allocated_once(self) -> None:
        functions = """
            fn f<size N>(tf64[N] x) → f64 {
                var f64 level ← 0.5
                for range 0‥N const i {
                    for range 0‥N / 100 const j {
                        level ← (level * x[i] + x[j]).sin()
                    }
                }
                return level
            }"""
        short, long = (self.counts(functions, length) for length in (LENGTH // 8, LENGTH))
        self.assertEqual(short["allocations"], long["allocations"])

    def test_a_map_that_captures_a_large_tensor(self) -> None:
        self.assert_in_place("""
            fn f<size N>(tf64[N] x) → f64 {
                return diff.map((f64 v) → f64 ∴ v * x[(v.abs() * 100.0) ↦ int], x).sum()
            }""")

    def peak_of_both_ways(self, functions: str, length: int) -> int:
        """The peak memory of the fused program, whose numbers must be those of the plain one."""
        program = self.write("cost.fab", PROGRAM.format(functions=functions, length=length))
        fused = self.faber("run", program, FABER_STATS="1")
        plain = self.faber("run", "--no-fuse", program, **UNOPTIMISED)
        for found, wanted in zip(self.succeeds(fused).split(), self.succeeds(plain).split(), strict=True):
            self.assertAlmostEqual(float(found) / float(wanted), 1, places=9)
        return int(re.findall(r"peak_bytes=(\d+)", fused.stderr)[0])

    def test_gelu_keeps_only_its_input(self) -> None:
        """And the next product keeps its own, which makes two tensors a layer."""

        def peak(layers: int) -> int:
            functions = f"""
                fn f<size N>(tf64[N] x) → f64 {{
                    const tf64[256, 256] w ← x[0‥65536].reshape([256, 256]) * 0.01
                    const _ h ← w * 100.0
                    return h{".matmul(w).gelu()" * layers}.sum()
                }}"""
            return self.peak_of_both_ways(functions, 65536)

        self.assertLess(peak(8) - peak(4), 4 * 2.2 * 65536 * 8)

    def test_passes_over_rows_write_in_place(self) -> None:
        """The rows end in part of a vector, and later passes read what earlier ones wrote."""
        for columns in ("301", "N / 500"):
            functions = f"""
                fn f<size N>(tf64[N] x) → f64 {{
                    const int columns ← {columns}
                    const tf64[500, columns] rows ← x[0‥500 * columns].reshape([500, columns])
                    const _ mixed ← (rows · (rows[0‥columns] * 0.1)).softmax()
                    const _ again ← (mixed · rows[1‥columns + 1]).log_softmax()
                    const _ centred ← again - again.mean(1, true)
                    return ((centred / centred.abs().max(1, true)) * mixed * rows).cumsum(0).sin().sum()
                }}"""
            self.peak_of_both_ways(functions, 500 * 301)

    def test_recompute_stores_only_arguments(self) -> None:
        functions = """
            {mark}
            fn block<size N>(tf64[N] x) → tf64[N] {{
                var tf64[N] h ← x
                for range 0‥20 const i {{
                    h ← h.sin() * h.mean() + x
                }}
                return h
            }}
            fn f<size N>(tf64[N] x) → f64 {{
                var tf64[N] h ← x
                for range 0‥20 const i {{
                    h ← block(h)
                }}
                return h.sum()
            }}"""
        stored, recomputed = (self.counts(functions.format(mark=mark)) for mark in ("", "@ recompute { }"))
        self.assertLess(recomputed["peak_bytes"] * 5, stored["peak_bytes"])
