"""Reads the manual's pages: their fenced blocks, with the marks that README.md in this folder lists, and their prose."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from harness import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("tests/**/README.md")),
]
FENCED = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)
FLAGS = ("error", "export", "definitions", "after_python")


@dataclass
class Block:
    place: str
    heading: str
    language: str
    text: str
    name: str = ""
    flags: set[str] = field(default_factory=set)
    needs: str = ""
    origin: str = ""
    untested: str = ""
    output: str | None = None


def read_marks(block: Block, marks: list[str]) -> None:
    for mark in marks:
        if mark in FLAGS:
            block.flags.add(mark)
        elif mark.startswith("needs:"):
            block.needs = mark.removeprefix("needs:")
        elif mark.startswith("from:"):
            block.origin = mark.removeprefix("from:")
        elif re.fullmatch(r"[\w/-]+\.\w+", mark):
            block.name = mark
        else:
            raise ValueError(f"{block.place}: `{mark}` is not a mark")


def blocks_of(page: Path) -> list[Block]:
    """A bare `text` block that directly follows another block is that one's output."""
    text = page.read_text(encoding="utf-8")
    blocks: list[Block] = []
    end = 0
    for match in FENCED.finditer(text):
        before = text[: match.start()]
        body = textwrap.dedent(match[3]) if match[1] else match[3]
        if match[2] == "text" and blocks and blocks[-1].output is None and not before[end:].strip():
            blocks[-1].output = body
        else:
            marks, _, reason = match[2].partition(" untested:")
            language, *words = marks.split() or [""]
            place = f"{page.relative_to(ROOT)}:{len(before.splitlines()) + 1}"
            heading = ["", *re.findall(r"^## (.*)", before, re.MULTILINE)][-1]
            blocks.append(Block(place, heading, language, body, untested=reason.strip()))
            read_marks(blocks[-1], words)
        end = match.end()
    return blocks


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text(encoding="utf-8"))
