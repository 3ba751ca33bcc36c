"""The pass that proves checks: those that cannot fail are gone, and each that can still stops the program."""

import os
import random
import re

from harness import FaberTest, execute

# Bodies of a function of `x`, a vector of N; `m`, N by N; `items`, a list; and any two integers `a` and `b`.
PROVEN = {
    "blocks": "for range 0‥N - 3 step 4 const i { total ← total + x[i‥i + 4].sum() }",
    "whole_blocks": "for range 0‥N / 4 * 4 step 4 const i { total ← total + x[i + 3] }",
    "last_block": "for range 0‥N step 4 const i {\nconst int end ← i + 4 < N ? i + 4 : N\n"
    "total ← total + x[i‥end].sum() }",
    "triangle": "for range 0‥N const j { for range j + 1‥N const i { total ← total + m[i, j] * x[i - 1] } }",
    "lower": "for range 0‥N const i { for range 0‥i + 1 const j { total ← total + m[j, i - j] } }",
    "reversed": "for range 0‥N const j { total ← total + x[N - 1 - j] }",
    "downwards": "for range N - 1‥-1 step -1 const j { total ← total + x[j] }",
    "stencil": "for range 1‥N - 1 const i { total ← total + x[i - 1] + x[i + 1] }",
    "pairs": "for range 0‥N / 2 const i { total ← total + x[2 * i] * x[2 * i + 1] }",
    "ring": "for range 0‥N const i { total ← total + x[(i + 1) % N] }",
    "chosen": "for range 0‥N const i { total ← total + x[i > 0 ? i - 1 : N - 1] }",
    "clamped": "for range 0‥N const i { total ← total + x[a < 0 ? 0 : a ≥ N ? N - 1 : a] }",
    "tested": "if a ≥ 0 and a < N { total ← x[a] }",
    "returned": "if a < 0 or a ≥ N { return 0.0 }\ntotal ← x[a]",
    "pivot": "for range 0‥N const j {\nvar int best ← j\nfor range j + 1‥N const i {\n"
    "if x[i] > x[best] { best ← i } }\ntotal ← total + x[best] }",
    "compacted": "var int kept ← 0\nfor range 0‥N const i { if x[i] > 0.0 {\n"
    "total ← total + x[kept]\nkept ← kept + 1 } }",
    "counted": "var int i ← 0\nwhile i < N {\ntotal ← total + x[i]\ni ← i + 1 }",
    "bisected": "var int low ← 0\nvar int high ← N\nwhile low < high {\nconst int middle ← (low + high) / 2\n"
    "if x[middle] < 0.0 { low ← middle + 1 } else { high ← middle } }\ntotal ← low ↦ f64",
    "written_list": "var list<f64> copy ← items\nfor range 1‥items.length() const i { copy[i] ← copy[i - 1] }\n"
    "for range 0‥copy.length() const i { total ← total + copy[i] }",
}

# With the number of checks that must be left.
NOT_PROVEN = {
    "checked_once": ("total ← x[a] + m[a, a] + x[a / 2]", 1),
    "one_past": ("for range 0‥N const i { total ← total + x[i + 1] }", 1),
    "ragged_block": ("for range 0‥N step 4 const i { total ← total + x[i‥i + 4].sum() }", 1),
    "may_be_negative": ("if a < N { total ← x[a] }", 1),
    "negative_remainder": ("if N > 0 { total ← x[a % N] }", 1),
    "skips": ("var int k ← 0\nfor range 0‥N const i {\ntotal ← total + x[k]\nk ← k + 2 }", 1),
    "after_empty_loop": ("for range 0‥N const i { total ← total + x[0] }\ntotal ← total + x[0]", 1),
    "sum_may_overflow": ("if a ≥ 0 and b ≥ 0 and a + b < N { total ← x[a] }", 1),
}

PROGRAM = """
fn f<size N>(tf64[N] x, tf64[N, N] m, list<f64> items, int a, int b) → f64 {
var f64 total ← 0.0
%s
return total
}
main args argv {
const int n ← argv[2] ↦ int
var tf64[n] x ← vacua
var tf64[n, n] m ← vacua
var list<f64> items ← []
for range 0‥n const i { items.append(1.0) }
print f(x + (argv[3] ↦ f64), m, items, argv[0] ↦ int, argv[1] ↦ int)
}
"""

