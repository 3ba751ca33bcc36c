"""How values print: into a pipe, on a terminal, in each locale, and into a table that loads again."""

import json

from harness import FaberTest

TENSORS = """
import from "std:make" make

const tf32[2, 3] a ← [[1.5, -2.0, 300.25], [10.0, 1e-7, 0.0]]
const _ large ← make.iota<ti64[30, 40]>()
print a
print "row", a[0], "of", tuple<tf32[2, 3], int>[a, 1]
print make.iota<ti64[2, 2, 3]>() > 4
print make.iota<tf64[7]>() / 7.0
print large
print make.iota<ti64[1001]>(), make.iota<tf32[0, 3]>()
print "§{.1f}"(a), a[0‥2, 0‥1] ↦ tc32[2, 1]
warn "§"(large).length()
"""
ALIGNED = """\
[[ 1.5, -2.0,  300.25],
 [10.0,  1e-7,   0.0 ]]
row [1.5, -2.0, 300.25] of [
[[ 1.5, -2.0,  300.25],
 [10.0,  1e-7,   0.0 ]], 1]
[[[false, false, false],
  [false, false,  true]],

 [[ true,  true,  true],
  [ true,  true,  true]]]
[0.0,                 0.14285714285714285, 0.2857142857142857,
 0.42857142857142855, 0.5714285714285714,  0.7142857142857143,
 0.8571428571428571 ]
[[   0,    1,    2, …,   37,   38,   39],
 [  40,   41,   42, …,   77,   78,   79],
 [  80,   81,   82, …,  117,  118,  119],
 …,
 [1080, 1081, 1082, …, 1117, 1118, 1119],
 [1120, 1121, 1122, …, 1157, 1158, 1159],
 [1160, 1161, 1162, …, 1197, 1198, 1199]] of shape [30, 40]
[0, 1, 2, …, 998, 999, 1000] of shape [1001] []
[[1.5, -2.0, 300.2], [10.0, 0.0, 0.0]]\x20
[[ 1.5+0.0i],
 [10.0+0.0i]]
"""
LARGE = [list(range(start, start + 40)) for start in range(0, 1200, 40)]

VALUES = '{0}, [{1}].join(""), {2}, 1e-7, a, a > 1.0, 0‥4 {3} 2'
TABLE = """
import from "std:io" io

const tf64[2, 3] wide ← [[1e-300, -2.5e-7, 1e16], [5e-324, 1.7976931348623157e308, 0.25]]
const tf64[1] whole ← [1e18]
const tensor<bf16, [2]> narrow ← [4096.0, 65536.0]
io.save("wide.csv", wide)
io.save("whole.csv", whole)
io.save("narrow.csv", narrow)
print io.load<tf64[2, 3]>("wide.csv") ≡ wide, io.load<ti64[1]>("whole.csv"), io.load<tf32[2]>("narrow.csv")
"""


class PrintingTest(FaberTest):
    def test_only_a_terminal_gets_a_tensor_aligned_and_shortened(self):
        self.write("a.fab", TENSORS)
        piped = self.faber("run", "a.fab")
        lines = self.succeeds(piped).splitlines()
        self.assertEqual(lines[0], "[[1.5, -2.0, 300.25], [10.0, 1e-7, 0.0]]")
        self.assertEqual(json.loads(lines[4]), LARGE)
        self.assertEqual(piped.stderr, f"{len(str(LARGE))}\n")
        shown = self.faber_on_terminal("run", "a.fab").replace("\r\n", "\n")
        self.assertEqual(shown, ALIGNED + piped.stderr)
        # Open MPI gives each rank a terminal, wherever the output goes from there.
        launched = self.faber_on_terminal("run", "a.fab", OMPI_COMM_WORLD_SIZE="1")
        self.assertEqual(launched.splitlines()[:-1], lines)

    def test_each_file_prints_in_its_own_locale(self):
        latin, chinese = VALUES.format("verum", "falsum", "nihil", "per"), VALUES.format(*"真假空步")
        self.write("la.fab", f"functio monstra(tf32[2, 1] a) {{ nota {latin} }}")
        self.write("zh.fab", f"函数 展示(tf32[2, 1] a) {{ 显示 {chinese} }}")
        self.write(
            "a.fab",
            f"""
            import from "./la" la
            import from "./zh" zh
            const tf32[2, 1] a ← [[1.0], [2.0]]
            print {VALUES.format("true", "false", "null", "step")}
            la.monstra(a)
            zh.展示(a)
            """,
        )
        self.assertEqual(
            self.succeeds(self.faber("run", "a.fab")).splitlines(),
            [
                "true false null 1e-7 [[1.0], [2.0]] [[false], [true]] 0‥4 step 2",
                "verum falsum nihil 0.0000001 [1.0, 2.0] [falsum, verum] 0‥4 per 2",
                "真 假 空 1e-7 [[1.0], [2.0]] [[假], [真]] 0‥4 步 2",
            ],
        )

    def test_a_saved_table_loads_again(self):
        output = self.succeeds(self.faber("run", self.write("a.fab", TABLE)))
        self.assertEqual(output, "true [1000000000000000000] [4096.0, 65536.0]\n")
