"""How fast `faber check` reads a generated program of classes, tensor code, loops and text."""

from bench.builds import written
from bench.processes import output_of, processor_seconds
from bench.tables import BUILT, Entries, figure
from bench.tools import FABER, Tools

LINES = 20_000

UNIT = """\
# Layer NUMBER, with the code that uses it.
class LayerNUMBER {
    tf32[8, 4] weight
    tf32[4] bias
    string label = "layer NUMBER"
}

fn forwardNUMBER<size B>(LayerNUMBER layer, tf32[B, 8] x) → tf32[B, 4] {
    const tf32[B, 4] hidden ← (x · layer.weight + layer.bias).relu()
    return hidden * 0.5 + hidden ⊙ hidden
}

fn tallyNUMBER(list<int> items, int limit) → int {
    var int total ← NUMBER
    for from items const item {
        if item > limit and item % 2 ≡ 0 {
            total ← total + item * 3
        } elif item < 0 {
            break
        }
    }
    return total
}

fn reportNUMBER() {
    const LayerNUMBER layer ← LayerNUMBER { weight = vacua, bias = vacua }
    const tf32[2, 8] x ← vacua
    print "§: § §"(layer.label, forwardNUMBER(layer, x).sum(), tallyNUMBER([1, 2, 3], 1))
}

"""


def program(lines: int) -> str:
    """Every function is called, so that none can be passed over."""
    numbers = range(max(1, lines // (UNIT.count("\n") + 1)))
    calls = "".join(f"    report{number}()\n" for number in numbers)
    return "".join(UNIT.replace("NUMBER", str(number)) for number in numbers) + f"main {{\n{calls}}}\n"


def seconds_to_check(tools: Tools, lines: int) -> float:
    """Processor time."""
    path, times = written(tools.scratch / "program.fab", program(lines)), []
    for _ in range(tools.rounds):
        before = processor_seconds()
        output_of(FABER, "check", path)
        times.append(processor_seconds() - before)
    return min(times)


def checking(tools: Tools) -> Entries:
    yield BUILT
    small, large = (seconds_to_check(tools, lines) for lines in (LINES, 10 * LINES))
    yield figure(f"`faber check` on {LINES:,} lines", small, "s", 0.2)
    yield figure("its time on ten times as many", large / small, "×", 12)
