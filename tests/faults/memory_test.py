"""faber or the C compiler runs out of memory."""

import resource
import unittest

from faults.support import FaultTest, limited
from harness import SANITIZED

LITTLE_MEMORY = limited(resource.RLIMIT_AS, 48 << 20)


class MemoryTest(FaultTest):
    @unittest.skipIf(SANITIZED, "ASan needs all of the address space")
    def test_faber_runs_out(self):
        text = "".join(f"const   int x{i} ← {i} + 1\n" for i in range(100_000))
        source = self.write("a.fab", text)
        for line in ("check", "format", "run", "test", "emit -o out", "build -o out", "build --lib -o out"):
            with self.subTest(line):
                process = self.start(*line.split(), source, preexec_fn=LITTLE_MEMORY)
                self.fails(self.finish(process), "ran out of memory")
                self.assertEqual((source.read_text(), self.leftovers()), (text, []))
                self.assertFalse((self.folder / "out").exists())

    @unittest.skipIf(SANITIZED, "ASan needs all of the address space")
    def test_the_language_server_runs_out(self):
        body = "[" + "{}," * 1_000_000 + "{}]"
        with self.write("request", f"Content-Length: {len(body)}\n\n{body}").open() as stdin:
            process = self.start("lsp", stdin=stdin, preexec_fn=LITTLE_MEMORY)
        self.fails(self.finish(process), "ran out of memory")

    def test_the_c_compiler_runs_out(self):
        endings = {
            "ulimit -c 0; ulimit -v 12000": "ran out of memory",
            "echo 'cc1: out of memory allocating 64 bytes' >&2; exit 1": "ran out of memory",
            "echo 'virtual memory exhausted: Cannot allocate memory' >&2; exit 1": "ran out of memory",
            "echo 'cc: fatal error: Killed signal terminated program cc1' >&2; exit 1": "signal: Killed",
            "kill -KILL $$": "signal: Killed",
            "kill -TERM $$": "signal: Terminated",
        }
        for action, phrase in endings.items():
            self.wrapper(action)
            for line in ("run a.fab", "doctor"):
                with self.subTest(action, line=line):
                    self.fails(self.faber(*line.split()), "E0931", phrase)
                    self.assertEqual(self.leftovers(), [])
        self.wrapper("")
        self.runs(1)
