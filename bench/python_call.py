"""Prints the microseconds that each of a few small calls from Python takes, work included."""

import sys
import timeit

import numpy

import faber

SOURCE = """
@ public
fn dot<size N>(tf64[N] x, tf64[N] y) → f64 { return (x * y).sum() }
@ public
fn apply<size M, size N>(tf64[M, N] a, tf64[N] x) → tf64[M] { return a · x }
class Pair { tf64[8] x  tf64[8] y }
@ public
fn swap(Pair pair) → Pair { return Pair { x = pair.y, y = pair.x } }
"""

module = faber.compile(SOURCE)
a, x = numpy.arange(64.0).reshape(8, 8), numpy.arange(8.0)
pair = {"x": x, "y": -x}
if module.dot(x, x) != x @ x or (module.apply(a, x) != a @ x).any() or (module.swap(pair)["y"] != x).any():
    sys.exit("a call gave a wrong result")
for call in ("module.dot(x, x)", "module.apply(a, x)", "module.swap(pair)"):
    print(min(timeit.repeat(call, globals=globals(), number=10_000, repeat=10 * int(sys.argv[1]))) * 100)
