"""Each Faber cell in the tables of docs/from-python.md gives what stands beside it."""

from docs.tables import cells, definitions
from harness import FaberTest, first_difference

CELLS = [cell for cell in cells() if cell.language == "Faber"]


class TablesTest(FaberTest):
    def evaluate(self, chosen):
        bodies = ("\n".join([*cell.statements, f"print {cell.expression}"]) for cell in chosen)
        source = definitions("faber") + "".join(f"do {{\n{body}\n}}\n" for body in bodies)
        return self.faber("run", self.write("cells.fab", source))

    def test_values(self):
        chosen = [cell for cell in CELLS if cell.gives != "an error"]
        lines = self.succeeds(self.evaluate(chosen)).splitlines()
        self.assertGreater(len(chosen), 50)
        self.assertEqual(len(lines), len(chosen))
        for cell, line in zip(chosen, lines):
            with self.subTest(cell.expression):
                self.assertIsNone(first_difference(line, cell.gives))

    def test_errors(self):
        for cell in CELLS:
            if cell.gives == "an error":
                with self.subTest(cell.expression):
                    result = self.evaluate([cell])
                    self.fails(result, "cells.fab:")
                    self.assertNotRegex(result.stderr, r"error\[E01", "a syntax error shows nothing")
