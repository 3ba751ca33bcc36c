"""Control flow, which is compiled without jumps, against Python's own.

Random functions are written in both languages from one seed. Very long ones must not nest deeply.
"""

import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

SEEDS = range(int(os.environ.get("FABER_CONTROL_FLOW_SEEDS", "3")))
FUNCTIONS = 3
INPUTS = 8

PRELUDE = """
fn step(mut list<int> log, int x) → int ⇥ int {
    log.append(x)
    if x % 31 ≡ 30 { throw x }
    return x + 1
}
"""


class ThrownError(Exception):
    pass


def step(log, x):
    log.append(x)
    if x % 31 == 30:
        raise ThrownError(x)
    return x + 1


def faber(*arguments, source):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.fab")
        path.write_text(source, encoding="utf-8")
        result = subprocess.run(
            [os.environ["FABER"], *arguments, str(path)], capture_output=True, encoding="utf-8", check=False
        )
    if result.returncode != 0:
        raise AssertionError(f"status {result.returncode}: {result.stderr[:2000]}\n{source[:20000]}")
    return result.stdout


class Writer:
    """One function over `a`, `b`, a tensor `t` and a written list `log`. No value is ever negative."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.faber = []
        self.python = []
        self.names = 0

    def line(self, depth, faber_text, python_text):
        self.faber.append("    " * depth + faber_text)
        if python_text:
            self.python.append("    " * depth + python_text)

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def value(self, scope, depth=2):
        kind = self.random.randrange(7) if depth else 0
        if kind < 3:
            text = self.random.choice([*scope, "t[0]", "t[1]", str(self.random.randrange(9))])
            return text, text
        left, right = self.value(scope, depth - 1), self.value(scope, depth - 1)
        if kind == 3:
            return tuple(f"step(log, {side})" for side in left)
        if kind == 4:
            test = self.condition(scope, depth - 1)
            return f"({test[0]} ? {left[0]} : {right[0]})", f"({left[1]} if {test[1]} else {right[1]})"
        return tuple(f"(({x} * 3 + {y}) % 101)" for x, y in zip(left, right))

    def condition(self, scope, depth=1):
        modulus = self.random.randrange(2, 5)
        test = tuple(f"{side} % {modulus} == 0" for side in self.value(scope, depth))
        if self.random.randrange(4):
            return test
        word = self.random.choice(["and", "or"])
        return tuple(f"({x} {word} {y})" for x, y in zip(test, self.condition(scope, 0)))

    def block(self, depth, scope, in_loop):
        scope = list(scope)
        self.line(depth, "", "pass")
        for _ in range(self.random.randrange(1, 4) if depth > 1 else 14):
            self.statement(depth, scope, in_loop)
        if depth > 1 and self.random.randrange(5) == 0:
            word = self.random.choice(["return", "throw"] + ["break", "continue"] * 2 * in_loop)
            value = self.value(scope) if word in ("return", "throw") else ("", "")
            python = f"raise ThrownError({value[1]})" if word == "throw" else f"{word} {value[1]}"
            self.line(depth, f"{word} {value[0]}", python)

    def nested(self, depth, heads, scope, in_loop):
        self.line(depth, heads[0] + " {", heads[1])
        self.block(depth + 1, scope, in_loop)
        self.line(depth, "}", None)

    def statement(self, depth, scope, in_loop):
        kind = self.random.randrange(10 if depth < 4 else 4)
        value, name = self.value(scope), self.name()
        if kind < 2:
            target = self.random.choice(["a", "b", "t[a % 2]"])
            self.line(depth, f"{target} ← {value[0]}", f"{target} = {value[1]}")
        elif kind == 2:
            self.line(depth, f"const int {name} ← {value[0]}", f"{name} = {value[1]}")
            scope.append(name)
        elif kind == 3:
            self.line(depth, f"log.append({value[0]})", f"log.append({value[1]})")
        elif kind < 7:
            for faber_word, python_word in [("if", "if"), ("elif", "elif")][: self.random.randrange(1, 3)]:
                test = self.condition(scope)
                self.nested(depth, (f"{faber_word} {test[0]}", f"{python_word} {test[1]}:"), scope, in_loop)
            if kind == 6:
                self.nested(depth, ("else", "else:"), scope, in_loop)
        elif kind == 7:
            heads = f"for range 0‥({value[0]} % 4) const {name}", f"for {name} in range({value[1]} % 4):"
            self.nested(depth, heads, [*scope, name], True)
        elif kind == 8:
            test = self.condition(scope)
            self.line(depth, f"var int {name} ← 0", f"{name} = 0")
            self.line(depth, f"while {name} < 3 and {test[0]} {{", f"while {name} < 3 and {test[1]}:")
            self.line(depth + 1, f"{name} ← {name} + 1", f"{name} += 1")
            self.block(depth + 1, scope, True)
            self.line(depth, "}", None)
        else:
            self.line(depth, "do {", "try:")
            self.line(depth + 1, "a ← step(log, a)", "a = step(log, a)")
            self.block(depth + 1, scope, in_loop)
            self.line(depth, f"}} catch {name} {{", "except ThrownError as error:")
            self.line(depth + 1, "", f"{name} = error.args[0]")
            self.block(depth + 1, [*scope, name], in_loop)
            self.line(depth, "}", None)

    def function(self, name):
        self.line(0, f"fn {name}(mut list<int> log, int x) → int ⇥ int {{", f"def {name}(log, x):")
        self.line(1, "var int a ← x var int b ← x * x var ti64[2] t ← [x, 1]", "a, b, t = x, x * x, [x, 1]")
        self.block(1, ["a", "b"], False)
        self.line(1, "return a + 200 * b + t[0] + t[1]", "return a + 200 * b + t[0] + t[1]")
        self.line(0, "}", None)


def random_program(seed):
    writer = Writer(seed)
    names = [f"f{i}" for i in range(FUNCTIONS)]
    for name in names:
        writer.function(name)
    functions = {"step": step, "ThrownError": ThrownError}
    exec("\n".join(writer.python), functions)
    main, expected = [], []
    for name in names:
        main.append(f"""for range argv.length()‥{INPUTS} const x {{
            var list<int> log ← vacua
            do {{ print {name}(log, x) }} catch error {{ print "threw", error }}
            print log
        }}""")
        for x in range(INPUTS):
            log = []
            try:
                expected.append(str(functions[name](log, x)))
            except ThrownError as error:
                expected.append(f"threw {error.args[0]}")
            expected.append(str(log))
    return "\n".join([PRELUDE, *writer.faber, "main args argv {", *main, "}"]), expected


def deepest_nesting(c_text):
    depth = deepest = 0
    for character in c_text:
        depth += (character == "{") - (character == "}")
        deepest = max(deepest, depth)
    return deepest


class ControlFlowTest(unittest.TestCase):
    def test_random_functions_do_what_python_does(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                source, expected = random_program(seed)
                self.assertEqual(faber("run", source=source).splitlines(), expected)

    def test_long_functions_do_not_nest_deeply(self):
        count = 2000
        bodies = {
            "returns": "\n".join(f"if x ≡ {i} {{ return {i * i} }}" for i in range(count)),
            "branches": "if " + " elif ".join(f"x ≡ {i} {{ log.append({i}) }}" for i in range(count)),
            "calls": "\n".join(f"const int v{i} ← step(log, x + {i})" for i in range(count)),
            "operands": "log ← [" + ", ".join(f"step(log, x + {i})" for i in range(count // 10)) + "]",
        }
        for kind, body in bodies.items():
            with self.subTest(kind):
                source = f"""{PRELUDE}
                fn long(mut list<int> log, int x) → int ⇥ int {{
                    {body}
                    return -1
                }}
                main args argv {{
                    var list<int> log ← vacua
                    do {{ print long(log, argv.length()), log }} catch error {{ print error }}
                }}"""
                self.assertLess(deepest_nesting(faber("emit", "--target", "c", source=source)), 127)


if __name__ == "__main__":
    unittest.main()
