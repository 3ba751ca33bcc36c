"""Judging what a random program printed, against the same program compiled in another way."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

from harness import words_of

QUICK = {"CC": Path(__file__).resolve().with_name("quick_cc"), "FABER_THREADS": "1", "FABER_ISA": "scalar"}


@dataclass
class Outcome:
    seed: int
    fault: str = ""
    is_smooth: bool = True  # if not, the differences disagree with each other and say nothing of the gradient


def agree(first: float, second: float, tolerance: float) -> bool:
    return abs(first - second) <= tolerance * (1 + abs(first) + abs(second))


def judge(seed: int, fused: list[float], unfused: list[float]) -> Outcome:
    value, slope, forward, *differences = fused
    if not all(map(math.isfinite, fused + unfused)):
        return Outcome(seed, f"not finite: fused {fused}, unfused {unfused}")
    if not (agree(value, unfused[0], 1e-10) and agree(slope, unfused[1], 1e-10)):
        return Outcome(seed, f"fused {fused[:2]}, unfused {unfused[:2]}")
    if not (agree(slope, forward, 1e-9) and agree(slope, unfused[2], 1e-9)):
        return Outcome(seed, f"reverse mode {slope}, forward mode {forward} and unfused {unfused[2]}")
    if any(agree(slope, difference, 2e-6) for difference in differences):
        return Outcome(seed)
    if any(agree(wide, narrow, 1e-5) for wide, narrow in itertools.pairwise(differences)):
        return Outcome(seed, f"gradient {slope}, finite differences {differences}")
    return Outcome(seed, is_smooth=False)


def numbers_of(output: str) -> list[list[float]]:
    """For each case, without its seed."""
    return [[float(word) for word in words_of(line)[1:]] for line in output.splitlines()]
