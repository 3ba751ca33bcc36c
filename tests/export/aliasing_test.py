"""Results are made in the caller's arrays, yet outputs may be inputs, and a failure leaves them alone."""

import itertools
import re
import shutil

from export.calls import SANITIZE, STRICT, signatures
from harness import SANITIZED, FaberTest, execute

# Each fails if its first input starts with a negative number, and only then.
FUNCTIONS = """
@ public
fn product_@(T a, T b) → T {
    assert a[0, 0] ≥ 0.0
    return a · b.transpose()
}

@ public
fn late_failure_@(T a, T b) → T {
    const _ c ← a · b
    assert c.sum() * a[0, 0] ≥ 0.0
    return c
}

@ public
fn several_@(T a, T b) → tuple<T, T, T, f64> {
    assert a[0, 0] ≥ 0.0
    const _ c ← a · b
    return [c, a, c · b - a.transpose(), b[1, 0]]
}

@ public
fn written_@(mut T a, T b) → T {
    assert a[0, 0] ≥ 0.0
    const _ old ← a
    a[0, 1] ← b[1, 0]
    a[1, 0] ← b[0, 1]
    return old · a
}

@ public
fn touched_@(mut T a, T b, mut f64 total) → void {
    assert a[0, 0] ≥ 0.0
    for range 0‥2 const i {
        a[i, 1 - i] ← b[1 - i, i] + total
    }
    total ← b[0, 1]
}

@ public
fn repeated_@(T a, T b) → T {
    assert a[0, 0] ≥ 0.0
    var T c ← a
    for range 0‥3 const i {
        c ← c · b * 0.25 + a
    }
    return c
}

@ public
fn chosen_@(T a, T b) → T {
    assert a[0, 0] ≥ 0.0
    if b[0, 0] > 0.0 {
        return a · b
    }
    return b.transpose()
}
"""
ORDERS = {"tiny": 2, "small": 6, "large": 9, "any": 5}

# The reference is the same call on arrays that are all apart.
PRELUDE = """
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include "model.h"
enum { ROOM = 90 };
static double start[6][ROOM], apart[6][ROOM], shared[6][ROOM];
static void fill(double first)
{
    for (int i = 0; i < 6 * ROOM; i++) start[i / ROOM][i % ROOM] = 1 + i * 7 % 13;
    start[0][0] = first;
    memcpy(apart, start, sizeof start);
    memcpy(shared, start, sizeof start);
}
"""


def source():
    for kind, order in ORDERS.items():
        text = FUNCTIONS.replace("_@(", "_any<size N>(" if kind == "any" else f"_{kind}(")
        yield re.sub(r"\bT\b", "tf64[N, N]" if kind == "any" else f"tf64[{order}, {order}]", text)


def checks(name, ports):
    order = ORDERS[name.rpartition("_")[2]]
    sizes = [str(order) for port in ports if port.role == "size"]
    ports = [port for port in ports if port.role != "size"]

    def call(places):
        return f"{name}({', '.join(['workspace', *sizes, *places])})"

    def apart_from(array):
        return [f"{array}[{i}]" for i in range(len(ports))]

    yield f"workspace = malloc({name}_workspace({', '.join(sizes)}));"
    yield f"fill(-1); assert({call(apart_from('apart'))} && !memcmp(apart, start, sizeof start));"
    pairs = itertools.permutations(enumerate(ports), 2)
    for ((i, output), (j, given)), shift in itertools.product(pairs, (0, 3)):
        if "out" not in output.role or given.role != "in":
            continue
        places = apart_from("shared")
        places[i] = f"shared[{j}] + {shift}"
        size = f"{order * order if output.shape else 1} * sizeof(double)"
        yield f"fill(1); memcpy(apart[{i}], start[{j}] + {shift}, {size});"
        yield f"assert(!{call(apart_from('apart'))} && !{call(places)});"
        for k, port in enumerate(ports):
            count = (order * order if port.shape else 1) * ("out" in port.role)
            yield f"assert(!memcmp(apart[{k}], {places[k]}, {count} * sizeof(double)));" * bool(count)
    yield "free(workspace);"


class AliasingTest(FaberTest):
    def export(self, text):
        self.succeeds(self.faber("build", "--lib", self.write("model.fab", text), "-o", "."))
        return (self.folder / "model.h").read_text(encoding="utf-8")

    def test_any_output_may_overlap_any_input(self):
        functions = signatures(self.export("".join(source())))
        self.assertEqual(len(functions), 7 * len(ORDERS))
        body = "\n".join(line for name, ports in functions.items() for line in checks(name, ports))
        self.write("main.c", f"{PRELUDE}int main(void)\n{{\nvoid *workspace;\n{body}\nreturn 0;\n}}\n")
        self.succeeds(execute(["cc", "-c", "main.c"], self.folder))
        builds = [["gcc", "-O0", *SANITIZE], ["gcc", "-O2", "-march=native"], ["clang", "-O2"]]
        for build in builds[:1] if SANITIZED else builds:
            with self.subTest(build):
                if not shutil.which(build[0]):
                    self.skipTest(f"{build[0]} is not installed")
                self.succeeds(execute([*build, *STRICT, "model.c", "main.o", "-lm"], self.folder))
                self.succeeds(execute(["./a.out"], self.folder))

    def test_what_can_be_written_in_place_needs_no_workspace(self):
        header = self.export("""
            @ public
            fn ramp<size N>(tf32[N] x) → tf32[N, N] {
                var tf32[N, N] square ← vacua
                return square + x.sum()
            }

            @ public
            fn poke(mut tf64[1000] x, int i) → void {
                x[i] ← x[0] + 1.0
            }
            """)
        self.assertEqual(re.findall(r"_WORKSPACE (\d+)", header), ["0", "0"])
        self.assertNotIn("memcpy", (self.folder / "model.c").read_text())
