"""What the manual points at exists: pages, headings, paths in the repository and targets of make."""

import re
import unittest

from docs.pages import PAGES, prose_of
from harness import ROOT

FOLDERS = "bench|cmake|docs|editors|examples|locales|python|runtime|scripts|src|std|tests"
# These are files in a user's package.
NOT_OURS = {"src/main.fab", "runtime/formats/raw.c"}  # the reader makes these


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))


class LinksTest(unittest.TestCase):
    def test_links_and_anchors(self):
        for page in PAGES:
            for link in links_of(page):
                if link.startswith("https://"):
                    continue
                with self.subTest(page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_the_readme_lists_every_page(self):
        listed = {ROOT / link for link in links_of(ROOT / "README.md")}
        self.assertEqual(set((ROOT / "docs").iterdir()) - listed, set())

    def test_paths(self):
        """One with a word in capitals, such as `locales/CODE.tsv`, is a pattern."""
        for page in PAGES:
            text = page.read_text(encoding="utf-8")
            for path in set(re.findall(rf"(?:^|`)((?:{FOLDERS})/[a-z0-9_./-]+)[`\s]", text, re.MULTILINE)):
                with self.subTest(page.name, path=path):
                    self.assertTrue(
                        path in NOT_OURS or (ROOT / path).exists() or (page.parent / path).exists()
                    )

    def test_targets_of_make(self):
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(encoding="utf-8"), re.MULTILINE)
        for page in PAGES:
            for target in re.findall(
                r"(?:^|`)make ([a-z-]+)", page.read_text(encoding="utf-8"), re.MULTILINE
            ):
                self.assertIn(target, targets, page.name)
