"""python -m bench.check_speed [--faber PATH] [--lines N]

How fast `faber check` reads: a generated program of classes, tensor code, loops and text, at one size and at ten
times that. The time is the processor time of the whole process, the best of several runs."""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

ROUNDS = 5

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


def seconds_to_check(faber: Path, path: Path) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(ROUNDS):
        before = used()
        subprocess.run([faber, "check", path], check=True, capture_output=True)
        times.append(used() - before)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.check_speed", description="Times `faber check`.")
    parser.add_argument("--faber", type=Path, default=Path(__file__).resolve().parent.parent / "build/faber")
    parser.add_argument("--lines", type=int, default=20_000, help="the size of the smaller program")
    options = parser.parse_args()
    times = []
    with tempfile.TemporaryDirectory(prefix="faber-bench-") as folder:
        path = Path(folder) / "program.fab"
        for text in ("main { }\n", program(options.lines), program(10 * options.lines)):
            path.write_text(text, encoding="utf-8")
            lines = text.count("\n")
            times.append(seconds_to_check(options.faber, path))
            print(f"{lines:>9,} lines {times[-1] * 1000:>9.1f} ms {lines / times[-1]:>11,.0f} lines a second")
    print(f"ten times the source takes {times[2] / times[1]:.1f} times as long")


if __name__ == "__main__":
    main()
