"""A public function: all that happens at the first call with some shapes."""

from __future__ import annotations

import inspect
import keyword
import struct
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from faber import _native
from faber._compiler import Call
from faber._errors import CompileError, OutOfMemoryError, RunError, ShapeError, ThrownError
from faber._interface import Type
from faber._sizes import Equation, evaluate, solve, variables_of
from faber._state import State

# Past this many sets of sizes, one general version serves the rest, so ragged data does not compile for ever.
SPECIALISATION_LIMIT = 8
REMEMBERED_SHAPES = 4096


class Function(_native.Function):
    """Call it with positional or keyword arguments. It is compiled at the first call with each set of sizes."""

    __module__ = "faber"
    __name__: str
    __signature__: inspect.Signature
    _call: Call
    _variants: dict[Call, Function]
    _parameters: Type
    _result: Type
    _reads: list[int]  # positions in the state
    _has_effects: bool
    _state: State
    _size_names: dict[int, str]
    _sized: list[Type]  # by their ids, less 1
    _entries: dict[bytes, bytes]
    _modules: dict[tuple[int, ...] | None, int]
    _compiling: threading.Lock

    def __new__(cls, state: State, described: Mapping[str, Any], call: Call | None = None) -> Function:
        name = described["name"] or "the top level"
        parameters = [_read_parameter(each, name) for each in described["parameters"]]
        result = Type.read(described["result"], name, "")
        written = [each for each, about in zip(parameters, described["parameters"]) if about["is_written"]]
        given = [result, *written] if result.kind != "void" or not written else written
        failure = Type.read(described["failure"], name, "") if "failure" in described else None
        arguments = Type("tuple", members=tuple(parameters))
        sized = [part for part in arguments.parts() if part.sizes]
        for number, part in enumerate(sized, 1):
            part.id = number
        entries: dict[bytes, bytes] = {}
        reads = state.positions(described["reads"])
        self = super().__new__(
            cls,
            arguments,
            given[0] if len(given) == 1 else Type("tuple", members=tuple(given)),
            failure,
            state.native,
            reads,
            state.positions(described["writes"]),
            len(described["sizes"]),
            entries,
        )
        self.__name__, self._state, self._variants = name, state, {}
        self._call = call or Call(described["name"])
        self._parameters, self._result = arguments, result
        self._reads = reads
        self._has_effects = bool(written or described["writes"])
        self._size_names = {size["id"]: size["name"] for size in described["sizes"]}
        self._sized, self._entries, self._modules, self._compiling = sized, entries, {}, threading.Lock()
        self.__signature__ = _signature(
            parameters, [each.get("default") for each in described["parameters"]], result
        )
        listed = ", ".join(f"{each.spelling} {each.path}" for each in parameters)
        self.__doc__ = f"{name}({listed}) → {result.spelling}" + (f" ⇥ {failure.spelling}" if failure else "")
        return self

    def __repr__(self) -> str:
        return f"<faber.Function {self.__doc__}>"

    def _variant(self, call: Call) -> Function:
        if call not in self._variants:
            described = self._state.program.describe(call)
            if not {*described["reads"], *described["writes"]} <= self._state.leaves.keys():
                raise CompileError(
                    f"this call of `{self.__name__}` needs a variable that the module has not kept"
                )
            self._variants[call] = Function(self._state, described, call)
        return self._variants[call]

    def _bind(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any] | None
    ) -> tuple[Function, tuple[Any, ...]]:
        """The function that takes just the arguments that are given, and those in order."""
        try:
            given = self.__signature__.bind(*arguments, **(keywords or {})).arguments
        except TypeError as error:
            raise TypeError(f"{self.__doc__}: {error}") from None
        names = list(self.__signature__.parameters)
        omitted = tuple(position for position, name in enumerate(names) if name not in given)
        callee = self._variant(self._call._replace(omitted=omitted)) if omitted else self
        return callee, tuple(given[name] for name in names if name in given)

    def _pullback(self, selected: Sequence[int]) -> Function:
        """Takes this one's arguments and the gradient of its result, and gives a tuple of the selected ones'."""
        count = len(self._parameters.members) + len(self._call.omitted)
        declared = [position for position in range(count) if position not in self._call.omitted]
        return self._variant(self._call._replace(selected=tuple(declared[each] for each in selected)))

    def _writes_so_far(self) -> int:
        """Grows whenever a variable that it reads is written."""
        return sum(map(self._state.native.write_count, self._reads))

    # The native module calls the rest.

    def _call_by_name(self, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> Any:
        callee, given = self._bind(arguments, keywords)
        return callee(*given)

    def _trapped(self, report: str) -> RunError:
        return RunError(report)

    def _ran_out_of_memory(self, report: str) -> OutOfMemoryError:
        return OutOfMemoryError(report)

    def _thrown(self, value: Any) -> ThrownError:
        error = ThrownError(f"`{self.__name__}` threw {value!r}")
        error.value = value
        return error

    def _specialise(self, key: bytes) -> bytes:
        sizes = self._sizes_from(self._shapes_in(key))
        with self._compiling:
            chosen = sizes if sizes in self._modules or len(self._modules) < SPECIALISATION_LIMIT else None
            if chosen not in self._modules:
                self._modules[chosen] = self._state.program.build(self._call, chosen)
        if len(self._entries) >= REMEMBERED_SHAPES:
            self._entries.clear()
        entry = self._entries[key] = struct.pack(f"P{len(sizes)}q", self._modules[chosen], *sizes)
        return entry

    def _shapes_in(self, key: bytes) -> list[tuple[Type, tuple[int, ...]]]:
        """A key holds an id and then a shape, for each array."""
        words = iter(memoryview(key).cast("q"))
        shapes = ((number, tuple(next(words) for _ in self._sized[number - 1].sizes)) for number in words)
        return [(self._sized[number - 1], shape) for number, shape in dict.fromkeys(shapes)]

    def _sizes_from(self, shapes: list[tuple[Type, tuple[int, ...]]]) -> tuple[int, ...]:
        equations = [
            Equation(size, found, source)
            for source, (part, shape) in enumerate(shapes)
            for size, found in zip(part.sizes, shape)
            if size is not None
        ]
        for equation in equations:
            if equation.found < 0:
                part = shapes[equation.source][0]
                raise ShapeError(f"`{part.path}` of `{part.function}` is a size, but it is {equation.found}")
        used = set().union(*(variables_of(equation.size) for equation in equations))
        values = {variable: self._state.integer(variable) for variable in used - self._size_names.keys()}
        sources = solve(equations, values)
        for variable, name in self._size_names.items():
            if variable not in values:
                raise ShapeError(f"the arguments of `{self.__name__}` do not decide its size `{name}`")
        for size, found, source in equations:
            wanted = evaluate(size, values)
            if wanted != found:
                part, shape = shapes[source]
                causes = [
                    f"`{shapes[sources[variable]][0].path}` makes `{self._size_names[variable]}` {values[variable]}"
                    for variable in sorted(variables_of(size) & sources.keys())
                ]
                problem = f"its shape is {list(shape)}, with {found} where {wanted} is needed"
                raise ShapeError(part.complaint(problem) + (f" ({', '.join(causes)})" if causes else ""))
        return tuple(values[variable] for variable in self._size_names)


def _read_parameter(described: Mapping[str, Any], function: str) -> Type:
    parameter = Type.read(described["type"], function, described["name"])
    if "gives" in described:
        parameter.sizes = [[[1, described["gives"]]]]
    return parameter


class _Default(str):
    """A default as the Faber source has it."""

    def __repr__(self) -> str:
        return str(self)


def _signature(parameters: list[Type], defaults: list[str | None], result: Type) -> inspect.Signature:
    """A name that Python reserves gains an underscore, and one that it cannot spell is replaced."""
    listed: dict[str, inspect.Parameter] = {}
    for position, parameter in enumerate(parameters):
        name = parameter.path if parameter.path.isidentifier() else f"argument_{position}"
        while keyword.iskeyword(name) or name in listed:
            name += "_"
        # As in Faber, a parameter may be left out only if all those after it may.
        default = inspect.Parameter.empty if None in defaults[position:] else _Default(defaults[position])
        listed[name] = inspect.Parameter(
            name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=parameter.spelling
        )
    return inspect.Signature(list(listed.values()), return_annotation=result.spelling)
