"""The tour of the grammar prints the same after any chain of locales."""

import random
import re

from harness import ROOT, FaberTest

LOCALES = sorted(path.stem for path in (ROOT / "locales").iterdir())


class ReferenceTest(FaberTest):
    def test_a_chain_of_locales_keeps_the_output(self):
        tour = ROOT / "tests/programs/syntax/tour.fab"
        expected = tour.with_suffix(".stdout").read_text(encoding="utf-8")
        thai = self.succeeds(self.faber("format", "--locale", "th-TH", "--stdout", tour))
        names = sorted(set(re.findall(r"\b[A-Za-z]+0\b", thai)))
        rows = [
            line.split("\t") for line in (ROOT / "locales/en.tsv").read_text(encoding="utf-8").splitlines()
        ]
        words = sorted(
            {row[2].split("|")[0] for row in rows if row[0] == "keyword"} - set(re.findall(r"\w+", thai))
        )
        words = [word for word in words if word not in {row[1] for row in rows if row[0] == "keyword"}]
        for seed in range(3):
            generator = random.Random(seed)
            source = thai
            for name, word in zip(names, generator.sample(words, len(names))):
                source = re.sub(rf"\b{name}\b", word, source)
            program = self.write("tour.fab", source)
            for locale in [*generator.sample(LOCALES, 3), "en"]:  # `true` prints in the last one
                self.succeeds(
                    self.faber("format", "--locale", locale, *(["--ascii"] if seed == 1 else []), program)
                )
            with self.subTest(seed=seed):
                self.assertEqual(self.succeeds(self.faber("run", program)), expected)
