"""A function with size parameters gets the code that `std/` has for the constant sizes of its call."""

from harness import FaberTest

PROGRAM = """
import from "std:linalg" linalg
{constant}
fn inner{generics}(tf64[N, N] a, tf64[N] b) → tf64[N] {{
    const _ solve ← (tf64[N] x) ∴ linalg.solve(a, x)
    return solve(b)
}}
fn outer{generics}(tf64[N, N] a, tf64[N] b) → f64 {{
    return b · inner(a, b)
}}
const tf64[2, 2] a ← [[2, 1], [1, 3]]
const tf64[2] b ← [1, 2]
print outer(a, b)∇
"""


class ConstantSizesTest(FaberTest):
    def size_of_code(self, **parts):
        path = self.write("main.fab", PROGRAM.format(**parts))
        return len(self.succeeds(self.faber("emit", "--stage", "simplify", path)).splitlines())

    def test_it_is_as_small_as_a_function_of_one_size(self):
        generic = self.size_of_code(constant="", generics="<size N>")
        self.assertEqual(generic, self.size_of_code(constant="const int N ← 2", generics=""))
