"""The top-level variables that a program's public functions share."""

from collections.abc import Iterable

from faber import _native
from faber._compiler import Program


class State:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.leaves: dict[int, range] = {}  # by the id of a variable
        counted: list[bool] = []
        for variable in program.interface["state"]:
            self.leaves[variable["id"]] = range(len(counted), len(counted) + len(variable["counted"]))
            counted += variable["counted"]
        self.native = _native.State(bytes(counted))

    def positions(self, variables: Iterable[int]) -> list[int]:
        return [position for variable in variables for position in self.leaves[variable]]

    def integer(self, variable: int) -> int:
        return self.native.integer(self.leaves[variable].start)
