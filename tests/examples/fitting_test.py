"""The examples that optimise through a loop: the Kalman filter, the cart-pole and a differential equation."""

import math
import random
import re

from harness import ROOT, FaberTest

KALMAN = ROOT / "examples/kalman.fab"


def numbers_in(output):
    return [float(word) for word in re.findall(r"-?\d[\d.]*(?:e[-+]?\d+)?", output)]


def track(count, motion, sensor):
    """Rows of time and position, drawn from the filter's own model."""
    draw = random.Random(0)
    time = position = velocity = 0.0
    for _ in range(count):
        yield time, position + draw.gauss(0, sensor)
        dt, a, b = draw.uniform(0.2, 1), draw.gauss(0, motion), draw.gauss(0, motion)
        position += velocity * dt + dt**1.5 * (a / 2 + b / math.sqrt(12))
        velocity += math.sqrt(dt) * a
        time += dt


class FittingTest(FaberTest):
    def fit(self, path):
        return self.faber("run", KALMAN, "--", path, "fit.svg")

    def test_kalman_recovers_the_noise_in_any_units(self):
        for scale in (1e-4, 1, 1e5):
            rows = "".join(
                f"{time!r},{position!r}\n" for time, position in track(3000, 0.5 * scale, 2 * scale)
            )
            self.write("track.csv", "time,position\n" + rows)
            motion, sensor, _ = numbers_in(self.succeeds(self.fit("track.csv")))
            self.assertAlmostEqual(motion / scale, 0.5, delta=0.06)
            self.assertAlmostEqual(sensor / scale, 2, delta=0.1)
        self.assertIn(">filtered<", (self.folder / "fit.svg").read_text())

    def test_kalman_reads_a_spreadsheet_and_names_bad_rows(self):
        clean = ROOT / "examples/track.csv"
        saved = "Run 1\n\n" + clean.read_text().upper().replace(",", ";").replace(".", ",")
        (self.folder / "saved.csv").write_bytes(saved.replace("\n", "\r\n").encode("utf-16"))
        self.assertEqual(self.succeeds(self.fit("saved.csv")), self.succeeds(self.fit(clean)))
        self.write("unsorted.csv", "time,position\n1,1\n2,3\n2,2\n4,7\n5,1\n")
        self.fails(self.fit("unsorted.csv"), "measurement 3")

    def test_the_pole_swings_up(self):
        output = self.succeeds(self.faber("run", ROOT / "examples/cartpole.fab", "--", "swing.svg"))
        self.assertLess(max(map(abs, numbers_in(output)[:4])), 0.05)
        self.assertIn(">time (s)<", (self.folder / "swing.svg").read_text())

    def test_an_ode_fit_gives_what_scipy_does(self):
        example, data = ROOT / "examples/fit_ode.fab", ROOT / "examples/populations.csv"
        found = numbers_in(self.succeeds(self.faber("run", example, "--", data, "fit.svg")))
        # From `curve_fit`, over `solve_ivp` at a tolerance of 1e-12.
        values = [0.5608017, 0.02819899, 0.02354479, 0.7866013, 33.19928, 8.335336]
        errors = [0.0158666, 0.00074067, 0.00065261, 0.0223028, 0.45178, 0.248466]
        for value, error, goal, goal_error in zip(found[::2], found[1::2], values, errors, strict=True):
            self.assertAlmostEqual(value / goal, 1, delta=1e-4)
            self.assertAlmostEqual(error / goal_error, 1, delta=0.03)
        self.assertIn(">prey, fitted<", (self.folder / "fit.svg").read_text())
        self.assertLess(len(example.read_text(encoding="utf-8").splitlines()), 40)
