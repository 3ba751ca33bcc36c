"""Prints Markdown tables, a row at a time."""

import platform
import re
from collections.abc import Mapping
from pathlib import Path

from bench.tools import Figure

FIGURE_COLUMNS = {"figure": 52, "measured": 9, "at most": 15}


def print_row(columns: Mapping[str, int], *cells: str) -> None:
    padded = (cell.ljust(width) for cell, width in zip(cells + ("",) * len(columns), columns.values()))
    print(f"| {' | '.join(padded)} |", flush=True)


def print_head(columns: Mapping[str, int]) -> None:
    print()
    print_row(columns, *columns)
    print_row(columns, *("-" * width for width in columns.values()))


def print_figure(figure: Figure) -> None:
    unit = figure.unit if figure.unit == "×" else f" {figure.unit}"
    most = f"{figure.most:.3g}{unit}" + ("" if figure.value <= figure.most else " missed")
    print_row(FIGURE_COLUMNS, figure.title, f"{figure.value:.3g}{unit}", most)


def duration(seconds: float) -> str:
    if seconds < 0.9995e-6:
        return f"{seconds * 1e9:.3g} ns"
    return (
        f"{seconds * 1e6:.3g} µs"
        if seconds < 0.9995e-3
        else f"{seconds * 1e3:.{3 if seconds < 0.9995 else 5}g} ms"
    )


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return named[1] if named else platform.machine()
