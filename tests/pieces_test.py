"""A large program is compiled in pieces, and an edit compiles only those that it changes."""

import random

from faults.support import FaultTest

STAGES, STEPS, REPEATS, ROUNDS = 5, 200, 4, 100
MODULUS = 1_000_003
MAIN_FILE_AND_LINK = 2  # the C compiler's runs after any edit


def program(table):
    """Its loop is one long function, with a list and tensors that change in place throughout."""
    lines = []
    for stage, row in enumerate(table):
        steps = [f"y ← (y * {rate} + round) % {MODULUS}" for rate in row]
        lines += [f"for range 0‥{REPEATS} const _ {{", *steps, "}"]
        lines += [f"seen[{stage}] ← seen[{stage}] + y", "small[round % 3] ← y", "all_of.append(y)"]
    body = "\n".join(lines)
    return f"""main args words {{
        var int y ← 1
        var ti64[100] seen ← vacua
        var ti64[3] small ← vacua
        var list<int> all_of ← vacua
        for range 0‥{ROUNDS} const round {{
            {body}
            y ← all_of[all_of.length() - 1 + words.length()]
        }}
        print seen.sum(), small.sum(), all_of.length()
    }}"""


def expected(table):
    y, seen, small = 1, 0, [0] * 3
    for number in range(ROUNDS):
        for row in table:
            for rate in row * REPEATS:
                y = (y * rate + number) % MODULUS
            seen += y
            small[number % 3] = y
    return f"{seen} {sum(small)} {ROUNDS * STAGES}\n"


class PiecesTest(FaultTest):
    def setUp(self):
        super().setUp()
        self.comments = ""
        numbers = random.Random(0)
        self.table = [[numbers.randrange(2, 1000) for _ in range(STEPS)] for _ in range(STAGES)]
        self.write("a.fab", program(self.table))

    def pieces_compiled(self):
        """Runs the program of `self.table`, one line further down its file than before."""
        self.comments += "# A comment.\n"
        self.write("a.fab", self.comments + program(self.table))
        before = self.builds()
        self.assertEqual(self.succeeds(self.faber("run", "a.fab")), expected(self.table))
        self.assertEqual(self.leftovers(), [])
        return self.builds() - before - MAIN_FILE_AND_LINK

    def test_an_edit_compiles_only_what_it_changes(self):
        self.assertGreaterEqual(self.pieces_compiled(), 4)
        self.assertEqual(self.pieces_compiled(), 0)
        failing_line = 2 + 6 + STAGES * (STEPS + 5) + 1
        self.fails(self.faber("run", "a.fab", "--", "too far"), f"a.fab:{failing_line}:")
        self.table[3][10] += 1
        self.assertEqual(self.pieces_compiled(), 1)
        self.table[0].insert(5, 77)
        self.assertIn(self.pieces_compiled(), (1, 2))

        pieces = list(self.entries.glob("*/piece.o"))
        for piece in pieces:
            piece.write_bytes(piece.read_bytes()[:-1])
        self.assertGreaterEqual(self.pieces_compiled(), 4)
        self.succeeds(self.faber("cache", "clean"))
        self.assertFalse(any(piece.exists() for piece in pieces))

    def test_a_piece_that_fails_or_is_killed_leaves_nothing_wrong(self):
        self.wrapper('case "$*" in */1.c*) echo out of memory; exit 1 ;; */0.c*) exit 0 ;; esac')
        self.fails(self.faber("run", "a.fab"), "memory")
        self.assertEqual(self.leftovers(), [])
        killed = self.start_and_stall("run", "a.fab")
        killed.kill()
        self.finish(killed)
        self.assert_hung_up(self.stage)
        before = self.builds()
        for process in [self.start("run", "a.fab") for _ in range(3)]:
            self.assertEqual(self.succeeds(self.finish(process)), expected(self.table))
        built = self.builds() - before
        self.assertEqual(built, len(list(self.entries.glob("*/piece.o"))) + 1)
        self.assertEqual(self.leftovers(), [])

    def test_comptime_is_not_computed_again_after_an_edit_elsewhere(self):
        source = """
            fn nth(int n) → int {
                var list<int> items ← [0, 1]
                while items.length() ≤ n { items.append(items[items.length() - 1] + items[items.length() - 2]) }
                return items[n]
            }
            main { print comptime(nth(20)) }
        """
        self.write("a.fab", source)
        self.runs(2, prints="6765\n")
        self.write(
            "a.fab", "fn twice(int n) → int { return 2 * n }\n" + source.replace("print ", "print twice(4), ")
        )
        self.runs(1, prints="8 6765\n")
        self.write("a.fab", source.replace("[0, 1]", "[0, 2]"))
        self.runs(2, prints="13530\n")
