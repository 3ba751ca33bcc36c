"""A node as its translation sees it, and the table of translations."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import onnx
from onnx import helper

from faber.onnx._problems import Refusal
from faber.onnx._pytorch import scoped_name
from faber.onnx._sizes import Formula, Size, fixed, least_of
from faber.onnx._values import Value, live_values


def _follows_from_sizes(x: Value) -> bool:
    """Whether it would be known if the named dimensions were."""
    sources = [each for each in live_values([x]) if not each.form]
    return all(each.known is not None for each in sources) and any(each.numbers is None for each in sources)


class Node:
    """A setting is found by its name, whether this opset has it as an attribute or as an input."""

    def __init__(
        self, proto: onnx.NodeProto, opset: int, inputs: Sequence[Value | None], readers: Mapping[str, int]
    ) -> None:
        self.operator: str = proto.op_type
        self.opset = opset
        self.inputs = [x for x in inputs if x is not None]
        self.output_count = len(proto.output)
        self.label: str = scoped_name(proto) or proto.name or proto.output[0]
        self.is_only_reader = bool(proto.input) and readers[proto.input[0]] == 1  # of its first input
        self.assumed_not_negative: list[Size] = []
        schema = onnx.defs.get_schema(proto.op_type, opset)
        self._named = {formal.name: x for formal, x in zip(schema.inputs, inputs) if x is not None}
        self._attributes = {
            name: a.default_value for name, a in schema.attributes.items() if a.default_value.type
        }
        self._attributes.update((attribute.name, attribute) for attribute in proto.attribute)

    @property
    def x(self) -> Value:
        return self.inputs[0]

    def input(self, name: str) -> Value | None:
        return self._named.get(name)

    def attribute(self, name: str, default: Any = None) -> Any:
        if name not in self._attributes:
            return default
        value = helper.get_attribute_value(self._attributes[name])
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def choice(self, name: str, *choices: str) -> str:
        """The first is the default."""
        chosen: str = self.attribute(name, choices[0])
        if chosen not in choices:
            raise Refusal(f"its {name} is {chosen!r}, which is none of {', '.join(choices)}")
        return chosen

    def known(self, name: str) -> list[Any] | None:
        x = self.input(name)
        if x is None:
            value = self.attribute(name)
            return None if value is None else list(np.ravel(value).tolist())
        if x.known is None:
            advice = ": fix the named dimensions with --size" if _follows_from_sizes(x) else ""
            raise Refusal(
                f"its input `{name}` must follow from constants and the shapes of the model's inputs{advice}"
            )
        return list(x.known.ravel().tolist())

    def sizes(self, name: str, default: Sequence[Size] = ()) -> list[Size]:
        items = self.known(name)
        if items is not None and not all(isinstance(item, int | Formula) for item in items):
            raise Refusal(f"its `{name}` must be integers")
        return list(default) if items is None else items

    def integers(self, name: str, default: Sequence[int] = ()) -> list[int]:
        return [fixed(size, f"`{name}`") for size in self.sizes(name, default)]

    def divides_sizes(self, result: Value) -> None:
        """A formula rounds down, and ONNX towards zero, so the program must check that no operand is negative."""
        if result.known is not None:
            for size in (size for x in self.inputs for size in np.ravel(np.asarray(x.known)).tolist()):
                if isinstance(size, Formula) and ((least := least_of(size)) is None or least < 0):
                    self.assumed_not_negative.append(size)

    def parameter(self, x: Value, role: str) -> Value:
        """Marks a layer's constant for training, and names it after the node if its exporter only numbered it."""
        if x.numbers is not None:
            x.is_parameter = x.element.is_float
            if not x.name or x.name.isdigit() or x.name.startswith(("onnx::", "val_")):
                x.name = f"{self.label}/{role}"
        return x


Translation = Callable[[Node], Value | Sequence[Value]]
TRANSLATIONS: dict[str, Translation] = {}
T = TypeVar("T", bound=Translation)


def translates(*operators: str) -> Callable[[T], T]:
    def register(translation: T) -> T:
        TRANSLATIONS.update(dict.fromkeys(operators, translation))
        return translation

    return register