LEAST, GREATEST = -(2**63), 2**63 - 1


class Trap(Exception):
    pass


def checked(number):
    if not LEAST <= number <= GREATEST:
        raise Trap
    return number


def quotient(a, b):
    if b == 0:
        raise Trap
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def at(index, length):
    if not 0 <= index < length:
        raise Trap
    return index + 1


class Writer:
    """Writes a random function of integers twice: in Faber, and in Python with the checks spelt out."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def number(self, names, depth=2):
        pick = self.random.choice
        if depth == 0 or self.random.random() < 0.35:
            name = pick(names + names[-2:] * 2 + ["n"])
            return name, name
        (a, pa), (b, pb) = self.number(names, depth - 1), self.number(names, depth - 1)
        k = pick([1, 1, 1, 2, 3, 4])
        form = pick(["+k", "-k"] * 3 + ["+", "-", "-", "*k", "/k", "%k", "%", "?", "?", "wrap"])
        if form == "?":
            test, python = self.test(names, 0)
            return f"({test} ? {a} : {b})", f"({pa} if {python} else {pb})"
        if form == "wrap":
            sign = pick("+-")
            a, b = (f"(({side} ∧ 255) ↦ uint<u8>)" for side in (a, b))
            return f"(({a} {sign} {b} - {k}) ↦ int)", f"(({pa} {sign} {pb} - {k}) % 256)"
        sign = form[0]
        b, pb = (k, k) if form.endswith("k") else (b, pb)
        python = {"/": f"quotient({pa}, {pb})", "%": f"({pa} - quotient({pa}, {pb}) * {pb})"}
        return f"({a} {sign} {b})", python.get(sign, f"checked({pa} {sign} {pb})")

    def test(self, names, depth=1):
        if depth and self.random.random() < 0.4:
            (a, pa), (b, pb), word = (
                self.test(names, 0),
                self.test(names, 0),
                self.random.choice(["and", "or"]),
            )
            return f"({a} {word} {b})", f"({pa} {word} {pb})"
        a, pa = self.number(names, depth)
        b, pb = self.random.choice([("0", "0"), ("n", "n"), self.number(names, 1)])
        sign, python = self.random.choice(
            [("<", "<"), ("≤", "<="), (">", ">"), ("≥", ">="), ("≡", "=="), ("≠", "!=")]
        )
        return f"({a} {sign} {b})", f"({pa} {python} {pb})"

    def statement(self, names, depth):
        pick = self.random.choice
        kind = pick(["read", "read", "set"] + ["for", "for", "if"] * (depth > 0))
        if kind == "read":
            index, python = self.number(names, pick([0, 1, 1, 2]))
            return [f"print x[{index}]"], [f"out.append(at({python}, n))"]
        if kind == "set":
            name = pick(["p", "q"])
            step = pick([(f"{name} + 1", f"checked({name} + 1)"), (f"{name} - 1", f"checked({name} - 1)")])
            value, python = pick([step, self.number(names, 1)])
            return [f"{name} ← {value}"], [f"{name} = {python}"]
        if kind == "if":
            test, python = self.test(names)
            head = f"if {test} {{", f"if {python}:"
        else:
            self.count += 1
            counters = ["n", *names[4:]]
            low, high = (
                f"{pick(ends)} + {pick([0, 0, 1, -1])}" for ends in (["0", "0", *names[4:]], counters)
            )
            step = pick([1, 1, 1, 2, 4, -1, -3])
            low, high = (low, high) if step > 0 else (high, low)
            names = [*names, f"i{self.count}"]
            head = (
                f"for range {low}‥{high} step {step} const {names[-1]} {{",
                f"for {names[-1]} in range({low}, {high}, {step}):",
            )
        faber, python = self.block(names, depth - 1)
        return [head[0], *faber, "}"], [head[1], *(" " + line for line in python)]

    def block(self, names, depth):
        parts = [self.statement(names, depth) for _ in range(self.random.choice([1, 2, 2, 3]))]
        return [line for part in parts for line in part[0]], [line for part in parts for line in part[1]]


class ProveTest(FaberTest):
    def checks_in(self, source):
        self.write("main.fab", source)
        printed = self.succeeds(self.faber("emit", "--stage", "simplify", "main.fab"))
        return [line.strip() for line in printed.splitlines() if re.match(r"\s*check\b", line)]

    def test_checks_left_in_loops(self):
        around = len(self.checks_in(PROGRAM % "total ← (a ↦ f64) + (b ↦ f64)"))
        for name, (body, left) in ({name: (body, 0) for name, body in PROVEN.items()} | NOT_PROVEN).items():
            with self.subTest(name):
                checks = self.checks_in(PROGRAM % body)
                self.assertEqual(len(checks) - around, left, "\n".join(checks))

    def test_checks_left_in_a_quantised_layer(self):
        for bias, scale, top, left in (
            (1000, "0.25", 255, []),
            (2**31 - 1000, "0.25", 255, ["overflow"]),
            (1000, "1.0 / 0.0", 255, ["out of range"]),
            (1000, "0.25", 256, ["out of range"]),
        ):
            with self.subTest(bias=bias, scale=scale, top=top):
                checks = self.checks_in(
                    'import from "std:io" io\nmain {\nconst ti8[2, 40] w ← io.load("w.npy")\n'
                    f"const ti32[2, 1] bias ← [[-5], [{bias}]]\nconst tf32[2, 1] scale ← [[0.5], [{scale}]]\n"
                    "const _ sums ← (w ↦ ti32) · (w.transpose() ↦ ti32) + bias\n"
                    f"print ((sums ↦ tf32) * scale).round().clamp(0.0, {top}.0) ↦ tu8\n}}\n"
                )
                self.assertEqual(re.findall("overflow|out of range(?= for u8)", "".join(checks)), left)

    def test_factorisations_check_no_position_but_a_pivot(self):
        for call, most in (
            ("cholesky(a)", 0),
            ("solve_lower(a, a)", 0),
            ("solve_spd(a, a, 0.0)", 0),
            ("solve(a, a)", 2),
        ):
            for order in (6, 12, 32):
                with self.subTest(call=call, order=order):
                    checks = self.checks_in(
                        f'import from "std:linalg" linalg\nmain args argv {{\nvar tf64[{order}, {order}] a ← vacua\n'
                        f"a[0, 0] ← argv.length() ↦ f64\nprint linalg.{call}\n}}\n"
                    )
                    left = [check for check in checks if re.search(r"index|slice|overflow\b", check)]
                    self.assertLessEqual(len(left), most, "\n".join(left))

    def test_random_functions_trap_where_they_must(self):
        first, last = map(int, os.environ.get("PROVE_SEEDS", "0:60").split(":"))
        source, models = [], []
        for seed in range(first, last):
            faber, python = Writer(seed).block(["a", "b", "p", "q"], 3)
            source += [f"fn f{seed}(list<int> x, int a, int b) → void {{", "const int n ← x.length()"]
            source += ["var int p ← 0", "var int q ← n - 1", *faber, "}"]
            models.append(compile("\n".join(["p, q = 0, n - 1", *python]), "model", "exec"))
        source += [
            "main args argv {",
            "var list<int> x ← []",
            "for range 0‥argv[1] ↦ int const i { x.append(i + 1) }",
        ]
        for seed in range(first, last):
            source.append(f'if argv[0] ≡ "{seed}" {{ f{seed}(x, argv[2] ↦ int, argv[3] ↦ int) }}')
        self.write("main.fab", "\n".join([*source, "}"]))
        self.succeeds(self.faber("build", "main.fab", "-o", "main"))
        choose = random.Random(0).choice
        for seed, model in enumerate(models, first):
            for n in (0, 1, 2, 3, 4, 5, 8, 9) * 2:
                a, b = (choose([0, 0, 1, 1, 2, n - 1, n, -1, LEAST, GREATEST]) for _ in range(2))
                out, status = [], 0
                try:
                    exec(model, globals() | {"n": n, "a": a, "b": b, "out": out})
                except Trap:
                    status = 1
                ran = execute([self.folder / "main", *map(str, (seed, n, a, b))])
                found = ran.returncode, list(map(int, ran.stdout.split()))
                self.assertEqual(found, (status, out), f"f{seed} with {n=}, {a=}, {b=}: {ran.stderr}")
