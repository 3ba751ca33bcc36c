"""What a suite yields, and how that reads as Markdown.

A suite is a generator. It builds what it needs, yields BUILT, and then measures and yields rows. Rows that follow one
another with the same columns make a table. A string is a sentence between tables."""

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

BUILT = None


@dataclass
class Held:
    """A cell with a target. The terminal shows a miss, and the page only the text."""

    text: str
    miss: str = ""

    def __str__(self) -> str:
        return self.text


@dataclass
class Headline:
    """A row of the README's table. A speed is the fastest peer's time over ours."""

    workload: str
    peer: str
    speeds: Sequence[float]

    def row(self) -> dict[str, str]:
        spread = f"{min(self.speeds):.2f}× to {max(self.speeds):.2f}×" if len(self.speeds) > 1 else ""
        mean = str(mean_speed(self.speeds))
        return {"workload": self.workload, "fastest peer": self.peer, "speed": mean, "range": spread}


Row: TypeAlias = Mapping[str, str | Held]
Entries: TypeAlias = Iterator[Row | Headline | str | None]


def held(text: str, value: float, least: float = 0, most: float = math.inf) -> Held:
    return Held(text, "" if least <= value <= most else f"{least if value < least else most:.3g}")


def ratio(value: float, least: float = 0, most: float = math.inf) -> Held:
    return held(f"{value:.{2 if value < 9.995 else 1}f}×", value, least, most)


def mean_speed(speeds: Iterable[float], least: float = 0) -> Held:
    return ratio(statistics.geometric_mean(speeds), least)


def figure(title: str, value: float, unit: str, most: float) -> Row:
    cell = ratio(value, most=most) if unit == "×" else held(f"{value:.3g} {unit}", value, most=most)
    return {"figure": title, "measured": cell}


def last_row(like: Row, title: str, cells: Row) -> Row:
    """A row of means or totals. It has the columns of another, and is blank but for the first and for `cells`."""
    return {**dict.fromkeys(like, ""), next(iter(like)): title, **cells}


def duration(seconds: float) -> str:
    for unit, size in (("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def line(cells: Iterable[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def head(columns: Sequence[str]) -> str:
    return f"{line(columns)}\n{line('---' for _ in columns)}"


def markdown(entries: Iterable[Mapping[str, str] | str]) -> str:
    blocks = []
    for key, group in itertools.groupby(entries, lambda entry: entry if isinstance(entry, str) else [*entry]):
        rows = [line(row.values()) for row in group if not isinstance(row, str)]
        blocks.append(key if isinstance(key, str) else "\n".join([head([*key]), *rows]))
    return "\n\n".join(blocks)
