"""Two programs that Faber's authors publish in all eight locales. They are not ours to include, so these
tests run only when $FABER_PUBLISHED names the folder that holds `mlp-forward` and `device-summa`."""

import os
import re
import unittest
from pathlib import Path

from harness import FaberTest

PUBLISHED = Path(os.environ.get("FABER_PUBLISHED", ""))


def tokens(text):
    return re.findall(r"#.*|[\[\](){},]|[^\s\[\](){},]+", text)


@unittest.skipUnless(os.environ.get("FABER_PUBLISHED"), "FABER_PUBLISHED is not set")
class PublishedTest(FaberTest):
    def translations(self, name):
        files = sorted((PUBLISHED / name).glob("*.fab"))
        self.assertEqual(len(files), 8)
        return files

    def test_all_check(self):
        files = self.translations("mlp-forward") + self.translations("device-summa")
        self.succeeds(self.faber("check", *files, PUBLISHED / "device-summa/package"))

    def test_the_network_runs_in_every_locale(self):
        expected = (PUBLISHED / "mlp-forward/expected").read_text()
        for file in self.translations("mlp-forward"):
            with self.subTest(file.name):
                self.assertEqual(self.succeeds(self.faber("run", file)), expected)

    def test_any_locale_formats_to_any_other(self):
        for name in ("mlp-forward", "device-summa"):
            for source in self.translations(name):
                for goal in self.translations(name):
                    with self.subTest(name, source=source.stem, goal=goal.stem):
                        text = self.succeeds(self.faber("format", "--locale", goal.stem, "--stdout", source))
                        self.assertEqual(tokens(text), tokens(goal.read_text(encoding="utf-8")))
