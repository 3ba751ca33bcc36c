"""Every error code is explained, and each explanation's examples are true.

In a section of docs/errors/, the first `faber` example must give the section's code, and any later one
shows the mend, so it must pass."""

import json
import re

from harness import ROOT, FaberTest


def sections():
    for page in sorted((ROOT / "docs/errors").glob("*.md")):
        yield from re.findall(
            r"^## (E\d{4}): (.*?)(?=^## |\Z)", page.read_text(encoding="utf-8"), re.M | re.S
        )


class ExplanationsTest(FaberTest):
    def test_each_code_has_exactly_one_section(self):
        table = "".join(
            path.read_text(encoding="utf-8") for path in (ROOT / "src/base/messages").glob("*.def")
        )
        codes = set(re.findall(r'ERROR\(\s*\w+,\s*"(E\d{4})"', table))
        self.assertEqual(sorted(code for code, _ in sections()), sorted(codes))

    def test_explain_prints_the_section(self):
        for code, text in sections():
            with self.subTest(code):
                self.assertEqual(
                    self.succeeds(self.faber("explain", code)).strip(), f"{code}: {text}".strip()
                )

    def test_examples(self):
        for code, text in sections():
            for number, example in enumerate(re.findall(r"^```faber\n(.*?)^```", text, re.M | re.S)):
                with self.subTest(code, example=number):
                    self.write("example.fab", example)
                    result = self.faber("check", "--json", "example.fab")
                    self.assertIn(result.returncode, (0, 1), result.stderr)
                    errors = json.loads(result.stdout)
                    if number == 0:
                        self.assertIn(code, [error["code"] for error in errors], errors)
                    else:
                        self.assertEqual(errors, [])
