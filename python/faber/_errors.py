"""The exceptions."""

from typing import Any


class Error(Exception):
    """The base of the others."""

    __module__ = "faber"


class CompileError(Error):
    """The program does not compile. The text is what `faber check` prints."""

    __module__ = "faber"

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through the package."""
        return [str(self)]


class TypeMismatchError(Error, TypeError):
    """An argument has the wrong type or dtype, or a number does not fit."""

    __module__ = "faber"


class ShapeError(Error, ValueError):
    """An array has the wrong shape."""

    __module__ = "faber"


class RunError(Error, RuntimeError):
    """The function trapped. The text gives the place and the cause."""

    __module__ = "faber"


class OutOfMemoryError(RunError, MemoryError):
    """The function could not get the memory that it needed."""

    __module__ = "faber"


class ThrownError(RunError):
    """The function threw `value`."""

    __module__ = "faber"
    value: Any
