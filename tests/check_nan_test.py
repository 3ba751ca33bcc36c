"""`faber run --check-nan`. One program has a case for each way to make a NaN, and one with only harmless ones."""

import re

from harness import FaberTest, first_difference

PROGRAM = """\
import from "std:make" make
import from "std:math" math
import from "std:diff" diff
import from "std:nn" nn
import from "std:linalg" linalg
import from "std:io" io

fn root(tf64[2, 3] x) → tf64[2, 3] {
    return (x - 2.0).sqrt()
}

fn outer(tf64[2, 3] x) → f64 {
    return root(x * 1.0).sum()
}

fn length(tf64[3] v) → f64 {
    const _ squares ← v * v
    return squares.sum().sqrt()
}

@ gradient { rule = soft_rule }
fn soft(f64 x) → f64 {
    return x * x
}

fn soft_rule(f64 x, f64 result, f64 upstream) → f64 {
    return upstream * 2.0 * result / x
}

fn descend(int n, f64 x) → f64 {
    return n ≡ 0 ? x.ln() : descend(n - 1, x - 1.0) + 1.0
}

fn spread_of(tf64[3] v) → f64 {
    return v.variance().sqrt()
}

main args argv {
    const tf64[2, 3] m ← [[4.0, 3.0, 2.0], [5.0, 1.0, 0.0]]
    const tf64[3] zeros ← vacua
    const tf64[3] gaps ← [math.nan, 1.0, math.inf]
    const f64 minus ← -1.0
    switch argv[0] {
        case "callers" { print outer(m) }
        case "constant" { print minus.sqrt() }
        case "beside" { print gaps - gaps }
        case "product" { print [[math.nan, 1.0], [math.inf, 1.0]] ∷ tf64[2, 2] · ([0.0, 1.0] ∷ tf64[2]) }
        case "sum" { print ([math.inf, -math.inf] ∷ tf64[2]).sum() }
        case "convolution" {
            const _ image ← make.full<tf32[1, 1, 2, 2]>(math.inf)
            print nn.convolve_axes(image, make.zeros<tf32[1, 1, 2, 2]>(), [1, 1], [0, 0], [0, 0], [1, 1])
        }
        case "library" { print linalg.logdet(m[0‥2, 0‥2]) }
        case "map" { print diff.map((tf64[3] row) ∴ row / row, m) }
        case "chosen" { print (m > 0.5).select((m - 2.0).ln(), 0.0) }
        case "reverse" { print length(zeros)∇[zeros] }
        case "forward" { print diff.jvp((f64 x) ∴ x.sqrt() * x, 0.0, 1.0) }
        case "hessian" { print diff.hessian(length, zeros) }
        case "std" { print spread_of(zeros)∇[zeros] }
        case "rule" {
            const f64 x ← 0.0
            print soft(x)∇[x]
        }
        case "recursion" { print descend(5, 1.0) }
        default {
            io.save("gaps.npy", gaps)
            print io.load<tf64[3]>("gaps.npy") * 2.0, gaps.sum(), gaps.softmax(0), m · gaps
            print (m > 2.0).select((m - 2.0).ln() * 2.0, (m > 0.0).select((m - 1.0).sqrt(), 0.0))
            print diff.map((tf64[3] row) ∴ row[2] > 1.0 ? math.nan : 1.0, m), diff.jvp(soft, 3.0, 1.0)
            print linalg.checked_cholesky(-m[0‥2, 0‥2]) ⊥ m[0‥2, 0‥2]
            print linalg.solve(0.0 * m[0‥2, 0‥2], m[_, 0]) ⊥ m[_, 0], linalg.norm(zeros)∇[zeros]
        }
    }
}
"""
# For each case: its message, then a part of the line that it names, and of each caller's.
CASES = {
    "callers": ("NaN in `(x - 2.0).sqrt()`, from -1, at [1, 1]", "(x - 2.0)", "root(x * 1.0)", "outer(m)"),
    "constant": ("NaN in `minus.sqrt()`, from -1", "minus.sqrt()"),
    "beside": ("NaN in `-`, from inf and inf, at [2]", "gaps - gaps"),
    "product": ("NaN in `·`, at [1]", '"product"'),
    "sum": ("NaN in `([math.inf, -math.inf] ∷ tf64[2]).sum()`", '"sum"'),
    "convolution": ("at [0, 0, 0, 0]", "convolve_axes"),
    "library": ("NaN in `linalg.logdet(m[0‥2, 0‥2])`", "logdet"),
    "map": ("NaN in `/`, from 0 and 0, at [2]", "row / row", "row / row"),
    "chosen": ("NaN in `(m - 2.0).ln()`, from -1, at [1, 1]", '"chosen"'),
    "reverse": ("NaN in the derivative of `*`", "v * v", '"reverse"'),
    "forward": ("NaN in the derivative of `*`", '"forward"', '"forward"'),
    "hessian": ("NaN in the derivative of `*`", "v * v", '"hessian"'),
    "std": ("NaN in the derivative of `v.variance()`", "v.variance()", '"std"'),
    "rule": ("NaN in `/`, from 0 and 0", "result / x", "fn soft(", "soft(x)∇"),
    "recursion": ("NaN in `x.ln()`, from -4", "x.ln()", "descend(n - 1", '"recursion"'),
}


class CheckNanTest(FaberTest):
    def setUp(self):
        super().setUp()
        self.write("a.fab", PROGRAM)

    def test_it_stops_at_the_line_with_its_callers(self):
        lines = PROGRAM.splitlines()
        for case, (message, *parts) in CASES.items():
            with self.subTest(case):
                # No device is needed, whichever is asked for.
                result = self.faber("run", "--check-nan", "--backend", "metal", "a.fab", "--", case)
                self.fails(result, f"{message}\n")
                named = [lines[int(number) - 1] for number in re.findall(r"a\.fab:(\d+)", result.stderr)]
                self.assertEqual(len(named), len(parts), result.stderr)
                for part, line in zip(parts, named):
                    self.assertIn(part, line)

    def test_it_passes_over_nan_that_is_given_or_thrown_away(self):
        plain = self.succeeds(self.faber("run", "a.fab", "--", "none"))
        checked = self.succeeds(self.faber("run", "--check-nan", "a.fab", "--", "none"))
        self.assertIn("NaN", plain)
        self.assertIsNone(first_difference(checked, plain, is_precise=True))
