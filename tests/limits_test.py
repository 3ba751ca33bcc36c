"""Up to a limit comes the right answer, and past it a diagnostic, under caps on CPU time and memory."""

from harness import FABER, FaberTest, capped, execute


def lines(count, line):
    return "".join(line(i) + "\n" for i in range(count))


def wrapped(opener, inner, closer, depth):
    return opener * depth + inner + closer * depth


class LimitsTest(FaberTest):
    def prints(self, program, expected):
        self.write("p.fab", program)
        self.assertEqual(self.succeeds(self.faber("run", "p.fab")).split(), expected.split())

    def stops(self, command, program, *phrases):
        self.write("p.fab", program)
        seconds, megabytes = (60, 4000) if command == "run" else (10, 1500)
        result = execute(capped([FABER, command, "p.fab"], seconds, megabytes), self.folder)
        self.fails(result, "p.fab:", *phrases)
        self.assertNotIn("internal error", result.stderr)
        self.assertLess(len(result.stderr), 20_000)

    def test_nesting(self):
        forms = {
            "parentheses": lambda n: "main { print " + wrapped("(", "1", ")", n) + " }",
            "negations": lambda n: "main { print " + wrapped("- - ", "1", "", n // 2) + " }",
            "calls": lambda n: (
                "fn f(int x) → int { return x }\nmain { print " + wrapped("f(", "1", ")", n) + " }"
            ),
            "blocks": lambda n: "main args a { " + wrapped("if a.length() ≡ 0 { ", "print 1", " }", n) + " }",
            "loops": lambda n: (
                "main { " + wrapped("for range 0‥1 const _ { ", "print 1", " }", n // 2) + " }"
            ),
            "types": lambda n: (
                "main { const " + wrapped("list<", "int", ">", n // 2) + " x ← vacua\nprint 1 }"
            ),
        }
        for name, form in forms.items():
            with self.subTest(name):
                self.prints(form(100), "1")
                self.stops("check", form(100_000), "256")
                self.stops("format", form(100_000), "256")

    def test_rank(self):
        self.prints("main { const tf32[1, 2, 1, 2, 1, 2, 1, 2] x ← vacua\nprint (x + 1.0).sum() }", "16.0")
        self.stops("check", "main { const tf32[1, 1, 1, 1, 1, 1, 1, 1, 1] x ← vacua }", "8")
        self.stops(
            "check", "main { const tf32[1, 1, 1, 1, 1, 1, 1, 1] x ← vacua\nprint x.unsqueeze(0) }", "8"
        )
        self.stops(
            "check", "main { const tf32[1] x ← vacua\nprint x.reshape([1, 1, 1, 1, 1, 1, 1, 1, 1]) }", "8"
        )

    def test_endless_instantiation(self):
        self.stops("check", "fn f<T>(T x) → int { return f([x]) }\nmain { print f(1) }", "64")
        self.stops(
            "check", "fn f<T>(T x) → int { return f([x]) + f(tuple<T, T>[x, x]) }\nmain { print f(1) }"
        )

    def test_depth_of_instantiation(self):
        def chain(depth):
            steps = lines(depth - 1, lambda i: f"fn f{i + 1}<T>(T x) → T {{ return f{i}(x) }}")
            return f"fn f0<T>(T x) → T {{ return x }}\n{steps}main {{ print f{depth - 1}(7) }}"

        self.prints(chain(64), "7")
        self.stops("check", chain(65), "64")

    def test_count_of_instances(self):
        def tree(depth):
            start = "class A<T> { T x }\nclass B<T> { T x }\nfn f0<T>(T x) { }\n"
            call = "fn f{1}<T>(T x) {{\nf{0}(A<T> {{ x = x }})\nf{0}(B<T> {{ x = x }})\n}}"
            return start + lines(depth, lambda i: call.format(i, i + 1)) + f"main {{ f{depth}(1) }}"

        self.write("p.fab", tree(12))  # 8,191 instances
        self.succeeds(self.faber("check", "p.fab"))
        self.stops("check", tree(13), "10,000")
        self.stops("check", tree(40), "10,000")

    def test_types_that_double_at_each_level(self):
        for form in ("tuple<A{0}, A{0}>", "(A{0}, A{0}) → A{0}"):
            with self.subTest(form):
                aliases = lines(60, lambda i, form=form: f"type A{i + 1} = {form.format(i)}")
                use = "fn f<T>(A60 x, T y) → A60 { return x }\nfn g(A60 x) → A59 { return f(x, 1) }"
                self.stops("check", "type A0 = int\n" + aliases + use, "100,000 parts")

    def test_long_chains_of_declarations(self):
        def classes(count, form):
            steps = lines(count, lambda i: form.format(i, i + 1))
            return f"class C0 {{ int x = 1 }}\n{steps}main {{ print (C{count} {{}}).x }}"

        heir = "class C{1} extends C{0} {{ int x{1} = 2 }}"
        self.prints(classes(256, heir), "1")
        self.stops("check", classes(2000, heir), "256 ancestors")
        self.stops("check", classes(5000, "class C{1} {{ C{0} x = C{0} {{}} }}"), "nests too deeply")

    def test_long_names(self):
        self.prints(f"main {{ let {'a' * 4096} ← 1\nprint {'a' * 4096} }}", "1")
        for name in ("a" * 4097, "a" + "\u0301\u0323" * 200_000):
            self.stops("check", f"main {{ let {name} ← 1 }}", "4096 bytes")

    def test_matches_with_many_combinations(self):
        def single(cases):
            variants = ", ".join(f"e{i}" for i in range(5000))
            arms = lines(cases, lambda i: f"case e{i} then return {i}")
            return f"enum E {{ {variants} }}\nfn f(E e) → int {{ match all e {{\n{arms}}} }}"

        def many(patterns):
            arms = "".join(f"case {', '.join(row)} then pass\n" for row in patterns)
            return f"fn f(bool b) {{ match all {', '.join('b' * 60)} {{\n{arms}}} }}"

        def row(**given):
            return [given.get(f"at{i}", "_") for i in range(60)]

        for program in (single(5000), many([row(at59="true"), row(at59="false")])):
            self.write("p.fab", program)
            self.succeeds(self.faber("check", "p.fab"))
        self.stops("check", single(4999), "no case takes `e4999`")
        self.stops("check", many([row(at0="false"), row(at59="false")]), "`true, false, ", "false, true`")
        tangled = [row(**{f"at{i}": "true", "at59": value}) for i in range(59) for value in ("true", "false")]
        self.stops("check", many([*tangled, ["false"] * 59 + ["_"]]), "too many combinations")

    def test_sizes_that_grow_with_each_call(self):
        self.write(
            "p.fab",
            "fn f<size N>(tf32[N] x) → int { return f(x.pad(0, 0, 1)) }\n"
            "main { const tf32[1] x ← vacua\nprint f(x) }",
        )
        self.fails(self.faber("run", "p.fab"), "p.fab:1")

    def test_calls_that_double_at_each_level(self):
        levels = "".join(f"fn f{i + 1}(int x) → int {{ return f{i}(x) + f{i}(x + 1) }}\n" for i in range(40))
        main = "main args a { print f3(0)\nif a.length() > 0 { print f40(a.length()) } }"
        self.prints("fn f0(int x) → int { return x }\n" + levels + main, "12")

    def test_derivatives_of_derivatives(self):
        def order(count):
            step = "fn f{1}(f64 x) → f64 {{\nconst [_, slope] ← f{0}(x)∇[x]\nreturn slope\n}}"
            start = "fn f0(f64 x) → f64 { return x * x.exp() / (1.0 + x) }\n"
            return start + lines(count, lambda i: step.format(i, i + 1)) + f"main {{ print f{count}(0.0) }}"

        self.prints(order(5), "45.0")  # 5 times the fourth derivative of exp(x) / (1 + x), which is 9
        self.stops("check", order(40), "E0703")

    def test_records_that_double_at_each_level(self):
        levels = "".join(
            f"class C{i + 1} {{\nC{i} a = C{i} {{}}\nC{i} b = C{i} {{}}\n}}\n" for i in range(40)
        )
        self.stops(
            "check", "class C0 { int x = 1 }\n" + levels + "main { const _ c ← C40 {}\nprint c.a ≡ c.b }"
        )

    def test_size_polynomials_that_explode(self):
        names = [f"n{i}" for i in range(30)]
        constants = "".join(
            f"const int {name} ← a.length() * a.length() % {i + 2}\n" for i, name in enumerate(names)
        )
        product = " * ".join(f"({name} + 1)" for name in names)
        self.write("p.fab", f"main args a {{\n{constants}const tf32[{product}] x ← vacua\nprint x.dim(0) }}")
        result = self.faber("run", "p.fab")
        if result.returncode == 0:
            self.assertEqual(result.stdout, "1\n")
        else:
            self.fails(result, "p.fab:32")

    def test_huge_tensors(self):
        for shape in ("1099511627776", "4294967296, 4294967296", "3037000500, 3037000500, 4"):
            with self.subTest(shape):
                self.stops("check", f"main {{ const tf32[{shape}] x ← vacua\nprint x }}")
        for size in ("4294967296", "3037000500", "1048576", "-1"):
            with self.subTest(size):
                program = (
                    f"main args a {{ const int n ← a.length() + {size}\nvar tf32[n, n] x ← vacua\nprint x }}"
                )
                self.stops("run", program, "p.fab:2")

    def test_long_chains(self):
        n = 100_000
        chains = {
            "constants": (" + ".join(["1"] * n), str(n)),
            "floats": (" + ".join(["0.5"] * n), f"{n // 2}.0"),
            "conditions": (" and ".join(["true"] * n), "true"),
            "list": ("[" + ", ".join(["2"] * n) + "].sum()", str(2 * n)),
        }
        for name, (chain, value) in chains.items():
            with self.subTest(name):
                self.prints(f"main {{ print {chain} }}", value)
                self.succeeds(self.faber("format", "p.fab"))

    def test_long_chains_of_run_time_values(self):
        n = 100_000
        chains = {
            "sum": "print " + " + ".join(["x"] * n),
            "statements": "x ← x * 0.5\n" * n + "print x",
        }
        for name, chain in chains.items():
            with self.subTest(name):
                self.write("p.fab", f"main args a {{\nvar f64 x ← a.length() ↦ f64\n{chain}\n}}")
                self.assertIn("main(", self.succeeds(self.faber("emit", "--target", "c", "p.fab")))

    def test_endless_recursion(self):
        for body in ("return f(n + 1)", "return 1 + f(n)", "return g(n)"):
            with self.subTest(body):
                functions = f"fn f(int n) → int {{ {body} }}\nfn g(int n) → int {{ return f(n) }}\n"
                self.stops("run", functions + "main { print f(0) }", "recursion")

    def test_deep_recursion_that_ends(self):
        count = "fn count(int n) → int {\nif n ≡ 0 { return 0 }\nreturn 1 + count(n - 1)\n}\n"
        self.prints(count + "main args a { print count(a.length() + 100000) }", "100000")
