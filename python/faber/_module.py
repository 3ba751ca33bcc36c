"""A loaded program."""

from faber._compiler import Program
from faber._errors import CompileError
from faber._function import Function
from faber._state import State

VOID = {"kind": "void", "spelling": "void", "members": [], "names": [], "sizes": []}


class Module:
    """Each `@ public` function of the program is an attribute."""

    __module__ = "faber"

    def __init__(self, program: Program) -> None:
        self.__path = program.path
        self.__refusals: dict[str, str] = {}
        state = State(program)
        if program.interface["needs_start"]:
            start: dict[str, object] = {
                "name": None,
                "parameters": [],
                "sizes": [],
                "reads": [],
                "result": VOID,
            }
            Function(state, {**start, "writes": list(state.leaves)})()
        for described in program.interface["functions"]:
            if "refusal" in described:
                self.__refusals[described["name"]] = described["refusal"].rstrip()
            else:
                vars(self)[described["name"]] = Function(state, described)

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_Module__"):  # asked before __init__ has run, as `copy` does
            raise AttributeError(name)
        if name in self.__refusals:
            raise CompileError(self.__refusals[name])
        raise AttributeError(
            f"{self.__path} exports no function `{name}`: a function is exported if it is marked `@ public` "
            f"and its parameters' types and ranks are all written. It exports {', '.join(functions_of(self)) or 'none'}."
        )

    def __repr__(self) -> str:
        return f"<faber.Module {self.__path}: {', '.join(functions_of(self))}>"


def functions_of(module: Module) -> dict[str, Function]:
    """Not a method, which would take a name from the program."""
    return {name: each for name, each in vars(module).items() if isinstance(each, Function)}


def refusals_of(module: Module) -> dict[str, str]:
    """The public functions that Python cannot call, each with its error."""
    return dict(vars(module)["_Module__refusals"])
