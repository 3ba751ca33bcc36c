"""Runs other programs, and names the two ways in which a suite can end early."""

import os
import resource
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class Failure(Exception):
    """A program failed, or gave a wrong result. A missed target is not one."""


class Missing(Exception):
    """An optional peer or data set is not here. The page quotes the message."""


def output_of(*command: str | Path, cache: Path | None = None) -> str:
    environment = {**os.environ, "FABER_CACHE": str(cache)} if cache else None
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=ROOT, check=False)
    if done.returncode != 0:
        raise Failure(f"{shlex.join(map(str, command))} ended with {done.returncode}:\n{done.stderr}")
    return done.stdout


def processor_seconds() -> float:
    """Of all the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
