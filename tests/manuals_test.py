"""The manual page and the completions, each read by the program that it is for."""

import re
import shutil
import unittest

from harness import FaberTest, execute


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"{program} is not installed")


class ManualsTest(FaberTest):
    def generated(self, kind, name):
        return self.write(name, self.succeeds(self.faber("generate", kind)))

    def check_completions(self, offers):
        self.write("model.fab", "")
        self.assertEqual(offers("faber fo"), ["format"])
        self.assertEqual(offers("faber format --a"), ["--ascii"])
        self.assertEqual(offers("faber run --a"), [])
        self.assertEqual(offers("faber emit --stage sc"), ["schedule"])
        self.assertEqual(offers("faber cache "), ["clean"])
        self.assertEqual(offers("faber explain E099"), ["E0999"])

    @needs("bash")
    def test_bash(self):
        script = self.generated("bash", "faber.bash")
        ask = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _faber; echo "${COMPREPLY[@]}"'
        self.check_completions(
            lambda line: self.succeeds(execute(["bash", "-c", ask, script, *line.split(" ")])).split()
        )

    @needs("fish")
    def test_fish(self):
        script = self.generated("fish", "faber.fish")

        def offers(line):
            command = ["fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]", script, line]
            rows = self.succeeds(execute(command, self.folder, {"HOME": self.folder})).splitlines()
            # With no match at the start of a word, fish offers looser ones.
            return [row.split("\t")[0] for row in rows if row.startswith(line.split(" ")[-1])]

        self.check_completions(offers)

    @needs("zsh")
    def test_zsh(self):
        self.generated("zsh", "functions/_faber")
        self.write("model.fab", "")
        self.write(
            ".zshrc",
            """
            fpath=($PWD/functions $fpath)
            autoload -U compinit && compinit -u -D
            show() { print -r -- "<<$BUFFER>>" >>shown; BUFFER= }
            zle -N show && bindkey '^G' show
            PS1='ready> '
            """,
        )
        drive = """zmodload zsh/zpty; zpty shell zsh -i; zpty -r shell out '*ready> *'
            for line; do zpty -w -n shell "$line"$'\\t\\a'; done
            zpty -w shell exit; zpty -r shell >/dev/null; cat shown"""
        lines = ["faber fo", "faber format --a", "faber emit --stage sc", "faber cache ", "faber run mo"]
        settings = {"HOME": self.folder, "ZDOTDIR": self.folder, "TERM": "vt100"}
        shown = execute(["zsh", "-f", "-c", drive, "zsh", *lines], self.folder, settings).stdout
        completed = [line.split()[-1] for line in re.findall("<<(.*)>>", shown)]
        self.assertEqual(completed, ["format", "--ascii", "schedule", "clean", "model.fab"])

    @needs("groff")
    def test_the_manual_has_all_that_help_does(self):
        done = execute(["groff", "-man", "-ww", "-Tascii", "-P-cbou", self.generated("man", "faber.1")])
        self.assertEqual(done.stderr, "")
        sections = dict(re.findall(r"^   faber (\w+)(.*?)(?=^   faber |^\w)", done.stdout, re.M | re.S))
        self.assertEqual(list(sections), re.findall(r"^  (\w+) ", self.faber("--help").stdout, re.M))
        for command, text in sections.items():
            for option in re.findall(r"^  (-\S+)", self.succeeds(self.faber(command, "--help")), re.M):
                self.assertIn(option, text)

    def test_an_unknown_kind(self):
        self.fails(self.faber("generate", "tcsh"), "`fish`", status=2)
