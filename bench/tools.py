"""What a suite is given: its options and folders, the compiler, and probe.c."""

import contextlib
import fnmatch
import hashlib
import os
import shutil
import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench.builds import FOLDER, NATIVE_C, compiled, written
from bench.processes import ROOT, Failure, Missing, output_of

PROGRAMS = ROOT / "bench" / "programs"
FABER = Path(os.environ.get("FABER", ROOT / "build" / "faber")).resolve()
PROCESSORS = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


@contextlib.contextmanager
def on_processors(count: int) -> Iterator[None]:
    """Confines this process and those that it starts, so that every contender has the same processors."""
    if count > (len(PROCESSORS) or os.cpu_count() or 1):
        raise Missing(f"it needs {count} processors")
    with contextlib.ExitStack() as undo:
        if PROCESSORS:
            undo.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
            os.sched_setaffinity(0, PROCESSORS[-count:])
        undo.callback(os.environ.update, FABER_THREADS=os.environ.get("FABER_THREADS", "1"))
        os.environ["FABER_THREADS"] = str(count)
        yield


def data_folder(variable: str, contents: str) -> Path:
    if not os.environ.get(variable) or not Path(os.environ[variable]).is_dir():
        raise Missing(f"`{variable}` must name a folder with {contents}")
    return Path(os.environ[variable]).resolve()


def quickest(call: Callable[[], object], count: int) -> float:
    return min(timeit.repeat(call, number=1, repeat=count))


@dataclass
class Tools:
    suite: str
    patterns: Sequence[str]  # of the cases that were asked for; none means the usual ones
    threads: int
    rounds: int
    scratch: Path

    def chosen(self, usual: Iterable[str], others: Iterable[str] = ()) -> list[str]:
        """The cases to run. The others run only when a pattern matches them."""
        if not self.patterns:
            return list(usual)
        names = list(dict.fromkeys([*usual, *others]))
        for pattern in self.patterns:
            if not fnmatch.filter(names, pattern):
                raise Failure(f"no case matches {pattern}; they are {', '.join(names)}")
        return [name for name in names if any(fnmatch.fnmatch(name, each) for each in self.patterns)]

    def new_folder(self) -> Path:
        """One that is removed when the suite ends."""
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def folder(self, case: str) -> Path:
        """One that stays, for the next run and for a profiler."""
        folder = FOLDER / "programs" / self.suite / case
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def copy(self, source: Path, edits: Mapping[str, str] | None = None, case: str = "") -> Path:
        """Puts a program and its modules in a case's folder, with each key of `edits` replaced in its text."""
        folder, text = self.folder(case or source.stem), source.read_text(encoding="utf-8")
        for old, new in (edits or {}).items():
            if old not in text:
                raise Failure(f"{source} does not contain `{old}`")
            text = text.replace(old, new)
        for module in source.parent.glob("*.fab"):
            shutil.copy(module, folder)
        return written(folder / source.name, text)

    def build(self, source: Path) -> Path:
        """The executable lies beside a source in one of our folders, and otherwise in a folder of its name."""
        folder = self.folder(source.stem) if not source.is_relative_to(FOLDER) else source.parent
        output_of(FABER, "build", source, "-o", folder / source.stem, cache=FOLDER / "faber")
        return folder / source.stem

    def export(self, source: Path, *options: str) -> Path:
        """The C file of `faber build --lib`, beside a source in one of our folders. It is made again only on a change."""
        stamp, made_from = source.with_suffix(".digest"), [FABER, *sorted(source.parent.glob("*.fab"))]
        digest = hashlib.sha256(b"".join(map(Path.read_bytes, made_from))).hexdigest() + repr(options)
        if not stamp.exists() or stamp.read_text() != digest:
            stamp.unlink(missing_ok=True)
            output_of(FABER, "build", "--lib", *options, source, "-o", source.parent, cache=FOLDER / "faber")
            stamp.write_text(digest)
        return source.with_suffix(".c")

    def configure_jax(self) -> None:
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        jax.config.update("jax_compilation_cache_dir", str(FOLDER / f"jax-{self.threads}"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

    @cached_property
    def probe(self) -> Path:
        # Tuned for AMD, gcc would split a chain of multiply-adds into slower halves.
        return compiled(*NATIVE_C, "-mtune=generic", "-ffp-contract=fast", ROOT / "bench" / "probe.c")

    @cached_property
    def peaks(self) -> tuple[float, float]:
        """f32 FLOP/s and bytes/s, with every thread at work."""
        command = [str(self.probe), "peak"]
        probes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(self.threads)]
        figures = [probe.communicate()[0].split() for probe in probes]
        return sum(float(flops) for flops, _ in figures), sum(float(rate) for _, rate in figures)

    def peak_memory(self, *command: str | Path) -> int:
        return int(output_of(self.probe, "memory", *command).split()[-1])
