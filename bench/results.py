"""Saves what each suite measured, and writes it into the manual.

A page has places such as `<!-- bench: hello first-step -->` … `<!-- end -->`, which take the tables of those suites."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.tables import markdown

PLACE = re.compile(r"(<!-- bench: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


@dataclass
class Result:
    processor: str
    versions: str
    entries: list[dict[str, str] | str] = field(default_factory=list)
    headlines: list[dict[str, str]] = field(default_factory=list)
    is_complete: bool = False

    def is_comparable(self, other: "Result") -> bool:
        return (self.processor, self.versions) == (other.processor, other.versions)


def save(folder: Path, suite: str, result: Result) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"{suite}.partial"
    partial.write_text(json.dumps(asdict(result)))
    partial.replace(folder / f"{suite}.json")


def saved(folder: Path) -> dict[str, Result]:
    """By suite. Those of another machine or other versions than the latest's are left out."""
    paths = sorted(folder.glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    results = [Result(**json.loads(path.read_text())) for path in paths]
    return {path.stem: result for path, result in zip(paths, results) if result.is_comparable(results[-1])}


def not_measured(suite: str, reason: str = "") -> str:
    return f"`{suite}` was not measured{reason and ': '}{reason}."


def filled(text: str, results: Mapping[str, Result]) -> str:
    """Besides suites, a place may name `machine` or `headlines`. Whatever stood in it goes."""

    def entries_of(name: str) -> list[dict[str, str] | str]:
        if name not in ("machine", "headlines"):
            return results[name].entries if name in results else [not_measured(name)]
        if not results:
            return ["Nothing has been measured."]
        first = next(iter(results.values()))
        if name == "machine":
            return [f"The processor is {first.processor}.", f"Versions: {first.versions}."]
        rows = [row for result in results.values() for row in result.headlines]
        return [f"On one thread of {first.processor}:", *rows]

    def fill(place: re.Match[str]) -> str:
        entries = [entry for name in place[2].split() for entry in entries_of(name)]
        return f"{place[1]}\n{markdown(entries)}\n\n{place[3]}"

    return PLACE.sub(fill, text)
