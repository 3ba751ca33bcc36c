"""Two `mut` arguments may be parts of one tensor, unless they share an element."""

from harness import FaberTest

APART = [
    ("m[i][1]", "m[0][0]"),
    ("m[i + 1][1]", "m[0, 1]"),
    ("v[i‥i + 4 step 2]", "v[1‥5 step 2]"),
    ("v[i‥i + 4 step 2]", "v[1‥9 step 4]"),
    ("v[i‥i + 4 step 2]", "v[4‥6]"),
    ("v[1‥9 step 2][i + 1]", "v[2]"),
    ("v[3‥1 step -1]", "v[i‥i + 2]"),
]
SHARED = [
    ("m[i][1]", "m[0][1]"),
    ("m[i][1]", "m[0, 1]"),
    ("m[_, 1][i]", "m[0][1]"),
    ("v[i‥i + 4 step 2]", "v[0‥4 step 2]"),
    ("v[i‥i + 4 step 2]", "v[1‥3]"),
    ("v[1‥9 step 2][i + 1]", "v[3]"),
    ("v[2‥0 step -1]", "v[i‥i + 2]"),
]


class PlacesTest(FaberTest):
    def test_each_pair(self):
        calls = "\n".join(f"case {i} then both({a}, {b})" for i, (a, b) in enumerate(APART + SHARED))
        program = f"""
            fn both<T>(mut T a, mut T b) {{
                a ← a + 1.0
                b ← b + 1.0
            }}
            main args words {{
                const int i ← words.length() - 1
                var tf32[2, 2] m ← vacua
                var tf32[9] v ← vacua
                switch words[0] ↦ int {{
                    {calls}
                    default then pass
                }}
                print m.max().maximum(v.max()), m.sum() + v.sum() ≥ 2.0
            }}
        """
        self.write("p.fab", program)
        for number, pair in enumerate(APART + SHARED):
            with self.subTest(pair):
                result = self.faber("run", "p.fab", "--", str(number))
                if pair in APART:
                    self.assertEqual(self.succeeds(result), "1.0 true\n")
                else:
                    self.fails(result, "one place is passed as two arguments")
