"""A small client of the Language Server Protocol, for the tests that an editor cannot make."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

from harness import FABER, environment


def position_at(text: str, offset: int) -> dict[str, int]:
    line = text[:offset].split("\n")[-1]
    return {"line": text.count("\n", 0, offset), "character": len(line.encode("utf-16-le")) // 2}


def offset_of(text: str, position: dict[str, int]) -> int:
    lines = text.split("\n")
    before = lines[position["line"]].encode("utf-16-le")[: 2 * position["character"]].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: position["line"]]) + len(before)


def text_in(text: str, span: dict[str, Any]) -> str:
    return text[offset_of(text, span["start"]) : offset_of(text, span["end"])]


class Client:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [FABER, "lsp", "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment()
        )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self.count = 0
        self.texts: dict[Path, str] = {}
        self.published: dict[str, Any] = {}

    def send_bytes(self, body: bytes) -> None:
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def notify(self, method: str, **parameters: Any) -> None:
        self.send_bytes(json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters}).encode())

    def receive(self) -> Any:
        header = self.output.readline()
        if not header:
            raise EOFError(f"the server ended with {self.process.wait()}, on {self.texts}")
        self.output.readline()
        message = json.loads(self.output.read(int(header.split(b":")[1])))
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]
        return message

    def ask(self, method: str, **parameters: Any) -> Any:
        """Gives the whole response."""
        self.count += 1
        self.send_bytes(json.dumps({"id": self.count, "method": method, "params": parameters}).encode())
        while (message := self.receive()).get("id") != self.count:
            pass
        return message

    def open(self, path: Path, text: str) -> None:
        self.texts[path] = text
        self.count += 1
        document = {"uri": path.as_uri(), "version": self.count, "text": text}
        self.notify("textDocument/didOpen", textDocument=document)

    def edit(self, path: Path, start: int, end: int, new: str) -> None:
        old = self.texts[path]
        self.texts[path] = old[:start] + new + old[end:]
        self.count += 1
        self.notify(
            "textDocument/didChange",
            textDocument={"uri": path.as_uri(), "version": self.count},
            contentChanges=[
                {"range": {"start": position_at(old, start), "end": position_at(old, end)}, "text": new}
            ],
        )

    def errors(self, path: Path) -> Any:
        """Waits for the next list of this file's errors."""
        while self.receive().get("params", {}).get("uri") != path.as_uri():
            pass
        return self.published[path.as_uri()]["diagnostics"]

    def at(self, method: str, path: Path, offset: int = 0) -> Any:
        text = self.texts[path]
        return self.ask(
            f"textDocument/{method}",
            textDocument={"uri": path.as_uri()},
            position=position_at(text, offset),
            range={"start": position_at(text, 0), "end": position_at(text, len(text))},
        )["result"]

    def finish(self) -> int:
        self.input.close()
        self.output.read()
        self.output.close()
        return self.process.wait()
