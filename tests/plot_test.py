"""`std:plot`: what is written is read back, as XML or as pixels."""

import base64
import struct
import zlib
from xml.etree import ElementTree

from harness import FaberTest

CHARTS = """
import from "std:make" make
import from "std:math" math
import from "std:plot" plot

class Losses {
    list<f32> train
    tf64[2] held_out
}

main {
    const _ series ← [plot.line("<b>&amp; 数\\u0001", [0, 5, 10], [0.0, 1.0, 0.5]), plot.dots("dots", [2.0], [0.25])]
    plot.lines("named.svg", series, "x ]]>", "</text>", "A title")
    plot.lines("named.png", series, "x", "y", "A title")
    plot.lines("record.svg", Losses { train = [3.0, 2.0, 1.0], held_out = [1.0, 2.0] })
    plot.lines("map.svg", { "up": [1, 2], "down": [2, 1] })
    plot.lines("matrix.svg", make.iota<ti32[30, 4]>())
    plot.lines("gap.svg", [1.0, 2.0, math.nan, 3.0, 4.0, math.inf, 5.0])
    plot.lines("long.svg", make.iota<tf32[200000]>().sin())
    const list<list<f64>> odd ← [vacua, [math.nan], [7.0, 7.0], [-1.7e308, 1.7e308], [0.0, 5e-324], [1e9, 1e9 + 0.001]]
    for ref odd const i {
        plot.lines("odd§.svg"(i), odd[i])
    }
    plot.image("grey.png", [[-1.0, 0.0, 4.0], [math.nan, 1.0, 4.0]] ∷ tf32[2, 3])
    plot.image("colour.svg", [[[0.0, 0.2, 7.0]]] ∷ tf64[1, 1, 3])
    plot.image("bytes.png", [[3, 200]] ∷ tu8[1, 2])
}
"""
WRONG = """
import from "std:plot" plot

main args argv {
    plot.lines(argv[0], plot.line("", [1.0, 2.0], [1.0, 2.0, 3.0].take(argv[1] ↦ int)))
}
"""
FIRST_COLOUR = "#0072b2"


def rows_of(png):
    assert png[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, position = {}, 8
    while position < len(png):
        end = position + 8 + struct.unpack_from(">I", png, position)[0]
        assert struct.unpack_from(">I", png, end)[0] == zlib.crc32(png[position + 4 : end])
        kind = png[position + 4 : position + 8]
        chunks[kind] = chunks.get(kind, b"") + png[position + 8 : end]
        position = end + 4
    width, height, _, colour = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    data, stride = zlib.decompress(chunks[b"IDAT"]), 1 + width * (3 if colour else 1)
    assert len(data) == stride * height and b"IEND" in chunks
    return [data[start + 1 : start + stride] for start in range(0, len(data), stride)]


class PlotTest(FaberTest):
    def find(self, name, tag):
        return ElementTree.parse(self.folder / name).findall("{*}" + tag)

    def words(self, name):
        return {element.text: element for element in self.find(name, "text")}

    def lines(self, name):
        """Those of the first series, with its sample in the legend last."""
        found = [
            line.get("points") for line in self.find(name, "polyline") if line.get("stroke") == FIRST_COLOUR
        ]
        return [[tuple(map(float, point.split(","))) for point in points.split()] for points in found]

    def test_charts_and_pictures(self):
        self.write("a.fab", CHARTS)
        self.succeeds(self.faber("run", "a.fab"))
        words = self.words("named.svg")
        with self.subTest("text stays text"):
            self.assertLessEqual({"<b>&amp; 数 ", "dots", "x ]]>", "</text>", "A title"}, set(words))
        with self.subTest("points lie at their ticks"):
            line = self.lines("named.svg")[0]
            self.assertEqual(line[2][0], float(words["10"].get("x")))
            self.assertEqual(line[1][1], float(words["1.0"].get("y")))
            self.assertLess(line[1][1], line[0][1])
        with self.subTest("legends"):
            self.assertLessEqual({"train", "held_out", "index", "value"}, set(self.words("record.svg")))
            self.assertLessEqual({"up", "down"}, set(self.words("map.svg")))
            self.assertIn("and 12 more", self.words("matrix.svg"))
        with self.subTest("gaps"):
            self.assertEqual([len(line) for line in self.lines("gap.svg")], [2, 2])
            self.assertEqual(len(self.find("gap.svg", "circle")), 1)
        with self.subTest("a long series"):
            self.assertLess(len(self.lines("long.svg")[0]), 6000)
        for i in range(6):
            with self.subTest(odd=i):
                self.assertGreater(len(self.find(f"odd{i}.svg", "text")), 6)
                self.assertNotRegex((self.folder / f"odd{i}.svg").read_text(), "nan|inf")
        with self.subTest("a chart as PNG"):
            self.assertIn(
                bytes.fromhex(FIRST_COLOUR[1:]), b"".join(rows_of((self.folder / "named.png").read_bytes()))
            )
        with self.subTest("pictures"):
            self.assertEqual(
                rows_of((self.folder / "grey.png").read_bytes()), [b"\x00\x33\xff", b"\x00\x66\xff"]
            )
            self.assertEqual(rows_of((self.folder / "bytes.png").read_bytes()), [bytes([3, 200])])
            inside = self.find("colour.svg", "image")[0].get("href").partition(",")[2]
            self.assertEqual(rows_of(base64.b64decode(inside, validate=True)), [b"\x00\x33\xff"])

    def test_mistakes_are_named(self):
        self.write("a.fab", WRONG)
        self.fails(self.faber("run", "a.fab", "--", "a.jpg", "2"), "a.fab:4:", "a.jpg", ".svg or .png")
        self.fails(
            self.faber("run", "a.fab", "--", "no/a.svg", "2"), "a.fab:4:", "no/a.svg", "does not exist"
        )
        self.fails(self.faber("run", "a.fab", "--", "a.svg", "3"), "a.fab:4:", "2 values of x, but 3 of y")
        self.write(
            "b.fab", 'import from "std:plot" plot\nplot.lines("a.svg", ["x"])\nplot.image("a.png", 1.0)'
        )
        self.fails(self.faber("check", "b.fab"), "b.fab:2:", "list of numbers", "b.fab:3:", "[H, W]")
