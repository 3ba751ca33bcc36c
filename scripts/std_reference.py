#!/usr/bin/env python3
"""Writes docs/std.md from the comments in std/. With --stdout it prints the page instead.

A file opens with a title and an introduction. A declaration is listed if it is public, or is a built-in method or a
public class's, and has a comment straight above it. One with no comment joins the entry before it if that has its name.
"""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PRELUDE = "numbers complex activations reductions along_axis layout tensors records operator_methods lists text maps sets ranges"
OPENING = """\
# The standard library

Built-in methods need no import, and every locale accepts their English and Latin names. A module is imported with
`import from "std:nn" nn`. In a signature, a parameter with no type takes any that its description allows, `mut` marks a
receiver that is changed, and `=` gives a default. `scripts/std_reference.py` writes this page from the comments in `std/`.
"""
DECLARATION = re.compile(
    r"(?P<comment>(?:^ *#.*\n)*)(?P<marks>(?:^@.*\n)*)^(?P<indent> *)(?P<kind>fn|class|const _) (?P<name>\w+)"
    r"(?P<rest>(?:<[^(){}\n]*>)?(?:\((?:[^()]|\([^()]*\))*\)[^{\n]*)?)(?P<fields> \{\n(?:    (?!fn )[^#\n{]+\n|    #.*\n(?=    (?!fn |#)))*)?",
    re.MULTILINE,
)
# What only std/ may write means nothing to a reader of the reference.
PLAIN = [
    (r"\s+", " "),
    (r"\( ", "("),
    (r",? \)", ")"),
    (r" → (?:_|\w+_of<.*>)(?= ⇥|\s*$)", ""),
    (r"like<\w+, (\w+)>", r"\1"),
    (r"(?<=[( ])(?:_|indices|tensor_like|like<\w+>|\w+_of<\w+>) ", ""),
    (r"constant<_> ", ""),
    (r"constant<(\w+)>", r"\1"),
    (r"\bextent\b", "int"),
    (r" optional coalesce ", " = "),
    (r"\bsettings\.", "optim."),
]


@dataclass
class Entry:
    name: str
    signatures: list[str]
    description: str


def prose(comment: str) -> str:
    text = "\n".join(line.strip().removeprefix("#").strip() for line in comment.splitlines())
    return re.sub(r"docs/(\w+\.md)", r"[\1](\1)", text)


def signature(found: re.Match[str], name: str, owner: str) -> str:
    text = found["rest"]
    for pattern, replacement in PLAIN:
        text = re.sub(pattern, replacement, text)
    text = text.strip()
    if found["kind"] == "class":
        fields = [line.strip() for line in (found["fields"] or "").splitlines()[1:]]
        listed = ", ".join(field for field in fields if not field.startswith("#"))
        listed = listed.replace("@ frozen,", "@ frozen").replace("dense.", "")
        return f"class {name}{text} {{ {listed} }}"
    if "@ method" not in found["marks"]:
        return f"{owner}.{name}{text}" if found["indent"] else name + text
    receiver = re.match(r"[^(]*\((mut )?(?:\w+(?:<[^>]*>)? )?(\w+)(?:, )?", text)
    assert receiver, text
    return f"{receiver[1] or ''}{receiver[2]}.{name}({text[receiver.end() :]}"


def entries(source: str, mark: str) -> list[Entry]:
    listed: list[Entry] = []
    owner = ""
    for found in DECLARATION.finditer(source):
        renamed = re.search(r'name = "(\w+)"', found["marks"])
        name = renamed[1] if renamed else found["name"]
        is_visible = mark in found["marks"] or bool(found["indent"] and found["kind"] == "fn" and owner)
        if not found["indent"]:
            owner = name if found["kind"] == "class" and is_visible else ""
        if is_visible and found["comment"]:
            listed.append(Entry(name, [signature(found, name, owner)], prose(found["comment"])))
        elif is_visible and listed and listed[-1].name == name:
            listed[-1].signatures.append(signature(found, name, owner))
    return listed


def reexported(path: Path, source: str, mark: str) -> list[Entry]:
    """The entries of the names that the file imports and exports again."""
    return [
        entry
        for relative, name in re.findall(r'^import from "(\S+)" public (\w+)', source, re.MULTILINE)
        for entry in entries((path.parent / f"{relative}.fab").read_text(encoding="utf-8"), mark)
        if entry.name == name or entry.signatures[0].startswith(f"{name}.")
    ]


def section(path: Path, mark: str, module: str = "") -> str:
    source = path.read_text(encoding="utf-8")
    opening = re.match(r"(?:#.*\n)+", source)
    assert opening, f"{path} needs an opening comment"
    title, _, introduction = prose(opening[0]).partition("\n")
    rows = [
        "| {} | {} |\n".format(
            "<br>".join(f"`{text}`" for text in entry.signatures),
            re.sub(r"\n+", " ", entry.description).replace("|", "\\|"),
        )
        for entry in entries(source[opening.end() :], mark) + reexported(path, source, mark)
    ]
    heading = f"### `{module}`\n\n{title.rstrip('.')}." if module else f"### {title}"
    parts = [heading, introduction.strip(), "| name | meaning |\n| --- | --- |\n" + "".join(rows)]
    return "\n" + "\n\n".join(part for part in parts if part)


def page() -> str:
    std = ROOT / "std"
    text = OPENING + "\n## Built-in methods\n"
    text += "".join(section(std / "prelude" / f"{name}.fab", "@ method") for name in PRELUDE.split())
    text += "\n## Modules\n"
    # Only the checker calls std:cli.
    modules = [path for path in sorted(std.glob("*.fab")) if path.stem != "cli"]
    text += "".join(section(path, "@ public", f"std:{path.stem}") for path in modules)
    text += "\n## The `gradus` modules\n"
    wrappers = sorted(std.glob("upstream/gradus/*.fab"))
    return text + "".join(section(path, "@ public", f"gradus:{path.stem}") for path in wrappers)


if __name__ == "__main__":
    if sys.argv[1:] == ["--stdout"]:
        sys.stdout.buffer.write(page().encode())
    else:
        (ROOT / "docs" / "std.md").write_text(page(), encoding="utf-8")
