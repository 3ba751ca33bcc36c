"""The processes that a run starts: the compiler, compiled programs, and probe.c."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "bench" / "programs"


class Failure(Exception):
    """A program failed, or gave a wrong result. A missed target is not one."""


@dataclass
class Figure:
    title: str
    value: float
    unit: str
    most: float


def output_of(*command: str | Path, cache: Path | None = None) -> str:
    environment = {**os.environ, "FABER_CACHE": str(cache)} if cache else None
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=ROOT, check=False)
    if done.returncode != 0:
        raise Failure(f"{shlex.join(map(str, command))} ended with {done.returncode}:\n{done.stderr}")
    return done.stdout


def report_failures(failures: list[str]) -> int:
    """Prints them, and gives the exit status."""
    for failure in failures:
        print(f"\n{failure}", file=sys.stderr)
    return 1 if failures else 0


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def networks_and_rounds(
    program: str, description: str | None, networks: Collection[str], rounds: int, arguments: Sequence[str]
) -> tuple[list[str], int]:
    """Parses `[--rounds N] [NETWORK ...]`. With no network named, it gives them all."""
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=", ".join(networks))
    parser.add_argument("--rounds", type=positive, default=rounds, help="turns that each contender takes")
    options = parser.parse_args(arguments)
    if not set(options.networks) <= set(networks):
        parser.error(f"the networks are {', '.join(networks)}")
    return options.networks or list(networks), options.rounds


def compiler() -> Path:
    return Path(os.environ.get("FABER", ROOT / "build" / "faber")).resolve()


@dataclass
class Tools:
    folder: Path
    threads: int
    rounds: int

    @property
    def faber(self) -> Path:
        return compiler()

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def build(self, source: Path, edits: Mapping[str, str] | None = None) -> Path:
        """Compiles a program into a new folder, after replacing each key of `edits` in its text."""
        folder = self.new_folder()
        text = source.read_text(encoding="utf-8")
        for old, new in (edits or {}).items():
            if old not in text:
                raise Failure(f"{source} does not contain `{old}`")
            text = text.replace(old, new)
        for module in source.parent.glob("*.fab"):
            shutil.copy(module, folder)
        (folder / source.name).write_text(text, encoding="utf-8")
        executable = folder / source.stem
        output_of(self.faber, "build", folder / source.name, "-o", executable, cache=self.folder / "cache")
        return executable

    @cached_property
    def probe(self) -> Path:
        # Tuned for AMD, gcc would split a chain of multiply-adds into slower halves.
        flags = ["-O2", "-march=native", "-mtune=generic", "-ffp-contract=fast"]
        compiler = shlex.split(os.environ.get("CC", "cc"))
        output_of(*compiler, *flags, ROOT / "bench" / "probe.c", "-o", self.folder / "probe")
        return self.folder / "probe"

    @cached_property
    def peaks(self) -> tuple[float, float]:
        """f32 FLOP/s and bytes/s, with every thread at work."""
        command = [str(self.probe), "peak"]
        probes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(self.threads)]
        figures = [probe.communicate()[0].split() for probe in probes]
        return sum(float(flops) for flops, _ in figures), sum(float(rate) for _, rate in figures)

    def peak_memory(self, *command: str | Path) -> int:
        return int(output_of(self.probe, "memory", *command).split()[-1])
