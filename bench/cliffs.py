"""python -m bench.cliffs [NAME ...]: two ordinary ways to write the same thing should take about as long.

Each program in programs/cliffs times both sides of a pair, and prints the two times."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.tables import FIGURE_COLUMNS, duration, print_figure, print_head
from bench.tools import PROGRAMS, Failure, Figure, Tools, output_of, positive

PAIRS = {path.stem: path for path in sorted((PROGRAMS / "cliffs").glob("*.fab"))}
MOST = 2


def compare(tools: Tools, name: str) -> Figure:
    """The slower side's time over the quicker's. Sides that print a count of items are compared by the item."""
    executable = tools.build(PAIRS[name])
    turns = []
    for _ in range(tools.rounds):
        sides = re.findall(r"(?:(\d+) items: )?([\d.]+) ms", output_of(executable))
        turns.append([float(milliseconds) / 1e3 / int(items or 1) for items, milliseconds in sides])
    first, second = (min(side) for side in zip(*turns))
    title = f"{name}: {duration(first)} against {duration(second)}{' an item' if sides[0][0] else ''}"
    return Figure(title, max(first, second) / min(first, second), "×", MOST)


def cliffs(tools: Tools, names: Sequence[str] = ()) -> Iterator[Figure]:
    for name in names or PAIRS:
        yield compare(tools, name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.cliffs", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(PAIRS)}")
    parser.add_argument("--rounds", type=positive, default=5, help="times that each program is run")
    options = parser.parse_args()
    for name in set(options.names) - set(PAIRS):
        parser.error(f"no pair is named {name}")
    os.environ["FABER_THREADS"] = "1"
    print_head(FIGURE_COLUMNS)
    with tempfile.TemporaryDirectory(prefix="faber-bench-") as folder:
        try:
            for figure in cliffs(Tools(Path(folder), threads=1, rounds=options.rounds), options.names):
                print_figure(figure)
        except (Failure, FileNotFoundError) as failure:
            sys.exit(f"bench.cliffs: {failure}")


if __name__ == "__main__":
    main()
