"""`comptime(io.load…)`: the file is read while compiling, and the program no longer needs it."""

from harness import FaberTest, execute

TYPES = """
import from "std:io" io

enum Mode {
    train,
    eval
}

class Layer<size N> {
    tf32[N, 2] weight
    @ stored { name = "b" }
    tensor<bf16, [_]> bias
}

class Model {
    list<Layer<3>> blocks
    list<i32> counts
    tuple<bool, f16, u64> mixed
    string name
    Mode mode
    f64 ∪ null present
    string ∪ null absent
    tf64[0, 3] nothing
    tu8[40, 40] large
}
"""
SAVE = """
main {
    const _ layer ← Layer<3> { weight = [[1.0, 2.0], [3.0, 4.0], [5.0, -0.0]], bias = [0.5, 1.5] ↦ tensor<bf16, [2]> }
    var Model model ← Model {
        blocks = [layer, layer], counts = [7, -8], mixed = tuple<bool, f16, u64>[true, 0.25, 18446744073709551615],
        name = "né \\"数\\"", mode = Mode.eval, present = 1e-300, absent = null, nothing = vacua, large = vacua,
    }
    model.large[39, 39] ← 200
    io.save("model.safetensors", model)
    io.save("model.npz", model)
    print model
}
"""
TABLE = """
import from "std:io" io

const string path ← "table.csv"
const tf32[_, 2] table ← comptime(io.load(path))

main {
    var _ copy ← table
    copy[0, 0] ← 9.0
    print table, copy[0, 0], comptime(io.read_text("table.csv")).length()
}
"""
OPTIONS = """
import from "std:io" io

class Row {
    string name optional
    f64 x optional
}

const int lines ← 1
const io.Options german ← io.Options { skip = lines, header = true, decimal = "," }

fn table() → tf64[2] {
    return comptime(io.load<tf64[2]>("table.csv", german))
}

main {
    print table()
    print comptime(io.load<tf64[_]>("table.csv", io.Options { skip = 2, separator = ";", decimal = "," }))
    const list<Row> rows ← comptime(io.load("rows.csv"))
    print rows[0].name, rows[0].x ≡ null
}
"""


class EmbeddingTest(FaberTest):
    def check(self, statements):
        self.write("a.fab", TYPES + f"main args argv {{\n{statements}\n}}")
        return self.faber("check", "a.fab")

    def test_an_executable_holds_every_kind_of_leaf(self):
        self.write("save.fab", TYPES + SAVE)
        saved = self.succeeds(self.faber("run", "save.fab"))
        loads = (f'print comptime(io.load<Model>("model.{kind}"))\n' for kind in ("safetensors", "npz"))
        self.write("a.fab", TYPES + "".join(loads))
        self.succeeds(self.faber("build", "a.fab", "-o", "a"))
        for path in self.folder.glob("model.*"):
            path.unlink()
        self.assertEqual(self.succeeds(execute([self.folder / "a"], self.folder)), saved * 2)

    def test_a_changed_file_is_compiled_again(self):
        self.write("a.fab", TABLE)
        self.write("table.csv", "1,2\n3,4\n")
        self.assertEqual(self.succeeds(self.faber("run", "a.fab")), "[[1.0, 2.0], [3.0, 4.0]] 9.0 8\n")
        self.write("table.csv", "1,2\n3,5\n")
        self.assertEqual(self.succeeds(self.faber("run", "a.fab")), "[[1.0, 2.0], [3.0, 5.0]] 9.0 8\n")

    def test_options_are_read_while_compiling(self):
        self.write("table.csv", "5;6\n0;1\n1.200;2,5\n")
        self.write("rows.csv", 'name,x\n,kg\n"NA",NA\n')
        self.write("a.fab", OPTIONS)
        self.assertEqual(self.succeeds(self.faber("run", "a.fab")), "[1200.0, 2.5]\n" * 2 + "NA true\n")

    def test_the_sizes_of_the_file_are_constants(self):
        self.write("table.csv", "1,2\n3,4\n5,6\n")
        statements = 'const tf32[_, _] x ← comptime(io.load("table.csv"))\nprint x · x'
        self.fails(self.check(statements), "[3, 2]")

    def test_what_cannot_be_embedded_is_a_compile_error(self):
        self.write("table.csv", "1,2\n3,4\n")
        self.write("words.csv", "mode\nneither\n")
        self.write("cut.npy", "NUMPY")
        cases = {
            'io.load<tf32[3, 2]>("table.csv")': ("table.csv", "[3, 2]", "[2, 2]"),
            'io.load<tf32[2]>("absent.npy")': ("absent.npy", "No such file"),
            'io.load<tf32[2]>("cut.npy")': ("cut.npy", "cut short"),
            'io.load<Model>("words.csv")': ("words.csv", "blocks"),
            'io.load<map<string, int>>("table.csv")': ("cannot hold",),
            "io.load<tf32[2]>(argv[0])": ("must be a constant",),
            'io.load<tf32[2]>("table.csv", io.Options { skip = argv.length() })': ("constant fields",),
            'io.load<tf32[2]>("table.csv", io.Options { decimal = ";" })': ("`decimal` must be",),
            'io.read_text(".")': ("directory",),
        }
        for call, phrases in cases.items():
            with self.subTest(call):
                self.fails(self.check(f"print comptime({call})"), "a.fab:26:", *phrases)
