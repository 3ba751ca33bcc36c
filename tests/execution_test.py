"""What holds of every compiled program: the same bits at any thread count, and steady memory."""

import re

from harness import FaberTest, first_difference

LARGE_SUMS = """
    import from "std:io" io
    import from "std:random" random

    class Results {
        f32 total
        tf32[1000] columns
        tf32[1000] rows
        tf32[1000, 67] product
        tf32[1000] gathered
        tf32[1000, 1000] softmax
    }

    fn picked(tf32[1000] table, ti64[1000000] indices, tf32[1000000] weights) → f32 {
        return (table.gather(indices) * weights).sum()
    }

    main args argv {
        const _ key ← random.key(7)
        const _ x ← random.normal<tf32[1000, 1000]>(key.split(0))
        const _ w ← random.normal<tf32[1000, 67]>(key.split(1))
        const _ indices ← random.integers<ti64[1000000]>(key.split(2), 0, 1000)
        const _ table ← x[0]
        const [_, gathered] ← picked(table, indices, x.reshape([1000000]))∇[table]
        io.save(argv[0], Results {
            total = x.sum(), columns = x.sum(0), rows = x.sum(1), product = x · w, gathered, softmax = x.softmax()
        })
    }
"""

TRAINING = """
    import from "std:nn" nn
    import from "std:random" random

    class Net {
        tf32[784, 128] w0
        tf32[128] b0
        tf32[128, 10] w1
        tf32[10] b1
    }

    fn loss<size B>(Net net, tf32[B, 784] x, tu8[B] y) → f32 {
        return nn.cross_entropy((x · net.w0 + net.b0).relu() · net.w1 + net.b1, y)
    }

    main args argv {
        const int steps ← argv[0] ↦ int
        const _ key ← random.key(0)
        const _ x ← random.uniform<tf32[400, 784]>(key.split(2))
        const _ y ← random.integers<ti64[400]>(key.split(3), 0, 10) ↦ tu8
        var Net net ← Net {
            w0 = random.normal<tf32[784, 128]>(key.split(0)) * 0.05, b0 = vacua,
            w1 = random.normal<tf32[128, 10]>(key.split(1)) * 0.05, b1 = vacua
        }
        for range 0‥steps const turn {
            const int i ← turn % 4 * 100
            const [value, gradient] ← loss(net, x[i‥i + 100], y[i‥i + 100])∇[net]
            net ← net - 0.1 * gradient
        }
        print loss(net, x, y) < 10.0
    }
"""


class ExecutionTest(FaberTest):
    def test_the_same_bits_at_any_thread_count(self):
        self.write("sums.fab", LARGE_SUMS)
        for fusion in ([], ["--no-fuse"]):
            results = set()
            for threads in (1, 2, 3, 7, 16, 2):
                self.succeeds(
                    self.faber("run", *fusion, f"--threads={threads}", "sums.fab", "--", "out.safetensors")
                )
                results.add((self.folder / "out.safetensors").read_bytes())
            self.assertEqual(len(results), 1)

    def statistics(self, steps, *options):
        result = self.faber("run", *options, "train.fab", "--", str(steps), FABER_STATS="1")
        self.assertEqual(self.succeeds(result), "true\n")
        found = re.fullmatch(r"kernels=(\d+) allocations=(\d+) peak_bytes=(\d+)\n", result.stderr)
        self.assertTrue(found, result.stderr)
        return dict(zip(("kernels", "allocations", "peak"), map(int, found.groups())))

    def test_a_steady_training_step_allocates_nothing(self):
        self.write("train.fab", TRAINING)
        for threads in ("--threads=1", "--threads=2"):
            short, long = self.statistics(10, threads), self.statistics(50, threads)
            self.assertGreater(long["kernels"], short["kernels"])
            self.assertEqual(long["allocations"], short["allocations"])
            self.assertEqual(long["peak"], short["peak"])

    def test_fusion_leaves_a_training_step_few_kernels(self):
        self.write("train.fab", TRAINING)
        fused, unfused = (
            self.statistics(11, *options)["kernels"] - self.statistics(10, *options)["kernels"]
            for options in ([], ["--no-fuse"])
        )
        self.assertLessEqual(fused, 12)
        self.assertGreater(unfused, fused)

    def test_a_profile_gives_each_kernel_its_line(self):
        self.write("train.fab", TRAINING)
        for options in ([], ["--profile"], []):
            result = self.faber("run", *options, "train.fab", "--", "3")
            self.assertEqual(self.succeeds(result), "true\n")
            self.assertEqual("train.fab:12" in result.stderr, bool(options), result.stderr)

    def test_a_profile_tells_equal_layers_apart(self):
        source = """
            import from "std:make" make

            fn layer(tf32[64, 64] w, tf32[64, 64] x, int depth) → tf32[64, 64] {
                return (w · (depth > 0 ? layer(w, x, depth - 1) : x)).tanh()
            }
            fn inlined(tf32[64, 64] w, tf32[64, 64] x) → tf32[64, 64] {
                return x · w
            }
            fn loss(tf32[64, 64] w) → f32 {
                const _ first ← layer(w, w, 2)
                const _ second ← layer(w, first, 2)
                return inlined(w, inlined(w, second)).sum()
            }
            const _ w ← make.iota<tf32[64, 64]>().sin() * 0.01
            for range 0‥200 const i {
                const _ moved ← w + (i ↦ f32) * 1e-5
                const [value, gradient] ← loss(moved)∇[moved]
                assert (value + gradient.sum()).is_finite()
            }
        """
        result = self.faber("run", "--profile", self.write("a.fab", source))
        self.succeeds(result)
        rows = re.findall(r"% +(\S+) +(\S+)  ( *)\S+  (.*)", result.stderr.partition("by call site")[2])
        both_ways = {(len(indent) // 2, text) for *times, indent, text in rows if all(map(float, times))}
        calls = [
            "layer(w, w, 2)",
            "layer(w, first, 2)",
            "inlined(w, second)",
            "inlined(w, inlined(w, second))",
        ]
        self.assertLessEqual({(0, "loss(moved)"), *((1, call) for call in calls)}, both_ways, result.stderr)

    def test_a_long_run_of_launches_is_left_unoptimised_and_agrees_with_a_loop(self):
        layer = """
            y ← (y · w + bias).tanh()
            bias ← bias * 0.5 + y[0]
            for range 0‥3 const i {
                total ← total + y[i, i]
            }
        """
        program = """
            import from "std:make" make

            main args words {
                const tf32[40, 40] w ← make.iota<tf32[40, 40]>().sin() * 0.02
                var tf32[40, 40] y ← w + 1.0
                var tf32[40] bias ← w[1]
                var f32 total ← 0.0
                for range words.length()‥3 const _ {
                    LAYERS
                }
                print total, bias.sum(), y.sum()
            }
        """
        self.write("long.fab", program.replace("LAYERS", "\n".join([layer] * 36)))
        self.write("loop.fab", program.replace("LAYERS", f"for range 0‥36 const _ {{ {layer} }}"))
        expected = self.succeeds(self.faber("run", "loop.fab"))
        for options in ([], ["--profile"]):
            self.assertIsNone(
                first_difference(self.succeeds(self.faber("run", *options, "long.fab")), expected)
            )
        for name, count in (("long.fab", 1), ("loop.fab", 0)):
            text = self.succeeds(self.faber("emit", "--target", "c", name))
            self.assertEqual(len(re.findall(r"UNOPTIMISED.* loop_.*;", text)), count)
