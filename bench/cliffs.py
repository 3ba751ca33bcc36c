"""Two ordinary ways to write the same thing should take about as long.

Each program in programs/cliffs times both sides of a pair, and prints the two times."""

import re

from bench.processes import output_of
from bench.tables import BUILT, Entries, duration, ratio
from bench.tools import PROGRAMS, Tools

PAIRS = {path.stem: path for path in sorted((PROGRAMS / "cliffs").glob("*.fab"))}
MOST = 2


def cliffs(tools: Tools) -> Entries:
    """Sides that print a count of items are compared by the item."""
    programs = {name: tools.build(PAIRS[name]) for name in tools.chosen(PAIRS)}
    yield BUILT
    for name, program in programs.items():
        turns = []
        for _ in range(tools.rounds):
            sides = re.findall(r"(?:(\d+) items: )?([\d.]+) ms", output_of(program))
            turns.append([float(milliseconds) / 1e3 / int(items or 1) for items, milliseconds in sides])
        first, second = (min(side) for side in zip(*turns))
        yield {
            "pair": f"`{name}`{', for each item' if sides[0][0] else ''}",
            "one way": duration(first),
            "the other": duration(second),
            "the slower over the quicker": ratio(max(first, second) / min(first, second), most=MOST),
        }
