"""The elementary functions against `long double`: scalar and in vectors, run and exported, with and without FMA.

ELEMENTARY_SAMPLES=3000000 tries more arguments, and prints the largest errors.
"""

import ctypes
import os
import platform
import re
import unittest
from pathlib import Path

from harness import SANITIZED, FaberTest, execute

SAMPLES = int(os.environ.get("ELEMENTARY_SAMPLES", "30000"))
LIMITS = {"exp": 1.5, "expm1": 2.5, "ln": 1.5, "log1p": 1.5, "tanh": 3, "erf": 1.5, "sin": 2.5, "cos": 2.5}
LIMITS |= {"exp2": 1.5, "log2": 2, "asinh": 2.5, "acosh": 2.5, "atanh": 2.5}
IN_VECTORS = set(LIMITS)
LIMITS |= {"cbrt": 4, "erfc": 6, "lgamma": 8}  # the C library's
NUMBERS = {"f32": ctypes.c_float, "f64": ctypes.c_double}
FUNCTIONS = [(name, element) for element in NUMBERS for name in LIMITS]
PROCESSORS = ["native", "x86-64"] if platform.machine() == "x86_64" else ["native"]  # the second has no FMA

# The first row of the result comes from vectors. A loop that may end early stays scalar, and gives the second.
BOTH_FORMS = """
@ public
fn {name}_{element}<size N>(t{element}[N] x) -> t{element}[2, N] {{
    var t{element}[2, N] y <- vacua
    y[0] <- x.{name}()
    for range 0..N const i {{
        y[1, i] <- x[i].{name}()
        if x[i] == 12345.5 and x[0] == 1 then break
    }}
    return y
}}
"""
SOURCE = "".join(BOTH_FORMS.format(name=name, element=element) for name, element in FUNCTIONS)


@unittest.skipIf(SANITIZED, "these compile for processors of their own choice, and load the result")
class ElementaryTest(FaberTest):
    def load(self, name, *words):
        self.succeeds(execute(["cc", "-O2", "-shared", "-fPIC", *words, "-lm", "-o", name], self.folder))
        return ctypes.CDLL(str(self.folder / name))

    def holds(self, results_of):
        """`results_of(name, element, arguments)` gives the bytes of each form's results."""
        judge = self.load("ulps.so", Path(__file__).resolve().with_name("ulps.c"))
        judge.largest_error.restype = ctypes.c_double
        for name, element in FUNCTIONS:
            arguments, place = (NUMBERS[element] * SAMPLES)(), ctypes.c_double()
            given = name.encode(), element == "f32", ctypes.c_size_t(SAMPLES), arguments
            judge.make_arguments(*given)
            results = b"".join(results_of(name, element, arguments))
            forms = len(results) // ctypes.sizeof(arguments)
            self.assertEqual(forms, 2 * len(PROCESSORS))
            error = judge.largest_error(*given, ctypes.c_size_t(forms), results, ctypes.byref(place))
            if "ELEMENTARY_SAMPLES" in os.environ:
                print(f"{self._testMethodName} {name} {element}: {error:.2f} at {place.value.hex()}")
            with self.subTest(name=name, element=element):
                self.assertLessEqual(error, LIMITS[name], f"ulps, at {place.value.hex()}")

    def test_in_programs(self):
        calls = "".join(
            f'if words[0] == "{name}_{element}" then io.save("y.npy", {name}_{element}(io.load<t{element}[_]>("x.npy")))\n'
            for name, element in FUNCTIONS
        )
        self.write("maths.fab", f'import from "std:io" io\n{SOURCE}main args words {{\n{calls}}}\n')
        for processor in PROCESSORS:
            self.succeeds(self.faber("build", "--cpu", processor, "maths.fab", "-o", processor))

        def results_of(name, element, arguments):
            size = ctypes.sizeof(NUMBERS[element])
            header = (
                str({"descr": f"<f{size}", "fortran_order": False, "shape": (SAMPLES,)}).ljust(117) + "\n"
            )
            (self.folder / "x.npy").write_bytes(b"\x93NUMPY\1\0\x76\0" + header.encode() + bytes(arguments))
            for processor in PROCESSORS:
                self.succeeds(execute([f"./{processor}", f"{name}_{element}"], self.folder))
                yield (self.folder / "y.npy").read_bytes()[-2 * size * SAMPLES :]

        self.holds(results_of)

    def test_in_exports(self):
        self.succeeds(self.faber("build", "--lib", self.write("maths.fab", SOURCE), "-o", "."))
        libraries = [
            self.load(f"{processor}.so", f"-march={processor}", "maths.c") for processor in PROCESSORS
        ]

        def results_of(name, element, arguments):
            for library in libraries:
                count, results = ctypes.c_int64(SAMPLES), (NUMBERS[element] * (2 * SAMPLES))()
                room = ctypes.create_string_buffer(library[f"maths_{name}_{element}_workspace"](count))
                self.assertEqual(library[f"maths_{name}_{element}"](room, count, arguments, results), 0)
                yield bytes(results)

        self.holds(results_of)

    def test_each_runs_in_vectors(self):
        for name, element in (function for function in FUNCTIONS if function[0] in IN_VECTORS):
            with self.subTest(name=name, element=element):
                load = f'io.load<t{element}[4096]>("x.npy")'
                self.write("one.fab", f'import from "std:io" io\nio.save("y.npy", {load}.{name}())\n')
                text = self.succeeds(
                    self.faber("emit", "--stage", "vectorize", "one.fab", FABER_ISA="portable")
                )
                self.assertGreater(len(re.findall(r": f\d\dx\d = multiply", text)), 5)
                self.assertNotIn(f"call @{name}_", text)

    def test_exact_values(self):
        ones = ["x.exp()", "x.cos()", "(x + math.pi / 2).sin()", "-(x + math.pi).cos()", "(x + 25).tanh()"]
        ones += ["(x + math.inf).erf()", "-(x - math.inf).expm1()"]
        ones += ["(x + 10).exp2() / 1024", "(x + 0.125).log2() + 4"]
        lines = ['import from "std:make" make', 'import from "std:math" math', "main args words {"]
        lines += ["const int n <- 67 + words.length()"]
        for element in NUMBERS:
            lines += ["do {", f"let x <- make.iota<t{element}[n]>() * ((n - 67) |-> {element})"]
            lines += [*(f"print ({one}).equal(1).all()" for one in ones), "}"]
        output = self.succeeds(self.faber("run", self.write("exact.fab", "\n".join([*lines, "}"]))))
        self.assertEqual(output.split(), ["true"] * 2 * len(ones))
