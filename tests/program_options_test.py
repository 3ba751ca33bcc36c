"""A program with `@ cli`: its options, operands and subcommands."""

from harness import FaberTest, Result

PROGRAM = """
@ cli "tool"
@ version "1.2"
@ description "Does things"
@ option verbose short "v" long "verbose" type bool global description "Say more"
@ option level long "level" type int global coalesce 1
@ option count short "n" long "count" type int coalesce 3
@ operand rest string files
main args given {
    print given.verbose, given.count, given.files
}

@ command "greet"
@ alias "g"
@ operand string person
fn greet() args given {
    print "hello", given.person, given.verbose
}

@ command "count"
@ option level long "level" type int coalesce 2
@ option value short "v" long "value" type int coalesce 0
fn count() args given {
    print given.level, given.value, given.verbose
}
"""


class ProgramOptionsTest(FaberTest):
    def tool(self, line: str) -> Result:
        return self.faber("run", self.write("tool.fab", PROGRAM), "--", *line.split())

    def test_every_way_to_write_an_option(self) -> None:
        self.assertEqual(self.succeeds(self.tool("")), "false 3 []\n")
        for line in "-v -n 5 a b", "a --count=5 --verbose b", "-vn5 a b", "--count 4 -vn 5 a -- b":
            self.assertEqual(self.succeeds(self.tool(line)), "true 5 [a, b]\n", line)
        self.assertEqual(self.succeeds(self.tool("-n -2 -7 -- -v")), "false -2 [-7, -v]\n")

    def test_subcommands(self) -> None:
        self.assertEqual(self.succeeds(self.tool("greet Ann")), "hello Ann false\n")
        self.assertEqual(self.succeeds(self.tool("-v g Ann")), "hello Ann true\n")
        self.assertEqual(self.succeeds(self.tool("g Ann --verbose")), "hello Ann true\n")
        self.assertEqual(self.succeeds(self.tool("count")), "2 0 false\n")
        self.assertEqual(self.succeeds(self.tool("count --level 7 -v 5")), "7 5 false\n")
        self.assertEqual(self.succeeds(self.tool("--level 7 -v count")), "7 0 true\n")

    def test_help_and_version(self) -> None:
        self.assertEqual(self.succeeds(self.tool("--version")), "tool 1.2\n")
        page = self.succeeds(self.tool("--help"))
        for phrase in "Does things", "usage: tool", "-v, --verbose", "Say more", "greet, g", "FILES...":
            self.assertIn(phrase, page)

    def test_wrong_usage(self) -> None:
        self.fails(self.tool("--colour"), "no option --colour", "usage:", status=2)
        self.fails(self.tool("-n"), "--count needs a value", status=2)
        self.fails(self.tool("-n many"), '"many" is not a whole number', status=2)
        self.fails(self.tool("--verbose=yes"), "takes no value", status=2)
        self.fails(self.tool("greet"), "PERSON is missing", status=2)
        self.fails(self.tool("greet Ann Bob"), 'unexpected argument "Bob"', status=2)
