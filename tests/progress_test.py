"""`std:progress`, on a terminal and off one."""

import re

from harness import FaberTest

PROGRAM = """
import from "std:progress" progress

main args argv {
    var _ bar ← progress.bar(4)
    for range 1…4 const i {
        bar.tick("step\\n§"(i))
        print "line", i
        assert i < (argv[0] ↦ int) else "stopped"
    }
}
"""
ERASE = "\r\x1b[K"


def screen_of(output):
    """The lines that a terminal is left showing."""
    return [line.rpartition(ERASE)[2] for line in output.split("\r\n")]


class ProgressTest(FaberTest):
    def setUp(self):
        super().setUp()
        self.write("a.fab", PROGRAM)

    def on_terminal(self, limit):
        return self.faber_on_terminal("run", "a.fab", "--", limit)

    def test_nothing_is_drawn_off_a_terminal(self):
        result = self.faber("run", "a.fab", "--", "9")
        self.assertEqual((self.succeeds(result), result.stderr), ("line 1\nline 2\nline 3\nline 4\n", ""))

    def test_it_shows_count_rate_and_time_left_and_keeps_clear_of_printing(self):
        output = self.on_terminal("9")
        bars = re.findall(
            r"(\d+)% \[(#*)\.*\] (\d)/4  [\d.]+(?:/s| s each)  \d+:\d\d left  step (\d)", output
        )
        self.assertEqual(bars, [(str(25 * i), "#" * 6 * i, str(i), str(i)) for i in (1, 2, 3)])
        self.assertEqual(screen_of(output), ["line 1", "line 2", "line 3", "line 4", ""])

    def test_an_error_has_its_own_line(self):
        self.assertRegex(screen_of(self.on_terminal("2"))[2], r"^a\.fab:8:.*stopped")
