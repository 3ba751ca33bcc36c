"""The tables of docs/from-python.md, whose cells are programs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from docs.pages import blocks_of, prose_of
from harness import ROOT

PAGE = ROOT / "docs/from-python.md"
LANGUAGES = ("Python", "NumPy", "PyTorch", "JAX", "Faber")


@dataclass
class Cell:
    language: str
    statements: list[str]
    expression: str
    gives: str  # the value as it prints, or "an error"


def definitions(language: str) -> str:
    [text] = [one.text for one in blocks_of(PAGE) if one.language == language and "definitions" in one.flags]
    return text


def cells() -> Iterator[Cell]:
    """A cell's result is in the next column headed `gives`, or else in the last."""
    for table in re.findall(r"(?:^\|.*\n)+", prose_of(PAGE), re.MULTILINE):
        header, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
        results = [column for column, title in enumerate(header) if title == "gives"]
        for row in rows:
            for column, language in enumerate(header):
                if language in LANGUAGES:
                    *statements, expression = re.findall(r"`([^`]+)`", row[column])
                    result = next((other for other in results if other > column), results[-1])
                    yield Cell(language, statements, expression, row[result].strip("`"))
