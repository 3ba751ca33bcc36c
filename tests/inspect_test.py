"""`faber inspect` prints a program, which must load the file."""

import json
import shutil
import struct

from harness import ROOT, FaberTest

SEEDS = ROOT / "tests/fuzz/seeds"
AWKWARD = [
    *(
        "if",
        "class",
        "functio",
        "null",
        "self",
        "f32",
        "io",
        "_",
        "1st",
        "two words",
        "two-words",
        "two_words",
    ),
    *(
        "größe",
        "gro\u0308ße",
        "数据",
        "😀",
        "a..b",
        ".a",
        "a.",
        "x",
        "x.y",
        "x.0",
        "x.2",
        "Data.Data",
        "§{.3f}",
    ),
    *('"}\npanic "injected', "back\\slash\\n", "\u202eesrever", "\x1b[2J", "n" * 5000, ".".join("d" * 300)),
]


def safetensors(names):
    """One byte under each name, counting from 1."""
    entries = {
        name: {"dtype": "U8", "shape": [1], "data_offsets": [i, i + 1]} for i, name in enumerate(names)
    }
    header = json.dumps(entries).encode()
    return struct.pack("<Q", len(header)) + header + bytes(range(1, len(names) + 1))


class InspectTest(FaberTest):
    def inspect(self, name, content=None):
        if content is not None:
            (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.succeeds(self.faber("inspect", name))

    def as_module(self, name, program):
        """`NAME.copy()` loads the file, and saves it as NAME.safetensors."""
        ending = f'    io.save("{name}.safetensors", data)\n}}\n'
        self.write(f"{name}.fab", program.replace("\nmain {", "\n@ public\nfn copy() {")[:-2] + ending)

    def test_each_class_loads_its_file_whatever_the_names(self):
        rows = [
            {"id": 1, "x": 1, "tags": ["a"], "if": {"a.b": True}},
            {"id": 2, "x": 0.5, "tags": [], "y": None},
        ]
        config = {"rows": rows, "grid": [[1, 2], [3, 4]], "ragged": [[1], [2, 3]], "mixed": [1, "a"], "": 1}
        programs = {
            "names": self.inspect('a "b"\n.safetensors', safetensors(AWKWARD)),
            "config": self.inspect("a.json", json.dumps(config | {"labels": {"0": "cat", "1": "dog"}})),
            "table": self.inspect(
                "a.csv", "Run 7\ntime (s);y 2020;name;ok;;n;n\n0,5;1;a;true;;1;2\n1,5;;NA;false;;3;4\n"
            ),
            "sound": self.inspect(SEEDS / "wav/extensible.wav"),
        }
        for name, program in programs.items():
            self.assertTrue(program.replace("\n", "").isprintable(), name)
            self.as_module(name, program)
        calls = "".join(f'import from "./{name}" * as {name}\n{name}.copy()\n' for name in programs)
        self.succeeds(self.faber("run", self.write("all.fab", calls)))

        saved = (self.folder / "names.safetensors").read_bytes()
        start = 8 + struct.unpack_from("<Q", saved)[0]
        found = {
            name: saved[start + entry["data_offsets"][0]]
            for name, entry in json.loads(saved[8:start]).items()
        }
        self.assertEqual(found, {name: i + 1 for i, name in enumerate(AWKWARD)})
        for name, lines in {
            "config": [
                "ti64[2, 2] grid",
                "list<list<int>> ragged",
                "list<string> labels",
                "f64 x",
                '"mixed" is left out',
            ],
            "table": [
                "f64 time_s",
                "int ∪ null y_2020",
                "string ∪ null name",
                "bool ok",
                '"n" is left out',
            ],
            "sound": ["tf32[2, 2] samples", "24-bit PCM", "8000 Hz"],
        }.items():
            for line in lines:
                self.assertIn(line, programs[name])

    def test_every_format(self):
        shutil.copy(SEEDS / "json/index.json", self.folder)
        self.inspect("a.safetensors", safetensors(["x", "unlisted"]))
        self.write("numbers.txt", "1 2 3\n4 5 6\n")
        for path, line in [
            (SEEDS / "picture/turned.jpg", "const tu8[5, 3, 3] data"),
            (SEEDS / "picture/deep.png", "const tu16[3, 2, 1] data"),
            (SEEDS / "npy/text.npy", "const string data"),
            (SEEDS / "npz/deflated.npz", "class Data"),
            (SEEDS / "idx/packed.idx.gz", ": IDX\n"),
            ("index.json", "class Data {\n    tu8[1] x\n}"),
            ("numbers.txt", "const tf64[2, 3] data"),
        ]:
            program = self.inspect(path)
            self.assertIn(line, program)
            self.succeeds(
                self.faber(
                    "check",
                    self.write("a.fab", program.replace("← io.load(", "← comptime(io.load(")[:-3] + ")\n}\n"),
                )
            )

    def test_a_bad_file_is_named(self):
        self.fails(self.faber("inspect"), "a data file", status=2)
        self.fails(self.faber("inspect", "absent.npy"), "E0901", "`absent.npy`", "No such file")
        for seed in ("picture/turned.png", "npy/matrix.npy", "wav/plain.wav"):
            (self.folder / "cut").write_bytes((SEEDS / seed).read_bytes()[:-2])
            result = self.faber("inspect", "cut")
            self.fails(result, "`cut`", "cut short")
            self.assertEqual(result.stdout, "")
