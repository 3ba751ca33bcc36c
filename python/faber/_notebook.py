"""`%%faber`: a notebook cell of Faber, whose public functions become Python names."""

import sys
from typing import Any

from faber._compiler import Program
from faber._module import Module, functions_of, refusals_of


def load_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%load_ext faber`."""

    def faber(line: str, cell: str) -> None:
        """Compiles the cell, runs its top level, and binds each `@ public` function to its name.

        `%%faber cuda` runs their calls on that back end."""
        # The empty line stands for the magic's own, so that errors count lines as the cell does.
        module = Module(Program("<cell>", {"<cell>": "\n" + cell}, line.strip() or "cpu"))
        for name, refusal in refusals_of(module).items():
            shell.user_ns.pop(name, None)  # an earlier version must not answer in its place
            print(refusal, file=sys.stderr)
        shell.push(functions_of(module))

    shell.register_magic_function(faber, "cell")
