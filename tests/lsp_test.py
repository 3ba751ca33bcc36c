"""`faber lsp`, message by message. editors_test.py drives it with Neovim."""

import random
import re
from pathlib import Path
from urllib.parse import unquote

from harness import ROOT, SANITIZED, FaberTest
from lsp_client import Client, offset_of, text_in

MODEL = """\
import from "std:nn" nn
import from "./util" util

enum Mode {
    train,
    eval
}

class Net<size H> {
    tf32[784, H] w

    fn width() → int {
        return H
    }
}

# Applies the one layer.
fn forward<size B, size H>(Net<H> net, tf32[B, 784] x) → tf32[B, H] {
    const _ hidden ← x · net.w
    return hidden.relu()
}

fn loss(Net<10> net, tf32[32, 784] batch, ti64[32] labels) → f32 {
    const _ 𝑦 ← forward(net, batch)
    const int unused ← util.twice(net.width())
    print "😀", Mode.train, 𝑦.transpose().sum(1)
    return nn.cross_entropy(𝑦, labels)
}
"""
UTIL = "fn twice(int n) → int {\n    return 2 * n\n}\n"


class ServerTest(FaberTest):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "a folder" / "mödel.fab"
        self.util = self.write("a folder/util.fab", UTIL)
        self.client = Client()
        self.client.ask("initialize", capabilities={})
        self.client.open(self.path, MODEL)
        self.assertEqual(self.client.errors(self.path), [])

    def tearDown(self):
        self.client.ask("shutdown")
        self.client.notify("exit")
        self.assertEqual(self.client.finish(), 0)

    def at(self, method, marked):
        """Asks at the `|` in a piece of the model."""
        offset = self.client.texts[self.path].index(marked.replace("|", "")) + marked.index("|")
        return self.client.at(method, self.path, offset)

    def replace(self, old, new):
        start = self.client.texts[self.path].index(old)
        self.client.edit(self.path, start, start + len(old), new)
        return self.client.errors(self.path)

    def test_errors_come_and_go(self):
        (error,) = self.replace("x · net.w", "net.w · x")
        self.assertEqual(
            (error["code"], text_in(self.client.texts[self.path], error["range"])), ("E0305", "·")
        )
        self.assertEqual(self.replace("net.w · x", "x · net.w"), [])

    def test_errors_of_derivatives_are_found(self):
        page = (ROOT / "docs/errors/differentiate.md").read_text(encoding="utf-8")
        self.client.open(self.path, re.search(r"```faber\n(.*?)```", page, re.S)[1])
        self.assertRegex(self.client.errors(self.path)[0]["code"], "^E07")

    def test_an_unsaved_import_is_seen(self):
        self.client.open(self.util, UTIL.replace("2 * n", "2 * m"))
        (error,) = self.client.errors(self.path)
        self.assertEqual(text_in(MODEL, error["range"]), '"./util"')
        self.assertEqual(error["relatedInformation"][0]["location"]["uri"], self.util.as_uri())
        self.client.notify("textDocument/didClose", textDocument={"uri": self.util.as_uri()})
        self.assertEqual(self.client.errors(self.path), [])

    def test_hover(self):
        expected = {
            "_ |hidden": "tf32[B, H] hidden",
            "x |· net": "tf32[B, H]",
            "net.|w\n": "tf32[784, H] w",
            "(|𝑦, labels": "tf32[32, 10] 𝑦",
            "← |forward": "→ tf32[B, H]\n# here: tf32[32, 10]\n```\n Applies the one layer.",
            "𝑦.|transpose": "tf32[10, 32]",
            ".|sum(1)": "tf32[10]",
            "nn.|cross": "fn cross_entropy",
            "(|Net<10>": "tf32[784, H] w",
        }
        for marked, text in expected.items():
            with self.subTest(marked):
                self.assertIn(text, self.at("hover", marked)["contents"]["value"])
        self.assertIsNone(self.at("hover", "# |Applies"))

    def test_definitions(self):
        expected = {
            "(|𝑦, labels": "𝑦 ← forward",
            "(𝑦|, labels": "𝑦 ← forward",
            "← |forward": "forward<size",
            "net.|w\n": "w\n\n    fn",
            "net.|width": "width() → int",
            "Mode.|train": "train,\n",
            "(|Net<10>": "Net<size H>",
            "tf32[|B, 784]": "B, size H",
            "util.|twice": "twice(int n)",
            "← |util": "fn twice",
            "nn.|cross": "cross_entropy",
            "hidden.|relu": "relu",
        }
        for marked, start in expected.items():
            with self.subTest(marked):
                place = self.at("definition", marked)
                path = Path(unquote(place["uri"].removeprefix("file://")))
                text = MODEL if path == self.path else path.read_text(encoding="utf-8")
                self.assertTrue(text.startswith(start, offset_of(text, place["range"]["start"])), place)
        self.client.open(path, text)
        self.assertEqual(self.client.errors(path), [])

    def test_inlay_hints(self):
        hints = self.client.at("inlayHint", self.path)
        shown = {MODEL[: offset_of(MODEL, hint["position"])].split()[-1] + hint["label"] for hint in hints}
        self.assertEqual(shown, {"hidden: tf32[B, H]", "𝑦: tf32[32, 10]"})

    def test_completion(self):
        cases = {
            "|": ({"batch", "𝑦", "forward", "return", "tf32", "nn"}, {"hidden", "unused", "redde"}),
            "print 1 + ba|": ({"batch"}, {"x"}),
            "net.|": ({"w", "width"}, {"batch", "return"}),
            "const _ z ← forward(net, 𝑦.tr|": ({"transpose", "relu"}, {"w", "append"}),
            "nn.|": ({"cross_entropy"}, {"twice"}),
            "print Mode.|": ({"train", "eval"}, {"w"}),
            "print util.twice(|": ({"labels"}, {"twice"}),
            "@ |": ({"public"}, {"batch"}),
            'print "ba|"': (set(), {"batch"}),
            "# net.|": (set(), {"w"}),
        }
        for typed, (wanted, unwanted) in cases.items():
            with self.subTest(typed):
                start = MODEL.index("const int unused")
                self.client.open(self.path, MODEL[:start] + typed.replace("|", "") + "\n    " + MODEL[start:])
                items = self.client.at("completion", self.path, start + typed.index("|"))
                labels = {item["label"] for item in items}
                self.assertEqual((wanted - labels, unwanted & labels), (set(), set()))

    def test_formatting(self):
        self.assertEqual(self.client.at("formatting", self.path), [])
        self.replace("hidden ← x · net.w", "hidden <-   x <.> net.w")
        (edit,) = self.client.at("formatting", self.path)
        self.assertEqual(text_in(self.client.texts[self.path], edit["range"]).count("\n"), 1)
        self.assertEqual(edit["newText"], "    const _ hidden ← x · net.w\n")
        self.replace("hidden <-", "hidden <- (")
        self.assertIsNone(self.client.at("formatting", self.path))

    def test_positions_in_every_locale(self):
        source = 'main {\n    const _ 𝑥 ← [1.0, 2.0] ↦ tf32[2]\n    print "😀é", 𝑥, absent\n}\n'
        for locale in (path.stem for path in (ROOT / "locales").glob("*.tsv")):
            with self.subTest(locale):
                text = self.succeeds(self.faber("format", "--locale", locale, "-", stdin=source))
                keyword = text.split()[0]
                text = text.replace("\n", "\r\n")
                self.client.open(self.path, text)
                (error,) = self.client.errors(self.path)
                self.assertEqual(text_in(text, error["range"]), "absent")
                hover = self.at("hover", ", |𝑥")
                self.assertEqual(text_in(text, hover["range"]), "𝑥")
                self.assertIn("tf32[2] 𝑥", hover["contents"]["value"])
                place = self.at("definition", ", |𝑥")["range"]["start"]
                self.assertEqual(offset_of(text, place), text.index("𝑥"))
                self.assertIn(keyword, [item["label"] for item in self.at("completion", "|absent")])

    def test_bad_messages_get_errors(self):
        self.client.send_bytes(b"{not json")
        self.assertEqual(self.client.receive()["error"]["code"], -32700)
        self.client.send_bytes(b"[]")
        self.assertEqual(self.client.receive()["error"]["code"], -32600)
        self.assertEqual(self.client.ask("textDocument/rename")["error"]["code"], -32601)
        self.assertEqual(self.client.ask("textDocument/hover")["error"]["code"], -32602)
        document = {"uri": self.path.as_uri()}
        self.client.notify("textDocument/didChange", textDocument=document, contentChanges=[1, {"range": 2}])
        for position in (None, {"line": -1, "character": -1}, {"line": 10**12, "character": 10**12}):
            for method in ("hover", "definition", "completion", "inlayHint"):
                self.assertIn(
                    "result",
                    self.client.ask(f"textDocument/{method}", textDocument=document, position=position),
                )

    def test_text_that_is_not_unicode_is_still_followed(self):
        opening = (
            b'{"method": "textDocument/didOpen", "params": {"textDocument": {"uri": "%s", "text": "%s"}}}'
        )
        for odd in (b"\xff", b"\\ud800", b"\\uDC00"):
            self.client.send_bytes(opening % (self.path.as_uri().encode(), b"print '%s', missing" % odd))
            self.assertEqual(self.client.errors(self.path)[-1]["range"]["start"]["character"], 11)

    def test_a_program_cannot_read_the_servers_input(self):
        self.client.open(self.path, 'import from "std:io" io\nprint comptime(io.read_text("/dev/stdin"))')
        self.assertIn("/dev/stdin", self.client.errors(self.path)[0]["message"])

    def ask_everything(self, offset):
        for method in ("hover", "definition", "completion", "inlayHint", "formatting"):
            self.client.at(method, self.path, offset)

    def test_typing_a_file_from_nothing(self):
        self.client.open(self.path, "")
        step = 7 if SANITIZED else 1
        for start in range(0, len(MODEL), step):
            self.client.edit(self.path, start, start, MODEL[start : start + step])
            self.ask_everything(start + 1)
        self.assertEqual(self.replace("import", "import"), [])

    def test_a_thousand_edits_that_break_it(self):
        chance = random.Random(1)
        pieces = [*re.findall(r"\w+|\S", MODEL), "", "", "\0", "«", "\n", "∇"]
        sizes = []
        for _ in range(30 if SANITIZED else 500):
            start = chance.randrange(len(MODEL))
            end, piece = min(start + chance.randrange(12), len(MODEL)), chance.choice(pieces)
            self.client.edit(self.path, start, end, piece)
            self.ask_everything(start)
            self.client.edit(self.path, start, start + len(piece), MODEL[start:end])
            self.assertIn("tf32[B, H]", self.at("hover", "_ |hidden")["contents"]["value"])
            status = Path(f"/proc/{self.client.process.pid}/status")
            sizes.append(int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) if status.exists() else 0)
        if not SANITIZED:  # there, freed memory is held back, and leaks are reported at the exit
            # A leak shows in each part of the run, where a page that is touched late shows in one.
            growths = [sizes[start + 150] - sizes[start] for start in (25, 175, 325)]
            self.assertLess(min(growths), 300, "kilobytes of growth")


class LifeTest(FaberTest):
    def test_a_message_that_cannot_be_found_ends_the_session(self):
        for wire in ("{}\r\n\r\n", "Content-Length: 9\r\n\r\n{}", "Content-Length: 99999999999\r\n\r\n"):
            self.fails(self.faber("lsp", stdin=wire), "Content-Length")

    def test_no_request_before_initialize_and_no_success_without_shutdown(self):
        client = Client()
        self.assertEqual(client.ask("shutdown")["error"]["code"], -32002)
        self.assertEqual(client.finish(), 1)
